// A family of networks: how to read its config.json, and how to build its graph. Each file in families/ defines some.
#pragma once

#include <string_view>
#include <vector>

#include "compiler/import/builder.h"
#include "models/network/shape.h"

namespace hardwire {

class Fields;

struct Family {
  std::string_view model_type;
  std::string_view class_stem;  // "Llama" for LlamaForCausalLM.
  NetworkShape (*read)(const Fields& config);
  void (*build)(NetworkBuilder& net, const NetworkShape& shape);
};

// Those of families/, in the order of the files' names, and then those of add_family.
const std::vector<Family>& all_families();

// For a program with a network of its own, such as a test. Call it before any thread opens a model.
void add_family(const Family& family);

// Null if no family has this model_type.
const Family* find_family(std::string_view model_type);

}  // namespace hardwire
