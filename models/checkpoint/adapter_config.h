// Reads a PEFT adapter_config.json as `peft` does. Only plain LoRA is implemented, and variants are refused by name.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "models/checkpoint/model.h"

namespace hardwire {

// A matrix W becomes W + scale B A, where A has `rank` rows.
struct LoraTarget {
  int rank = 0;
  double scale = 0;
};

// Tensors go by their names in the checkpoint.
struct AdapterConfig {
  std::map<std::string, LoraTarget> targets;
  std::set<std::string> saved;  // Trained whole, so that the adapter's copy replaces the checkpoint's.
  std::string base_model;       // What the adapter was trained on, if the config says.
  bool unties_head = false;     // The adapter changes a tied embedding or head, and not the other.
};

// Reads the adapter's config in the model's `adapter_folder`.
AdapterConfig read_adapter_config(const Model& model);

// The model's tensors as `peft` sees them: the last is a head of its own, even if the model ties it.
std::vector<TensorShape> untied_tensors(const Model& model);

// "model.norm.weight" belongs to "model.norm".
inline std::string module_of(const std::string& tensor) { return tensor.substr(0, tensor.rfind('.')); }

}  // namespace hardwire
