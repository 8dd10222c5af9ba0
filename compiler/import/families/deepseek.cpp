// DeepSeek V3 and R1: multi-head latent attention, and routed and shared experts after the first dense layers.
#include <algorithm>
#include <optional>
#include <string>

#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/isa/format.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"
#include "models/network/window_config.h"

namespace hardwire::families {
namespace {

constexpr int kMaxSharedExperts = 64;

void read_latent(const Fields& config, NetworkShape& shape) {
  if (shape.kv_heads != shape.heads) {
    config.refuse("num_key_value_heads", "in latent attention it must equal num_attention_heads");
  }
  if (config.flag("attention_bias")) config.refuse("attention_bias", "latent attention with biases is not supported");
  shape.kv_heads = 1;
  shape.head_dim = config.integer("qk_rope_head_dim", 2, kMaxHeadDim);
  if (shape.head_dim % 2 != 0) config.refuse("qk_rope_head_dim", "RoPE needs an even number");
  shape.latent = {
      .kv_rank = config.integer("kv_lora_rank", 1, kMaxHiddenSize),
      .query_rank = config.integer("q_lora_rank", 1, kMaxHiddenSize, config.mentions("q_lora_rank") ? 0 : 1536),
      .key_dim = config.integer("qk_nope_head_dim", 1, kMaxHeadDim),
      .value_dim = config.integer("v_head_dim", 1, kMaxHeadDim)};
}

Experts read_mixture(const Fields& config, int layers) {
  if (config.integer("moe_layer_freq", 1, kMaxLayers, 1) != 1) config.refuse("moe_layer_freq", "only 1 is supported");
  if (config.text("topk_method", "noaux_tc") != "noaux_tc") config.refuse("topk_method", "only noaux_tc is supported");
  const int shared =
      config.integer("n_shared_experts", 0, kMaxSharedExperts, config.mentions("n_shared_experts") ? 0 : 1);
  Experts experts = read_experts(config, layers, "moe_intermediate_size", shared);
  const int dense_layers = std::min(layers, config.integer("first_k_dense_replace", 0, kMaxLayers, 3));
  std::fill_n(experts.in_layer.begin(), dense_layers, false);
  return experts;
}

NetworkShape read_deepseek(const Fields& config) {
  NetworkShape shape = read_decoder(config, {.head_dim = 64, .max_positions = 4096});
  read_latent(config, shape);
  shape.experts = read_mixture(config, shape.layers);
  read_rope(config, 1e4, shape);
  read_no_window(config, shape);
  return shape;
}

class Deepseek : public Decoder {
  using Decoder::Decoder;

  // kv_b_proj would expand each cached latent. Its two halves act on the query and on the result instead, a head at a
  // time, so that attention works on the latents themselves.
  //
  // The query's matrix and kv_b_proj hold their two parts head by head. A MatrixSpec gives only each part's first row,
  // which is enough to count and time the parts but not to read them.
  Value attention(Value normed) override {
    const auto [kv_rank, query_rank, key_dim, value_dim] = shape_.latent;
    const int heads = shape_.heads, rope_dim = shape_.head_dim;
    const char* query_matrix = query_rank > 0 ? "q_b_proj" : "q_proj";

    Value source = query_rank > 0 ? project(normed, "q_down", "q_a_proj", query_rank) : normed;
    Value latent = project(normed, "latent", "kv_a_proj_with_mqa", kv_rank);
    Value rotated_key = project(normed, "k_rope", "kv_a_proj_with_mqa", rope_dim, /*first_row=*/kv_rank);
    if (query_rank > 0) source = net_.norm(source, gain_at("q_norm", "self_attn.q_a_layernorm", query_rank));
    Value query = project(source, "q", query_matrix, heads * key_dim);
    Value rotated_query = project(source, "q_rope", query_matrix, heads * rope_dim, /*first_row=*/key_dim);
    latent = net_.head_norm(latent, gain_at("latent_norm", "self_attn.kv_a_layernorm", kv_rank));
    rotated_key = net_.rope(rotated_key, rope_);
    rotated_query = net_.rope(rotated_query, rope_);
    query = project_heads(query, "k_up", kv_rank, /*first_row=*/0);
    const Value mean = net_.latent_attention(query, rotated_query, latent, rotated_key);
    return project(project_heads(mean, "v_up", value_dim, /*first_row=*/key_dim), "o", "o_proj", shape_.width);
  }

  Value feed_forward(Value normed) override {
    if (!shape_.has_experts(net_.layer())) return Decoder::feed_forward(normed);
    const Experts& experts = shape_.experts;
    MatrixSpec router = linear_at("mlp.gate", experts.count, shape_.width);
    router.bias = in_layer("mlp.gate.e_score_correction_bias");
    std::optional<Mlp> shared;
    if (experts.shared_width > 0) shared = mlp_at("mlp.shared_experts", experts.shared_width);
    return mixture(normed, router, mlp_at("mlp.experts.{}", experts.width), shared);
  }

  Value project(Value input, const std::string& name, const std::string& module, int rows, int first_row = 0) {
    MatrixSpec spec = linear_at("self_attn." + module, rows, input.width);
    spec.first_row = first_row;
    return net_.linear(input, name, spec);
  }

  Value project_heads(Value input, const std::string& name, int rows, int first_row) {
    MatrixSpec spec = linear_at("self_attn.kv_b_proj", rows, input.width / shape_.heads);
    spec.first_row = first_row;
    spec.copies = spec.active = shape_.heads;
    return net_.linear(input, name, spec);
  }
};

}  // namespace

std::vector<Family> deepseek() { return {{"deepseek_v3", "DeepseekV3", read_deepseek, build_decoder<Deepseek>}}; }

}  // namespace hardwire::families
