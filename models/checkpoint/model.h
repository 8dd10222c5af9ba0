// What a MODEL argument names: a preset, a checkpoint folder, a config file or a hub id.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "models/network/shape.h"

namespace hardwire {

class HubRepository;

struct Model {
  std::string name;  // For people: the preset, the hub id, or the name of the folder or file.
  NetworkShape shape;
  std::filesystem::path folder;  // Of the weights and the tokenizer. Empty for a preset or a lone config file.
  bool has_weights = false;      // It has weights of some kind, here or on the hub. Checkpoint may yet refuse them.
  std::string quantization;      // The method, if the weights are already quantised. Only the shape is then of use.
  std::string description;       // Presets only.
  std::string revision;          // The hub's commit. Empty for a model from anywhere else.
  std::string adapter;       // The kind of adapter, such as "lora", that is merged into its weights as they are read.
  std::string config;        // The text that the shape was read from.
  std::string weights_file;  // The file or index to read, if the folder's contents do not decide it.
  bool adapter_unties_head = false;          // The stored head is the embedding, and the adapter changes them apart.
  std::shared_ptr<const HubRepository> hub;  // Has the files that are not in `folder` yet. Null for a local model.
};

// What the caller will read from Model::folder. Each includes those before it. Only those files are fetched from the
// hub, and only if it has them: a missing one is reported by Tokenizer or Checkpoint.
enum class Need { kShape, kTokenizer, kWeights };

// A path that exists wins. A file named config.json stands for its folder.
Model open_model(const std::string& spec, Need need = Need::kShape);

// Brings more of an open model's files into its folder. They are of the same commit, even if its branch has moved.
void fetch_files(const Model& model, Need need);

}  // namespace hardwire
