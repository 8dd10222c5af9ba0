#include "compiler/import/model.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <vector>

#include "compiler/import/family.h"
#include "compiler/import/import.h"
#include "compiler/import/inventory.h"
#include "models/network/config.h"
#include "models/network/multimodal.h"
#include "models/network/quantization_config.h"

namespace hardwire {
namespace {

constexpr int64_t kMaxParameters = 10'000'000'000'000;

// Some publishers give a known class a model_type of their own.
const Family& read_family(const Fields& config) {
  if (const Family* family = find_family(config.text("model_type"))) return *family;
  const Json* classes = config.find("model_type") ? config.find("architectures") : nullptr;
  for (const Family& family : all_families()) {
    if (classes && *classes == Json::array({std::string(family.class_stem) + "ForCausalLM"})) return family;
  }
  std::vector<std::string> names;
  for (const Family& family : all_families()) names.emplace_back(family.model_type);
  config.refuse("model_type", "it must be one of " + join(names), kUseSupportedModel);
}

}  // namespace

Model open_model(const std::string& spec, Need need) { return find_model(spec, need, parse_config); }

Model parse_config(std::string_view text, const std::string& source) {
  const Json json = parse_object(text, source);
  const Fields whole(json, source + ": ");
  const std::optional<Json> nested = text_config_of(whole);
  const Fields config = nested ? Fields(*nested, source + ": text_config.") : whole;
  const Family& family = read_family(config);
  check_architecture(config, family.class_stem);
  Model model{.shape = family.read(config), .config = std::string(text)};
  model.shape.family = family.model_type;
  refuse_unread_experts(config, model.shape);
  if (nested) std::ranges::copy(other_modalities(), std::back_inserter(model.shape.unread_tensors));

  const ImportedModule module(model.shape);
  if (const int64_t parameters = count_weights(*module).parameters; parameters > kMaxParameters) {
    throw InputError(fmt::format("{} describes {} parameters, and the limit is {}", source, with_commas(parameters),
                                 with_commas(kMaxParameters)),
                     "check the config's sizes");
  }
  model.tensors = list_tensors(*module);

  model.quantization = quantization_name(whole);
  model.weights_file = whole.text("transformers_weights");
  if (const Json* line = whole.find("description"); line && line->is_string()) model.description = *line;
  return model;
}

NetworkShape parse_stored_config(std::string_view text, const std::string& source) try {
  return parse_config(text, source).shape;
} catch (const InputError&) {
  return parse_config(without_settled_keys(text, source), source).shape;
}

WeightCounts count_weights(const NetworkShape& shape) { return count_weights(*ImportedModule(shape)); }

}  // namespace hardwire
