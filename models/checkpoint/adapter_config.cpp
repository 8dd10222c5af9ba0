#include "models/checkpoint/adapter_config.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "models/checkpoint/weight_files.h"
#include "models/support/fields.h"
#include "models/support/regex.h"

namespace hardwire {
namespace {

constexpr int kMaxRank = 1 << 14;
constexpr int kMaxPatterns = 10'000;
constexpr char kMergeFirst[] = "merge it with peft's merge_and_unload(), and save the result in a folder of its own";

// Any other key that is set turns on a variant, such as use_dora, including those that later versions of `peft` add.
const std::set<std::string> kKnownKeys = {
    // These are read.
    "alpha_pattern", "base_model_name_or_path", "ensure_weight_tying", "exclude_modules", "init_lora_weights",
    "layers_pattern", "layers_to_transform", "lora_alpha", "modules_to_save", "peft_type", "r", "rank_pattern",
    "target_modules", "task_type", "use_rslora",
    // These change no trained model. `peft` turns fan_in_fan_out off for linear layers, and trained biases are in the
    // file.
    "auto_mapping", "bias", "eva_config", "fan_in_fan_out", "inference_mode", "lora_dropout", "megatron_core",
    "peft_version", "qalora_group_size", "revision", "runtime_config"};

void refuse_variants(const Fields& fields) {
  if (fields.text("peft_type") != "LORA") fields.refuse("peft_type", "only LORA is supported", kMergeFirst);
  if (fields.text("task_type", "CAUSAL_LM") != "CAUSAL_LM") fields.refuse("task_type", "only CAUSAL_LM is supported");
  // Others, such as PiSSA and OLoRA, change the base weights too.
  const Json* start = fields.find("init_lora_weights");
  if (start && !start->is_boolean() && *start != "gaussian" && *start != "eva" && *start != "orthogonal") {
    fields.refuse("init_lora_weights", "only true, false, gaussian, eva and orthogonal are supported", kMergeFirst);
  }
  for (const auto& [key, value] : fields.object().items()) {
    if (kKnownKeys.contains(key) || value == Json(value.type())) continue;
    fields.refuse(key.c_str(), "only plain LoRA is supported", kMergeFirst);
  }
}

// Matches a whole name. `key` is where the pattern is from.
Regex whole_match(const Fields& fields, const char* key, const std::string& pattern) try {
  return Regex("^(?:" + pattern + ")$");
} catch (const InputError& error) {
  fields.refuse(key, error.what());
}

// One name or a list.
std::vector<std::string> read_names(const Fields& fields, const char* key) {
  std::vector<std::string> names;
  if (!fields.is_set(key)) return names;
  for (const Json& name : *fields.find(key)) {
    if (!name.is_string() || names.size() == kMaxPatterns) {
      fields.refuse(key, fmt::format("it must list at most {} names", with_commas(kMaxPatterns)));
    }
    names.push_back(name);
  }
  return names;
}

// The modules that a key picks: by a regular expression, or by a list of the last parts of their names.
class Modules {
 public:
  Modules(const Fields& fields, const char* key) : names_(read_names(fields, key)) {
    if (!names_.empty() && fields.find(key)->is_string()) pattern_ = whole_match(fields, key, names_.front());
  }

  bool has(const std::string& module) const {
    if (pattern_) return pattern_->occurs_in(module);
    return std::ranges::any_of(names_, [&](const std::string& name) { return ("." + module).ends_with("." + name); });
  }
  bool has_in_full(const std::string& module) const {
    return pattern_ ? has(module) : std::ranges::count(names_, module) > 0;
  }
  bool has_with_parents(const std::string& module) const {
    return has(module) || (module_of(module) != module && has_with_parents(module_of(module)));
  }

