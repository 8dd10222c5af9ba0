// What a MODEL argument names: a preset, a checkpoint folder, a config file, a GGUF file or a hub id.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "models/checkpoint/tensor_shape.h"
#include "models/network/shape.h"

namespace hardwire {

class HubRepository;
class TensorSource;

struct Model {
  std::string name;  // For people: the preset, the hub id, or the name of the folder or file.
  NetworkShape shape;
  // What the checkpoint must hold, each tensor once. The embedding is first, and an untied head is last.
  std::vector<TensorShape> tensors;
  std::filesystem::path folder;          // Of the weights and the tokenizer. Empty for a preset or a lone config file.
  bool has_weights = false;              // In any format, here or on the hub. Checkpoint may still refuse them.
  std::string quantization;              // The method, if the weights are already quantised. Reading dequantises them.
  std::string description;               // Presets only.
  std::string revision;                  // The hub's commit. Empty for a model from anywhere else.
  std::string adapter;                   // The kind of adapter, such as "lora", that is merged as the weights are read.
  std::string config;                    // The text that the shape was read from.
  std::string weights_file;              // The file or index to read, if the folder's contents do not decide it.
  bool adapter_unties_head = false;      // The stored head is the embedding, and the adapter changes one of them.
  std::filesystem::path adapter_folder;  // Where `adapter` lies.
  std::shared_ptr<const Model> draft;    // Proposes tokens for this model, if speculation.method is `draft`.
  std::shared_ptr<const HubRepository> hub;    // Has the files that are not in `folder` yet. Null for a local model.
  std::shared_ptr<const TensorSource> source;  // If set, the weights come from here and not from `folder`.
};

// What the caller will read from Model::folder. Each need includes those before it. Only these files are fetched from
// the hub, and only if the hub has them: Tokenizer or Checkpoint reports a missing file.
enum class Need { kShape, kTokenizer, kWeights };

// Gives the model that the text of a config.json describes. Errors name `source`.
using ConfigParser = Model (*)(std::string_view text, const std::string& source);

// Finds the model's files, and gives its config to `parse`. A path that exists wins over a preset or a hub id, and a
// file named config.json stands for its folder. Most callers want open_model, in compiler/import/model.h.
Model find_model(const std::string& spec, Need need, ConfigParser parse);

// Brings more of an open model's files into its folder. They are of the same commit, even if the branch has moved.
void fetch_files(const Model& model, Need need);

// Gives the model the PEFT adapter in `folder`.
void add_adapter(Model& model, const std::filesystem::path& folder, ConfigParser parse);

}  // namespace hardwire
