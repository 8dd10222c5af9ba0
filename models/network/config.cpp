#include "models/network/config.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "models/isa/format.h"
#include "models/network/rope_config.h"

namespace hardwire {
namespace {

constexpr int kMaxExperts = 4096, kMaxSharedExperts = 64;
constexpr int kMaxVocabulary = 1 << 22;
constexpr int64_t kMaxWidthOfAllExperts = 1 << 26;  // In one layer.

// Versions of `transformers` differ in which name they save.
constexpr const char* kExpertCountKeys[] = {"n_routed_experts", "num_experts", "num_local_experts"};

// Keys that make `transformers` build another network, or read its sizes from somewhere else.
constexpr std::pair<const char*, const char*> kRefusedKeys[] = {
    {"per_layer_config", "layers that differ in their config are not supported"},
    {"draft_vocab_size", "this is a draft for speculative decoding, which needs its target model's hidden states"},
    {"attention_chunk_size", "only llama4_text has chunked attention"},
    {"kv_sharing_modes", "layers that share a KV cache are not supported"},
    {"configuration_files", "a config for each version of transformers is not supported"},
    {"fusion_config", "fused modules are not supported"},
    {"is_encoder_decoder", "only a decoder is supported"},
    {"text_config", "a nested config is supported only in a multimodal model of a known type"},
    {"text_encoder", "a nested config is not supported"},
    {"decoder", "a nested config is not supported"},
    {"generator", "a nested config is not supported"},
    {"rope_interleaved", "interleaved RoPE is not supported"}};

// The families that read one of those keys themselves, by their classes.
constexpr std::pair<std::string_view, std::string_view> kOwnKeys[] = {{"Llama4", "attention_chunk_size"},
                                                                      {"Gemma4", "per_layer_config"}};

std::optional<int> unless_zero(int usual) { return usual == 0 ? std::nullopt : std::optional(usual); }

void read_heads(const Fields& config, const ConfigDefaults& defaults, NetworkShape& shape) {
  shape.heads = config.integer("num_attention_heads", 1, kMaxHeads, unless_zero(defaults.heads));
  const bool uses_default = defaults.kv_heads != 0 && !config.mentions("num_key_value_heads");
  shape.kv_heads = config.integer("num_key_value_heads", 1, kMaxHeads, uses_default ? defaults.kv_heads : shape.heads);
  if (shape.heads % shape.kv_heads != 0) {
    config.refuse("num_key_value_heads",
                  fmt::format("{} KV heads do not divide the {} attention heads", shape.kv_heads, shape.heads));
  }
  shape.head_dim = config.integer("head_dim", 2, kMaxHeadDim,
                                  defaults.head_dim != 0 ? defaults.head_dim : shape.width / shape.heads);
  if (shape.head_dim % 2 != 0 || shape.head_dim < 2 || shape.head_dim > kMaxHeadDim) {
    config.refuse("head_dim", fmt::format("a head has {} channels, and RoPE needs an even number from 2 to {}",
                                          shape.head_dim, kMaxHeadDim));
  }
}

// An absent key takes the default, but a null one means that the model has no such token.
std::vector<int> read_ids(const Fields& config, const char* key, int default_id, int vocabulary) {
  if (!config.mentions(key) && default_id >= 0 && default_id < vocabulary && !config.find(key)) return {default_id};
  return config.token_ids(key, vocabulary);
}

void merge_stop_ids(NetworkShape& shape, const std::vector<int>& ids) {
  for (const int id : ids) {
    const auto place = std::ranges::lower_bound(shape.stop_ids, id);
    if (place == shape.stop_ids.end() || *place != id) shape.stop_ids.insert(place, id);
  }
}

int read_expert_count(const Fields& config, int usual) {
  int count = 0;
  for (const char* key : kExpertCountKeys) {
    const int given = config.integer(key, 1, kMaxExperts, count);
    if (count != 0 && given != count) config.refuse(key, fmt::format("another key gives {} experts", count));
    count = given;
  }
  if (count == 0 && usual == 0) {
    config.refuse("num_local_experts", "num_local_experts, num_experts or n_routed_experts must count the experts");
  }
  return count == 0 ? usual : count;
}

}  // namespace

void check_architecture(const Fields& config, std::string_view class_stem) {
  for (const auto& [key, reason] : kRefusedKeys) {
    if (std::ranges::count(kOwnKeys, std::pair(class_stem, std::string_view(key))) > 0) continue;
    if (config.is_set(key)) config.refuse(key, reason, kUseSupportedModel);
  }
  if (const Json* classes = config.find("architectures"); classes && classes->is_array() && !classes->empty()) {
    // A base model has the same layers. Early conversions spell the class LLaMAForCausalLM.
    const std::string stem(class_stem);
    const std::string known[] = {stem + "ForCausalLM", stem + "Model", "LLaMAForCausalLM"};
    if (std::ranges::none_of(known, [&](const std::string& name) { return classes->front() == name; })) {
      config.refuse("architectures", fmt::format("only {} and {} are supported", known[0], known[1]),
                    kUseSupportedModel);
    }
  }
  if (config.find("is_causal") && !config.flag("is_causal")) config.refuse("is_causal", "attention must be causal");
}

NetworkShape read_decoder(const Fields& config, const ConfigDefaults& defaults) {
  const std::string activation = config.text(defaults.activation_key, defaults.activation);
  if ((activation == "swish" ? "silu" : activation) != defaults.activation)
    config.refuse(defaults.activation_key, fmt::format("only {} is supported", defaults.activation));
  NetworkShape shape;
  shape.family = config.text("model_type");
  shape.layers = config.integer("num_hidden_layers", 1, kMaxLayers, unless_zero(defaults.layers));
  shape.width = config.integer("hidden_size", 1, kMaxHiddenSize, unless_zero(defaults.width));
  shape.ffn_width = config.integer("intermediate_size", 1, kMaxFfnWidth, unless_zero(defaults.ffn_width));
  shape.vocabulary = config.integer("vocab_size", 1, kMaxVocabulary, unless_zero(defaults.vocabulary));
  shape.max_positions = config.integer("max_position_embeddings", 1, kMaxPositions, defaults.max_positions);
  read_heads(config, defaults, shape);
  shape.norm_epsilon = config.positive("rms_norm_eps", defaults.norm_epsilon);
  shape.tied_head = config.flag("tie_word_embeddings", defaults.tied_head);
  const std::vector<int> bos_ids = read_ids(config, "bos_token_id", defaults.bos_id, shape.vocabulary);
  if (!bos_ids.empty()) shape.bos_id = bos_ids.front();
  merge_stop_ids(shape, read_ids(config, "eos_token_id", defaults.eos_id, shape.vocabulary));
  return shape;
}

std::vector<std::string> read_layer_names(const Fields& config, const char* key, int layers,
                                          std::initializer_list<std::string_view> names) {
  const Json* list = config.find(key);
  if (list == nullptr) return {};
  const auto is_known = [&](const Json& name) {
    return name.is_string() && std::ranges::count(names, name.get<std::string>()) > 0;
  };
  if (!list->is_array() || std::ssize(*list) != layers || !std::all_of(list->begin(), list->end(), is_known)) {
    config.refuse(key, fmt::format("it must list {} for each layer",
                                   join(std::vector<std::string>(names.begin(), names.end()), " or ")));
  }
  return list->get<std::vector<std::string>>();
}

Experts read_experts(const Fields& config, int layers, const char* width_key, int shared_experts,
                     const ExpertDefaults& defaults) {
  Experts experts{.count = read_expert_count(config, defaults.count)};
  experts.active = config.integer(defaults.active_key, 1, experts.count,
                                  unless_zero(defaults.active <= experts.count ? defaults.active : 0));
  experts.width = config.integer(width_key, 1, kMaxFfnWidth, unless_zero(defaults.width));
  if (int64_t{experts.count} * experts.width > kMaxWidthOfAllExperts) {
    config.refuse(width_key, fmt::format("a layer's {} experts may be {} wide together", with_commas(experts.count),
                                         with_commas(kMaxWidthOfAllExperts)));
  }
  experts.shared_width = shared_experts * experts.width;
  experts.in_layer.assign(layers, true);
  return experts;
}

std::vector<bool> read_listed_layers(const Fields& config, const char* key, int layers) {
  std::vector<bool> is_listed(layers);
  if (const Json* list = config.find(key)) {
    for (const Json& layer : *list) {
      if (!list->is_array() || !layer.is_number_unsigned() || layer >= layers)
        config.refuse(key, fmt::format("it must list layers from 0 to {}", layers - 1));
      is_listed[layer.get<size_t>()] = true;
    }
  }
  return is_listed;
}

void read_sparse_layers(const Fields& config, Experts& experts) {
  const auto layers = static_cast<int>(experts.in_layer.size());
  const int step = config.integer("decoder_sparse_step", 1, kMaxLayers, 1);
  const std::vector<bool> is_dense = read_listed_layers(config, "mlp_only_layers", layers);
  for (int layer = 0; layer < layers; ++layer) experts.in_layer[layer] = (layer + 1) % step == 0 && !is_dense[layer];
}

Experts read_deepseek_experts(const Fields& config, int layers, const MixtureDefaults& defaults) {
  if (config.integer("moe_layer_freq", 1, kMaxLayers, 1) != 1) config.refuse("moe_layer_freq", "only 1 is supported");
  const int shared = config.integer("n_shared_experts", 0, kMaxSharedExperts,
                                    config.mentions("n_shared_experts") ? 0 : defaults.shared_experts);
  Experts experts = read_experts(config, layers, "moe_intermediate_size", shared, defaults.experts);
  const int dense_layers = config.integer("first_k_dense_replace", 0, kMaxLayers, defaults.dense_layers);
  std::fill_n(experts.in_layer.begin(), std::min(layers, dense_layers), false);
  experts.scale = config.positive("routed_scaling_factor", defaults.scale);
  return experts;
}

void read_sigmoid_router(const Fields& config, int groups, int kept_groups, Experts& experts) {
  if (config.text("topk_method", "noaux_tc") != "noaux_tc") config.refuse("topk_method", "only noaux_tc is supported");
  if (config.text("scoring_func", "sigmoid") != "sigmoid") config.refuse("scoring_func", "only sigmoid is supported");
  experts.router = {.sigmoid = true, .normalize = config.flag("norm_topk_prob", !config.mentions("norm_topk_prob"))};
  read_expert_groups(config, groups, kept_groups, experts);
}

// A config that names no groups, and has too few experts for the usual ones, has none.
void read_expert_groups(const Fields& config, int groups, int kept_groups, Experts& experts) {
  groups = config.integer("n_group", 1, experts.count, groups);
  kept_groups = config.integer("topk_group", 1, kMaxExperts, kept_groups);
  const bool fits = experts.count % groups == 0 && experts.count / groups * kept_groups >= experts.active;
  if (!fits && (config.find("n_group") || config.find("topk_group"))) {
    config.refuse("n_group", fmt::format("the {} experts must form {} equal groups, of which {} hold {} experts",
                                         experts.count, groups, kept_groups, experts.active));
  }
  if (!fits || kept_groups >= groups) return;
  experts.router.groups = groups;
  experts.router.kept_groups = kept_groups;
}

double read_limit(const Fields& config, const char* key, double usual) {
  constexpr double kMost = 1024;  // Leaves room for a change to base 2.
  if (!config.find(key)) return config.mentions(key) ? 0 : usual;
  const double limit = config.positive(key);
  if (limit < kMinLimit || limit > kMost) config.refuse(key, fmt::format("it must be from {} to {}", kMinLimit, kMost));
  return limit;
}

void leave_out_prediction_layers(const Fields& config, NetworkShape& shape) {
  const int count = config.integer("num_nextn_predict_layers", 0, kMaxLayers, 0);
  for (int layer = shape.layers; layer < shape.layers + count; ++layer)
    shape.unread_tensors.push_back(fmt::format("model.layers.{}.", layer));
}

void refuse_unread_experts(const Fields& config, const NetworkShape& shape) {
  for (const char* key : kExpertCountKeys) {
    if (shape.experts.count == 0 && config.find(key)) config.refuse(key, shape.family + " has no experts");
  }
  for (const char* key : {"shared_expert_intermediate_size", "n_shared_experts", "shared_intermediate_size"}) {
    if (shape.experts.count > 0 && shape.experts.shared_width == 0 && config.is_set(key))
      config.refuse(key, shape.family + " has no shared experts");
  }
}

void add_stop_ids(NetworkShape& shape, std::string_view text, const std::string& source) {
  const Json json = parse_object(text, source);
  merge_stop_ids(shape, Fields(json, source + ": ").token_ids("eos_token_id", shape.vocabulary));
}

std::string with_untied_head(std::string_view text) {
  Json json = parse_object(text, "the config");
  json["tie_word_embeddings"] = false;
  return to_text(json);
}

std::string without_settled_keys(std::string_view text, const std::string& source) {
  Json json = parse_object(text, source);
  for (const auto& [key, reason] : kRefusedKeys) json.erase(key);
  for (const char* key : {"sliding_window", "layer_types", "rope_parameters"}) json.erase(key);
  return to_text(json);
}

}  // namespace hardwire
