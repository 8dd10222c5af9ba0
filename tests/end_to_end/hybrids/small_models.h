// Small models with recurrent states, sparse attention, chunks, or heads of two sizes.
#pragma once

#include <string>
#include <vector>

#include "compiler/emit/compile.h"
#include "models/settings/draft.h"
#include "models/support/fields.h"

namespace hardwire::testing {

using Settings = std::vector<std::string>;

inline const char* const kSmallFamilies[] = {"deepseek_v32", "glm_moe_dsa", "nemotron_h",
                                             "llama4_text",  "gemma4_text", "qwen3_5_text"};

// `changes` are keys as JSON has them, without the braces.
inline Model small_model(const std::string& family, const std::string& changes = "") {
  Json config = Json::parse(R"({"num_hidden_layers": 4, "hidden_size": 128, "intermediate_size": 256, "vocab_size": 512,
      "num_attention_heads": 4, "head_dim": 32, "max_position_embeddings": 65536})");
  const Json own = Json::parse(R"({
    "deepseek_v32": {"q_lora_rank": 64, "kv_lora_rank": 96, "qk_rope_head_dim": 16, "qk_nope_head_dim": 32,
        "v_head_dim": 32, "index_n_heads": 2, "index_head_dim": 32, "index_topk": 256, "first_k_dense_replace": 1,
        "n_routed_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 64, "n_group": 1, "topk_group": 1},
    "nemotron_h": {"hybrid_override_pattern": "M-*E", "num_key_value_heads": 2, "mamba_num_heads": 8,
        "mamba_head_dim": 32, "n_groups": 4, "ssm_state_size": 64, "moe_intermediate_size": 64,
        "moe_shared_expert_intermediate_size": 96},
    "llama4_text": {"num_key_value_heads": 2, "attention_chunk_size": 512, "num_local_experts": 4,
        "interleave_moe_layer_step": 2, "intermediate_size_mlp": 384},
    "gemma4_text": {"num_key_value_heads": 2, "hidden_size_per_layer_input": 0, "sliding_window": 64,
        "attention_k_eq_v": true, "global_head_dim": 64, "num_global_key_value_heads": 1, "enable_moe_block": true,
        "num_experts": 8, "top_k_experts": 2, "moe_intermediate_size": 64},
    "qwen3_5_text": {"num_key_value_heads": 2, "linear_num_key_heads": 4, "linear_num_value_heads": 8,
        "linear_key_head_dim": 64, "linear_value_head_dim": 32}})");
  config.update(own.at(family == "glm_moe_dsa" ? "deepseek_v32" : family));
  config.update(Json::parse("{" + changes + "}"));
  config["model_type"] = family;
  Model model = parse_config(config.dump(), "config.json");
  model.name = family;
  return model;
}

inline Design small_chip(const Model& model, const Settings& settings = {}) {
  return lower(model, default_architecture(settings));
}

}  // namespace hardwire::testing
