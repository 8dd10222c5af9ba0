#include "models/network/config.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/network/rope_config.h"
#include "models/support/fields.h"

namespace hardwire {
namespace {

// Far beyond any published model, and small enough that no product of sizes overflows.
constexpr int kMaxLayers = 1024;
constexpr int kMaxHeads = 1024;
constexpr int kMaxHeadDim = 1024;
constexpr int kMaxWidth = 1 << 17;
constexpr int kMaxFfnWidth = 1 << 20;
constexpr int kMaxExperts = 4096;
constexpr int kMaxSharedExperts = 64;
constexpr int kMaxVocabulary = 1 << 22;
constexpr int64_t kMaxWidthOfAllExperts = 1 << 26;  // In one layer.
constexpr int64_t kMaxParameters = 10'000'000'000'000;

// What `transformers` assumes for a key that is absent. 0 means that it follows from other keys.
struct Family {
  std::string_view name, class_stem;
  int kv_heads, head_dim, max_positions, window;
  double rope_theta;
  bool llama_ids;  // BOS is 1 and EOS is 2.
  bool has_experts = false;
};
constexpr Family kFamilies[] = {{"llama", "Llama", 0, 0, 2048, 0, 1e4, true},
                                {"mistral", "Mistral", 8, 0, 131072, 4096, 1e4, true},
                                {"qwen2", "Qwen2", 32, 0, 32768, 4096, 1e4, false},
                                {"qwen3", "Qwen3", 32, 128, 32768, 4096, 1e4, false},
                                {"mixtral", "Mixtral", 8, 0, 131072, 0, 1e6, true, true},
                                {"qwen3_moe", "Qwen3Moe", 4, 0, 32768, 4096, 1e4, false, true},
                                {"gpt_oss", "GptOss", 8, 64, 131072, 128, 1.5e5, false, true},
                                {"deepseek_v3", "DeepseekV3", 0, 64, 4096, 0, 1e4, false, true}};

constexpr const char* kExpertCountKeys[] = {"n_routed_experts", "num_experts", "num_local_experts"};

// Keys that make `transformers` build another network, or read its sizes from somewhere else.
constexpr std::pair<const char*, const char*> kRefusedKeys[] = {
    {"per_layer_config", "layers that differ in their config are not supported"},
    {"draft_vocab_size", "this is a draft for speculative decoding, which needs its target model's hidden states"},
    {"attention_chunk_size", "chunked attention is not supported"},
    {"kv_sharing_modes", "layers that share a KV cache are not supported"},
    {"configuration_files", "a config for each version of transformers is not supported"},
    {"fusion_config", "fused modules are not supported"},
    {"is_encoder_decoder", "only a decoder is supported"},
    {"text_config", "a nested config is not supported"},
    {"text_encoder", "a nested config is not supported"},
    {"decoder", "a nested config is not supported"},
    {"generator", "a nested config is not supported"},
    {"rope_interleaved", "interleaved RoPE is not supported"}};

const Family& read_family(const Fields& fields) {
  const std::string supported = "use a model of a supported type, in Hugging Face layout";
  const Family* family = std::ranges::find(kFamilies, fields.text("model_type"), &Family::name);
  if (family == std::end(kFamilies)) {
    std::vector<std::string> names;
    std::ranges::transform(kFamilies, std::back_inserter(names), [](const Family& f) { return std::string(f.name); });
    fields.refuse("model_type", "it must be one of " + join(names), supported);
  }
  for (const char* key : kExpertCountKeys) {
    if (fields.find(key) && !family->has_experts) fields.refuse(key, fmt::format("{} has no experts", family->name));
  }
  for (const auto& [key, reason] : kRefusedKeys) {
    if (fields.is_set(key)) fields.refuse(key, reason, supported);
  }
  if (const Json* classes = fields.find("architectures"); classes && classes->is_array() && !classes->empty()) {
    // A base model has the same layers. Early conversions spell it LLaMAForCausalLM.
    const std::string stem(family->class_stem);
    const std::string known[] = {stem + "ForCausalLM", stem + "Model", "LLaMAForCausalLM"};
    if (std::ranges::none_of(known, [&](const std::string& name) { return classes->front() == name; })) {
      fields.refuse("architectures", fmt::format("only {} and {} are supported", known[0], known[1]), supported);
    }
  }
  if (const std::string act = fields.text("hidden_act", "silu"); act != "silu" && act != "swish") {
    fields.refuse("hidden_act", "only silu is supported");
  }
  if (fields.find("is_causal") && !fields.flag("is_causal")) fields.refuse("is_causal", "attention must be causal");
  return *family;
}

void read_sizes(const Fields& fields, const Family& family, NetworkShape& shape) {
  shape.layers = fields.integer("num_hidden_layers", 1, kMaxLayers);
  shape.width = fields.integer("hidden_size", 1, kMaxWidth);
  shape.ffn_width = fields.integer("intermediate_size", 1, kMaxFfnWidth);
  shape.vocabulary = fields.integer("vocab_size", 1, kMaxVocabulary);
  shape.max_positions = fields.integer("max_position_embeddings", 1, kMaxPositions, family.max_positions);
  shape.heads = fields.integer("num_attention_heads", 1, kMaxHeads);

  const bool family_kv_heads = family.kv_heads != 0 && !fields.mentions("num_key_value_heads");
  shape.kv_heads = fields.integer("num_key_value_heads", 1, kMaxHeads, family_kv_heads ? family.kv_heads : shape.heads);
  if (shape.heads % shape.kv_heads != 0) {
    fields.refuse("num_key_value_heads",
                  fmt::format("{} KV heads do not divide the {} attention heads", shape.kv_heads, shape.heads));
  }
  shape.head_dim =
      fields.integer("head_dim", 2, kMaxHeadDim, family.head_dim != 0 ? family.head_dim : shape.width / shape.heads);
  if (shape.head_dim % 2 != 0 || shape.head_dim < 2 || shape.head_dim > kMaxHeadDim) {
    fields.refuse("head_dim", fmt::format("a head has {} channels, and RoPE needs an even number from 2 to {}",
                                          shape.head_dim, kMaxHeadDim));
  }
}

void read_latent(const Fields& fields, NetworkShape& shape) {
  if (shape.kv_heads != shape.heads) {
    fields.refuse("num_key_value_heads", "in latent attention it must equal num_attention_heads");
  }
  if (fields.flag("attention_bias")) fields.refuse("attention_bias", "latent attention with biases is not supported");
  shape.kv_heads = 1;
  shape.head_dim = fields.integer("qk_rope_head_dim", 2, kMaxHeadDim);
  if (shape.head_dim % 2 != 0) fields.refuse("qk_rope_head_dim", "RoPE needs an even number");
  shape.latent = {.kv_rank = fields.integer("kv_lora_rank", 1, kMaxWidth),
                  .query_rank = fields.integer("q_lora_rank", 1, kMaxWidth, fields.mentions("q_lora_rank") ? 0 : 1536),
                  .key_dim = fields.integer("qk_nope_head_dim", 1, kMaxHeadDim),
                  .value_dim = fields.integer("v_head_dim", 1, kMaxHeadDim)};
}

// Versions of `transformers` differ in which name they save.
int read_expert_count(const Fields& fields) {
  int count = 0;
  for (const char* key : kExpertCountKeys) {
    const int given = fields.integer(key, 1, kMaxExperts, count);
    if (count != 0 && given != count) fields.refuse(key, fmt::format("another key gives {} experts", count));
    count = given;
  }
  if (count == 0) fields.refuse("num_local_experts", "it, num_experts or n_routed_experts must count the experts");
  return count;
}

void read_qwen_experts(const Fields& fields, int layers, Experts& experts) {
  const int step = fields.integer("decoder_sparse_step", 1, kMaxLayers, 1);
  for (int layer = 0; layer < layers; ++layer) experts.in_layer[layer] = (layer + 1) % step == 0;
  const Json* dense = fields.find("mlp_only_layers");
  if (!dense) return;
  for (const Json& layer : *dense) {
    if (!dense->is_array() || !layer.is_number_unsigned() || layer >= layers) {
      fields.refuse("mlp_only_layers", fmt::format("it must list layers from 0 to {}", layers - 1));
    }
    experts.in_layer[layer.get<size_t>()] = false;
  }
}

void read_deepseek_experts(const Fields& fields, int layers, Experts& experts) {
  if (fields.integer("moe_layer_freq", 1, kMaxLayers, 1) != 1) fields.refuse("moe_layer_freq", "only 1 is supported");
  if (fields.text("topk_method", "noaux_tc") != "noaux_tc") fields.refuse("topk_method", "only noaux_tc is supported");
  const int dense_layers = std::min(layers, fields.integer("first_k_dense_replace", 0, kMaxLayers, 3));
  std::fill_n(experts.in_layer.begin(), dense_layers, false);
  const int shared =
      fields.integer("n_shared_experts", 0, kMaxSharedExperts, fields.mentions("n_shared_experts") ? 0 : 1);
  experts.shared_width = shared * experts.width;
}

Experts read_experts(const Fields& fields, const NetworkShape& shape) {
  const bool qwen = shape.family == "qwen3_moe", deepseek = shape.family == "deepseek_v3";
  Experts experts{.count = read_expert_count(fields)};
  experts.active = fields.integer("num_experts_per_tok", 1, experts.count);
  const char* width_key = qwen || deepseek ? "moe_intermediate_size" : "intermediate_size";
  experts.width = fields.integer(width_key, 1, kMaxFfnWidth);
  if (int64_t{experts.count} * experts.width > kMaxWidthOfAllExperts) {
    fields.refuse(width_key, fmt::format("a layer's {} experts may be {} wide together", with_commas(experts.count),
                                         with_commas(kMaxWidthOfAllExperts)));
  }
  experts.router_bias = deepseek || shape.family == "gpt_oss";
  experts.in_layer.assign(shape.layers, true);
  if (qwen) read_qwen_experts(fields, shape.layers, experts);
  if (deepseek) read_deepseek_experts(fields, shape.layers, experts);
  for (const char* key : {"shared_expert_intermediate_size", "n_shared_experts"}) {
    if (fields.find(key) && *fields.find(key) != 0 && experts.shared_width == 0) {
      fields.refuse(key, "shared experts are supported only as deepseek_v3's n_shared_experts");
    }
  }
  return experts;
}

// In a family without windows, `transformers` attends to the whole prompt, and then its cache keeps only the window.
void refuse_stray_window(const Fields& fields, const NetworkShape& shape) {
  if (!fields.is_set("sliding_window") || !fields.flag("use_sliding_window", true)) return;
  if (fields.integer("sliding_window", 1, kMaxPositions) >= shape.max_positions) return;
  fields.refuse("sliding_window", shape.family + " has no window, and transformers applies this one to replies only",
                "set it to null, or set model_type to mistral to have the window throughout");
}

std::vector<int> read_windows(const Fields& fields, const Family& family, const NetworkShape& shape) {
  const bool qwen = shape.family.starts_with("qwen");
  int window = 0;
  if (shape.family == "llama" || shape.family == "deepseek_v3") {
    refuse_stray_window(fields, shape);
  } else if (!qwen || fields.flag("use_sliding_window")) {
    window = fields.integer("sliding_window", 1, kMaxPositions, fields.mentions("sliding_window") ? 0 : family.window);
  }
  std::vector<int> windows(shape.layers, window);

  if (const Json* types = fields.find("layer_types")) {
    const auto known = [](const Json& type) { return type == "full_attention" || type == "sliding_attention"; };
    if (!types->is_array() || std::ssize(*types) != shape.layers || !std::all_of(types->begin(), types->end(), known)) {
      fields.refuse("layer_types", "it must list full_attention or sliding_attention for each layer");
    }
    for (int layer = 0; layer < shape.layers; ++layer) {
      if ((*types)[layer] == "full_attention") windows[layer] = 0;
    }
    if ((shape.family == "mixtral" || shape.family == "qwen3_moe") && std::ranges::min(windows) != window) {
      fields.refuse("layer_types", shape.family + " has its sliding window in every layer");
    }
  } else if (shape.family == "gpt_oss") {
    for (int layer = 1; layer < shape.layers; layer += 2) windows[layer] = 0;
  } else if (qwen && !family.has_experts && window != 0) {
    std::fill_n(windows.begin(), std::min(shape.layers, fields.integer("max_window_layers", 0, kMaxLayers, 28)), 0);
  }
  return windows;
}

void merge_stop_ids(NetworkShape& shape, const Fields& fields) {
  for (const int id : fields.token_ids("eos_token_id", shape.vocabulary)) {
    const auto place = std::ranges::lower_bound(shape.stop_ids, id);
    if (place == shape.stop_ids.end() || *place != id) shape.stop_ids.insert(place, id);
  }
}

}  // namespace

Config parse_config(std::string_view text, const std::string& source) {
  Json json = parse_object(text, source);
  const Fields fields(json, source + ": ");
  const Family& family = read_family(fields);
  if (family.llama_ids) {
    json.emplace("bos_token_id", 1);
    json.emplace("eos_token_id", 2);
  }

  Config config;
  NetworkShape& shape = config.shape;
  shape.family = family.name;
  read_sizes(fields, family, shape);
  shape.norm_epsilon = fields.positive("rms_norm_eps", 1e-6);
  shape.tied_head = fields.flag("tie_word_embeddings");
  const bool gpt_oss = family.name == "gpt_oss";
  shape.sinks = gpt_oss;
  shape.head_norms = family.name.starts_with("qwen3");
  shape.o_bias = (family.name == "llama" || shape.head_norms || gpt_oss) && fields.flag("attention_bias", gpt_oss);
  shape.qkv_bias = shape.o_bias || family.name == "qwen2";
  shape.ffn_bias = gpt_oss || (family.name == "llama" && fields.flag("mlp_bias"));
  if (family.name == "deepseek_v3") read_latent(fields, shape);
  if (family.has_experts) shape.experts = read_experts(fields, shape);
  if (shape.parameters() > kMaxParameters) {
    throw InputError(fmt::format("{} describes {} parameters, and the limit is {}", source,
                                 with_commas(shape.parameters()), with_commas(kMaxParameters)),
                     "check its sizes");
  }
  read_rope(fields, family.rope_theta, shape);
  shape.windows = read_windows(fields, family, shape);
  if (const auto ids = fields.token_ids("bos_token_id", shape.vocabulary); !ids.empty()) shape.bos_id = ids.front();
  merge_stop_ids(shape, fields);

  for (const char* key : {"quantization", "compression_config", "quantization_config"}) {
    if (fields.find(key)) config.quantization = fields.section(key).text("quant_method", "an unnamed method");
  }
  config.weights_file = fields.text("transformers_weights");
  if (const Json* line = fields.find("description"); line && line->is_string()) config.description = *line;
  return config;
}

NetworkShape parse_stored_config(std::string_view text, const std::string& source) {
  Json json = parse_object(text, source);
  for (const auto& [key, reason] : kRefusedKeys) json.erase(key);
  for (const char* key : {"sliding_window", "layer_types", "rope_parameters"}) json.erase(key);
  return parse_config(to_text(json), source).shape;
}

std::string with_untied_head(std::string_view text) {
  Json json = parse_object(text, "the config");
  json["tie_word_embeddings"] = false;
  return to_text(json);
}

void add_stop_ids(NetworkShape& shape, std::string_view text, const std::string& source) {
  const Json json = parse_object(text, source);
  merge_stop_ids(shape, Fields(json, source + ": "));
}

}  // namespace hardwire
