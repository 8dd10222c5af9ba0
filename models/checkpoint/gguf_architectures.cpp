#include "models/checkpoint/gguf_architectures.h"

#include <algorithm>
#include <cmath>

namespace hardwire {
namespace {

constexpr int kSoftmaxGating = 1, kSigmoidGating = 2;  // Values of expert_gating_func.

Json count_or_null(GgufKeys& keys, const char* key) { return keys.is_set(key) ? Json(keys.size(key)) : Json(); }

bool layer_has(const GgufParts& parts, const std::string& tensor) {
  return part_with(parts, "blk.0." + tensor) != nullptr;
}

void read_experts(GgufKeys& keys, Json& config) {
  config["num_local_experts"] = keys.size("expert_count");
  config["num_experts_per_tok"] = keys.size("expert_used_count");
}

void read_partial_rotation(GgufKeys& keys, Json& config) {
  const int head_dim = config["head_dim"], rotated = keys.size("rope.dimension_count", head_dim);
  // The half keeps the product from rounding down to one channel less.
  config["partial_rotary_factor"] = rotated == head_dim ? 1 : (rotated + 0.5) / head_dim;
}

void read_llama(GgufKeys& keys, const GgufParts& /*parts*/, Json& config) {
  if (!keys.is_set("expert_count")) return;
  config["model_type"] = "mixtral";
  read_experts(keys, config);
}

void read_granite(GgufKeys& keys, const GgufParts& /*parts*/, Json& config) {
  config["embedding_multiplier"] = keys.positive("embedding_scale", 1);
  config["residual_multiplier"] = keys.positive("residual_scale", 1);
  config["attention_multiplier"] = keys.positive("attention.scale", 1 / std::sqrt(config["head_dim"].get<double>()));
  config["logits_scaling"] = keys.positive("logit_scale");
  if (!keys.flag("rope.scaling.finetuned", true)) {
    keys.refuse("rope.scaling.finetuned", "in Granite that turns RoPE off, which is not supported");
  }
  if (config["model_type"] == "granitemoe") read_experts(keys, config);
}

// The file does not say whether the router's weights are normalised. They are in llama.cpp and in Qwen's models.
void read_qwen3_moe(GgufKeys& keys, const GgufParts& /*parts*/, Json& config) {
  read_experts(keys, config);
  config["moe_intermediate_size"] = keys.size("expert_feed_forward_length");
  config["norm_topk_prob"] = true;
}

// The converter drops query_pre_attn_scalar, which is the size of a head in all but the 27B models. llama.cpp knows
// those by their number of layers.
void read_query_scalar(int layers_of_27b, Json& config) {
  const int width = config["hidden_size"], heads = config["num_attention_heads"];
  config["query_pre_attn_scalar"] =
      config["num_hidden_layers"] == layers_of_27b ? width / heads : config["head_dim"].get<int>();
}

void read_gemma2(GgufKeys& keys, const GgufParts& /*parts*/, Json& config) {
  read_query_scalar(46, config);
  config["sliding_window"] = keys.size("attention.sliding_window", 4096);
  config["attn_logit_softcapping"] = keys.positive("attn_logit_softcapping", 50);
  config["final_logit_softcapping"] = keys.positive("final_logit_softcapping", 30);
}

void read_gemma3(GgufKeys& keys, const GgufParts& /*parts*/, Json& config) {
  read_query_scalar(62, config);
  config["sliding_window"] = count_or_null(keys, "attention.sliding_window");
  config["sliding_window_pattern"] = config["sliding_window"].is_null() ? 1 : 6;
  config["rope_local_base_freq"] = keys.positive("rope.freq_base_swa", 1e4);
  if (keys.is_set("final_logit_softcapping"))
    config["final_logit_softcapping"] = keys.positive("final_logit_softcapping");
}

// A file that is cut off before LongRoPE's factors can still be timed.
void read_phi3(GgufKeys& keys, const GgufParts& parts, Json& config) {
  read_partial_rotation(keys, config);
  config["sliding_window"] = count_or_null(keys, "attention.sliding_window");
  if (!config["rope_scaling"].is_null()) keys.refuse("rope.scaling.type", "Phi-3 is supported only with LongRoPE");
  if (!part_with(parts, kGgufLongRopeTensor) && !part_with(parts, kGgufShortRopeTensor)) return;
  Json scaling = {{"rope_type", "longrope"},
                  {"original_max_position_embeddings", keys.size("rope.scaling.original_context_length")},
                  {"attention_factor", keys.positive("rope.scaling.attn_factor", 1)}};
  for (const auto& [key, name] :
       {std::pair("long_factor", kGgufLongRopeTensor), {"short_factor", kGgufShortRopeTensor}}) {
    const GgufFile* part = part_with(parts, name);
    if (part == nullptr || part->tensors().at(name).values > config["head_dim"]) {
      throw InputError(fmt::format("{}: LongRoPE needs the tensor {}, with a factor for each rotated pair",
                                   parts.front()->name(), name),
                       kUseSafetensors);
    }
    const GgufTensor& tensor = part->tensors().at(name);
    if (!part->has_data(tensor)) return;
    part->check_readable(name);
    std::vector<float> factors(tensor.values);
    part->read(tensor, 0, factors);
    scaling[key] = factors;
  }
  config["rope_scaling"] = scaling;
}

// The converter drops `truncate`, which is false in the published models.
void read_gpt_oss(GgufKeys& keys, const GgufParts& /*parts*/, Json& config) {
  read_experts(keys, config);
  config["intermediate_size"] = keys.size("expert_feed_forward_length");
  config["sliding_window"] = keys.size("attention.sliding_window");
  if (config["rope_scaling"].is_null()) config["rope_scaling"] = {{"rope_type", "default"}};
  config["rope_scaling"]["truncate"] = false;
}

// Returns whether the router's scores are sigmoids. block_count includes the layers that predict further tokens.
bool read_deepseek_experts(GgufKeys& keys, int usual_gating, Json& config) {
  read_experts(keys, config);
  config["moe_intermediate_size"] = keys.size("expert_feed_forward_length");
  config["n_shared_experts"] = keys.count("expert_shared_count");
  config["first_k_dense_replace"] = keys.count("leading_dense_block_count");
  config["routed_scaling_factor"] = keys.positive("expert_weights_scale", 1);
  config["norm_topk_prob"] = keys.flag("expert_weights_norm", false);
  config["n_group"] = std::max(keys.count("expert_group_count"), 1);
  config["topk_group"] = std::max(keys.count("expert_group_used_count"), 1);
  config["num_nextn_predict_layers"] = keys.count("nextn_predict_layers");
  config["num_hidden_layers"] = keys.size("block_count") - keys.count("nextn_predict_layers");
  const int gating = keys.is_set("expert_gating_func") ? keys.size("expert_gating_func") : usual_gating;
  if (gating != kSigmoidGating && gating != usual_gating)
    keys.refuse("expert_gating_func", "this router is not supported");
  return gating == kSigmoidGating;
}

void read_glm4_moe(GgufKeys& keys, const GgufParts& parts, Json& config) {
  read_deepseek_experts(keys, kSigmoidGating, config);
  read_partial_rotation(keys, config);
  config["attention_bias"] = layer_has(parts, "attn_q.bias");
  config["use_qk_norm"] = layer_has(parts, "attn_q_norm.weight");
}

// Newer files describe the absorbed attention in the usual keys, and the heads in keys of their own. The converter
// keeps a tenth of YaRN's mscale_all_dim and drops mscale, which equals mscale_all_dim in the published models.
void read_deepseek2(GgufKeys& keys, const GgufParts& parts, Json& config) {
  // A config that `transformers` saved gives the converter no scoring_func, but only V3's router has a bias.
  const std::string bias = fmt::format("blk.{}.exp_probs_b.bias", keys.count("leading_dense_block_count"));
  if (read_deepseek_experts(keys, part_with(parts, bias) ? kSigmoidGating : kSoftmaxGating, config)) {
    config["model_type"] = "deepseek_v3";
  } else if (config["norm_topk_prob"].get<bool>()) {
    keys.refuse("expert_weights_norm", "normalised weights are supported only with sigmoid scores");
  } else {
    config["topk_method"] = "group_limited_greedy";
  }
  // Older converters drop the groups, which V2 has with its 160 experts, and V3 with its 256.
  const int experts = keys.size("expert_count");
  if (!keys.is_set("expert_group_count") && experts == (config["model_type"] == "deepseek_v3" ? 256 : 160)) {
    config["n_group"] = 8;
    config["topk_group"] = experts == 256 ? 4 : 3;
  }
  config["num_key_value_heads"] = config["num_attention_heads"];
  config["q_lora_rank"] = count_or_null(keys, "attention.q_lora_rank");
  config["kv_lora_rank"] = keys.size("attention.kv_lora_rank");
  config["qk_rope_head_dim"] = config["head_dim"] = keys.size("rope.dimension_count");
  config["qk_nope_head_dim"] =
      keys.size("attention.key_length_mla", keys.size("attention.key_length")) - keys.size("rope.dimension_count");
  config["v_head_dim"] = keys.size("attention.value_length_mla", keys.size("attention.value_length"));
  if (keys.is_set("rope.scaling.yarn_log_multiplier") && config["rope_scaling"].is_object()) {
    for (const char* key : {"mscale", "mscale_all_dim"})
      config["rope_scaling"][key] = 10 * keys.positive("rope.scaling.yarn_log_multiplier");
  }
}

const std::vector<GgufArchitecture>& architectures() {
  static const GgufNames kGemmaNames = {{"ffn_norm", "pre_feedforward_layernorm"}};
  static const std::vector<GgufArchitecture> kAll = {
      {.name = "llama", .model_type = "llama", .read_own_keys = read_llama, .interleaves_rope_pairs = true},
      {.name = "qwen2", .model_type = "qwen2"},
      {.name = "qwen3", .model_type = "qwen3"},
      {.name = "qwen3moe", .model_type = "qwen3_moe", .read_own_keys = read_qwen3_moe},
      {.name = "granite", .model_type = "granite", .read_own_keys = read_granite, .interleaves_rope_pairs = true},
      {.name = "granitemoe",
       .model_type = "granitemoe",
       .read_own_keys = read_granite,
       .names = {{"ffn_gate_inp", "block_sparse_moe.router"},
                 {"ffn_gate_up_exps.weight", "block_sparse_moe.experts.gate_up_proj"},
                 {"ffn_down_exps.weight", "block_sparse_moe.experts.down_proj"}},
       .interleaves_rope_pairs = true},
      {.name = "gemma2",
       .model_type = "gemma2",
       .read_own_keys = read_gemma2,
       .names = kGemmaNames,
       .adds_one_to_norms = true},
      {.name = "gemma3",
       .model_type = "gemma3_text",
       .read_own_keys = read_gemma3,
       .names = kGemmaNames,
       .adds_one_to_norms = true},
      {.name = "phi3",
       .model_type = "phi3",
       .read_own_keys = read_phi3,
       .names = {{"attn_qkv", "self_attn.qkv_proj"}, {"ffn_up", "mlp.gate_up_proj"}}},
      {.name = "olmo2", .model_type = "olmo2"},
      {.name = "gpt-oss",
       .model_type = "gpt_oss",
       .read_own_keys = read_gpt_oss,
       .names = {{"ffn_gate_inp", "mlp.router"},
                 {"attn_sinks.weight", "self_attn.sinks"},
                 {"ffn_gate_up_exps.bias", "mlp.experts.gate_up_proj_bias"},
                 {"ffn_down_exps.bias", "mlp.experts.down_proj_bias"}},
       .alternates_gate_and_up = true},
      {.name = "glm4moe", .model_type = "glm4_moe", .read_own_keys = read_glm4_moe},
      {.name = "deepseek2",
       .model_type = "deepseek_v2",
       .read_own_keys = read_deepseek2,
       .names = {{"attn_q_a", "self_attn.q_a_proj"},
                 {"attn_q_a_norm", "self_attn.q_a_layernorm"},
                 {"attn_q_b", "self_attn.q_b_proj"},
                 {"attn_kv_a_mqa", "self_attn.kv_a_proj_with_mqa"},
                 {"attn_kv_a_norm", "self_attn.kv_a_layernorm"},
                 {"attn_kv_b", "self_attn.kv_b_proj"}}}};
  return kAll;
}

}  // namespace

const GgufFile* part_with(const GgufParts& parts, const std::string& tensor) {
  const auto found = std::ranges::find_if(parts, [&](const auto& part) { return part->tensors().contains(tensor); });
  return found == parts.end() ? nullptr : found->get();
}

const GgufArchitecture& gguf_architecture(const GgufFile& file) {
  const Fields metadata = file.metadata();
  if (metadata.text("general.type", "model") != "model") {
    metadata.refuse("general.type", "only a whole model is supported", "the GGUF file of the language model");
  }
  std::vector<std::string> names;
  for (const GgufArchitecture& architecture : architectures()) {
    if (architecture.name == metadata.text("general.architecture")) return architecture;
    names.emplace_back(architecture.name);
  }
  metadata.refuse("general.architecture", "in a GGUF file it must be one of " + join(names), kUseSafetensors);
}

}  // namespace hardwire
