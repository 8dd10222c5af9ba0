// Reads a PEFT adapter_config.json as `peft` does. Only plain LoRA is implemented, and the rest is refused by name.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "models/network/shape.h"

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
  std::string base_model;       // What it was trained on, if the config says.
  bool unties_head = false;     // It changes a tied embedding or head, and leaves the other as it is.
};

AdapterConfig read_adapter_config(const std::filesystem::path& folder, const NetworkShape& shape);

// The tensors as `peft` sees them, with a head of its own.
inline std::vector<TensorShape> untied_tensors(NetworkShape shape) {
  shape.tied_head = false;
  return shape.tensors();
}

// "model.norm.weight" belongs to "model.norm".
inline std::string module_of(const std::string& tensor) { return tensor.substr(0, tensor.rfind('.')); }

}  // namespace hardwire