 private:
  std::vector<std::string> names_;
  std::optional<Regex> pattern_;
};

// The modules of the layers in layers_to_transform, or nothing if all layers are meant.
std::optional<Regex> read_layers(const Fields& fields) {
  const Json* layers = fields.find("layers_to_transform");
  if (!layers || layers->empty()) return std::nullopt;
  std::vector<std::string> numbers;
  for (const Json& layer : *layers) {
    if (!layer.is_number_unsigned())
      fields.refuse("layers_to_transform", "it must be a layer's number, or a list of them");
    numbers.push_back(layer.dump());
  }
  const std::vector<std::string> lists = read_names(fields, "layers_pattern");
  return whole_match(
      fields, lists.empty() ? "layers_to_transform" : "layers_pattern",
      fmt::format(R"((.*\.)?({})\.({})\..*)", lists.empty() ? "layers" : join(lists, "|"), join(numbers, "|")));
}

// rank_pattern or alpha_pattern. The first key that matches the end of a module's name gives its value.
class Overrides {
 public:
  Overrides(const Fields& fields, const char* key) : values(fields.section(key)) {
    if (values.object().size() > kMaxPatterns)
      fields.refuse(key, fmt::format("it may have {} keys", with_commas(kMaxPatterns)));
    for (const auto& [pattern, value] : values.object().items()) {
      patterns_.emplace_back(pattern, whole_match(fields, key, R"((.*\.)?()" + pattern + ")"));
    }
  }

  // Its key in `values`, or null.
  const char* find(const std::string& module) const {
    const auto found =
        std::ranges::find_if(patterns_, [&](const auto& entry) { return entry.second.occurs_in(module); });
    return found == patterns_.end() ? nullptr : found->first.c_str();
  }

  Fields values;

 private:
  std::vector<std::pair<std::string, Regex>> patterns_;
};

}  // namespace

std::vector<TensorShape> untied_tensors(const Model& model) {
  std::vector<TensorShape> tensors = model.tensors;
  if (model.shape.tied_head) tensors.push_back({kHeadTensor, model.shape.vocabulary, model.shape.width});
  return tensors;
}

AdapterConfig read_adapter_config(const Model& model) {
  const std::string source = model.adapter_folder / kAdapterConfigFile;
  Json json = parse_object(read_text(source, kMaxConfigBytes), source, "an adapter's config");
  const Fields fields(json, source + ": ");
  refuse_variants(fields);
  if (!fields.find("target_modules")) json["target_modules"] = Json::array({"q_proj", "v_proj"});
  if (json["target_modules"] == "all-linear") json["target_modules"] = ".*_proj";

  const Modules targeted(fields, "target_modules"), excluded(fields, "exclude_modules"),
      saved(fields, "modules_to_save");
  const std::optional<Regex> layers = read_layers(fields);
  const Overrides ranks(fields, "rank_pattern"), alphas(fields, "alpha_pattern");
  const auto is_target = [&](const std::string& module) {
    if (excluded.has(module) || !targeted.has(module)) return false;
    return !layers || targeted.has_in_full(module) || layers->occurs_in(module);
  };

  AdapterConfig config{.base_model = fields.text("base_model_name_or_path")};
  const std::vector<TensorShape> tensors = untied_tensors(model);
  for (const TensorShape& tensor : tensors) {
    const std::string module = module_of(tensor.name);
    if (saved.has_with_parents(module)) {
      config.saved.insert(tensor.name);
    } else if (tensor.kind == TensorShape::Kind::kMatrix && is_target(module)) {
      const char *rank_key = ranks.find(module), *alpha_key = alphas.find(module);
      const int rank = rank_key ? ranks.values.integer(rank_key, 1, kMaxRank) : fields.integer("r", 1, kMaxRank, 8);
      const double alpha = alpha_key ? alphas.values.positive(alpha_key) : fields.positive("lora_alpha", 8);
      config.targets[tensor.name] = {rank, alpha / (fields.flag("use_rslora") ? std::sqrt(rank) : rank)};
    }
  }

  const auto changes = [&](const TensorShape& tensor) {
    return config.targets.contains(tensor.name) || config.saved.contains(tensor.name);
  };
  config.unties_head = model.shape.tied_head && (changes(tensors.front()) || changes(tensors.back()));
  if (config.unties_head && fields.flag("ensure_weight_tying")) {
    fields.refuse("ensure_weight_tying", "an adapter that the embedding and the head share is not supported",
                  kMergeFirst);
  }
  return config;
}

}  // namespace hardwire
