// DeepSeek V2, V3 and R1, and Kimi K2: multi-head latent attention, and routed and shared experts after the first dense
// layers.
#include <any>
#include <cmath>
#include <string>

#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/isa/format.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"
#include "models/network/window_config.h"

namespace hardwire::families {
namespace {

struct SoftmaxFactor {
  double value = 1;
};

NetworkShape read_latent(const Fields& config, const ConfigDefaults& defaults) {
  NetworkShape shape = read_decoder(config, defaults);
  if (shape.kv_heads != shape.heads) {
    config.refuse("num_key_value_heads", "in latent attention it must equal num_attention_heads");
  }
  shape.qkv_bias = shape.o_bias = config.flag("attention_bias");
  shape.kv_heads = 1;
  shape.head_dim = config.integer("qk_rope_head_dim", 2, kMaxHeadDim);
  if (shape.head_dim % 2 != 0) config.refuse("qk_rope_head_dim", "RoPE needs an even number");
  shape.latent = {
      .kv_rank = config.integer("kv_lora_rank", 1, kMaxHiddenSize),
      .query_rank = config.integer("q_lora_rank", 1, kMaxHiddenSize, config.mentions("q_lora_rank") ? 0 : 1536),
      .key_dim = config.integer("qk_nope_head_dim", 1, kMaxHeadDim),
      .value_dim = config.integer("v_head_dim", 1, kMaxHeadDim)};
  read_rope(config, {}, shape);
  shape.extra = SoftmaxFactor{read_softmax_factor(config)};
  read_no_window(config, shape);
  leave_out_prediction_layers(config, shape);
  return shape;
}

// As in `transformers`, V2's weights are never normalised.
NetworkShape read_v2(const Fields& config) {
  NetworkShape shape = read_latent(config, {.head_dim = 64, .max_positions = 2048, .bos_id = 1, .eos_id = 2});
  shape.rope_interleaved = true;
  shape.ffn_bias = config.flag("mlp_bias");
  shape.experts = read_deepseek_experts(config, shape.layers, {.shared_experts = 2});
  if (config.text("scoring_func", "softmax") != "softmax") config.refuse("scoring_func", "only softmax is supported");
  if (const std::string method = config.text("topk_method", "greedy"); method == "group_limited_greedy") {
    read_expert_groups(config, 1, 1, shape.experts);
  } else if (method != "greedy") {
    config.refuse("topk_method", "only greedy and group_limited_greedy are supported");
  }
  return shape;
}

NetworkShape read_v3(const Fields& config) {
  NetworkShape shape = read_latent(config, {.head_dim = 64, .max_positions = 4096, .bos_id = 0, .eos_id = 1});
  shape.rope_interleaved = config.flag("rope_interleave", !config.mentions("rope_interleave"));
  shape.experts = read_deepseek_experts(config, shape.layers, {.dense_layers = 3, .shared_experts = 1, .scale = 2.5});
  read_sigmoid_router(config, 8, 4, shape.experts);
  return shape;
}

class Deepseek : public Decoder {
  using Decoder::Decoder;

  // kv_b_proj would expand each cached latent. Its two halves act on the query and on the result instead, a head at a
  // time, so that attention works on the latents themselves.
  Value attention(Value normed) override {
    const auto [kv_rank, query_rank, key_dim, value_dim] = shape_.latent;
    const int heads = shape_.heads, rope_dim = shape_.head_dim, query_dim = key_dim + rope_dim;
    const MatrixSpec down = linear_at("self_attn.kv_a_proj_with_mqa", kv_rank, shape_.width, shape_.qkv_bias);

    Value source = normed;
    if (query_rank > 0)
      source =
          net_.linear(normed, "q_down", linear_at("self_attn.q_a_proj", query_rank, shape_.width, shape_.qkv_bias));
    Value latent = net_.linear(normed, "latent", down);
    Value rotated_key = net_.linear(normed, "k_rope", slice(down, kv_rank, rope_dim, in_rope_order({})));
    if (query_rank > 0) source = net_.norm(source, inner_gain("q_norm", "q_a_layernorm", query_rank));
    const MatrixSpec up = linear_at(query_rank > 0 ? "self_attn.q_b_proj" : "self_attn.q_proj", 0, source.width);
    Value query = net_.linear(source, "q", slice(up, 0, heads * key_dim, runs_of(key_dim, query_dim)));
    Value rotated_query = net_.linear(
        source, "q_rope", slice(up, key_dim, heads * rope_dim, in_rope_order(runs_of(rope_dim, query_dim))));
    latent = net_.head_norm(latent, inner_gain("latent_norm", "kv_a_layernorm", kv_rank));
    rotated_key = net_.rope(rotated_key, rope_table());
    rotated_query = net_.rope(net_.scale(rotated_query, score_factor()), rope_table());

    MatrixSpec keys = for_each_head(kv_rank, key_dim);
    keys.transposed = true;
    query = net_.linear(query, "k_up", keys);
    const double scale = std::any_cast<SoftmaxFactor>(shape_.extra).value / std::sqrt(query_dim);
    const Value mean = net_.latent_attention(query, rotated_query, latent, rotated_key, {scale});
    return project_out(net_.linear(mean, "v_up", slice(for_each_head(value_dim, kv_rank), key_dim, value_dim)));
  }

  // These norms do not follow rms_norm_eps.
  Constant inner_gain(const std::string& name, const std::string& module, int width) {
    GainSpec gain = norm_at("self_attn." + module, width);
    gain.epsilon = 1e-6;
    return net_.gain(name, gain);
  }

  MatrixSpec for_each_head(int rows, int columns) const {
    MatrixSpec spec = linear_at("self_attn.kv_b_proj", rows, columns);
    spec.copies = spec.active = shape_.heads;
    return spec;
  }
};

}  // namespace

std::vector<Family> deepseek() {
  return {{"deepseek_v2", "DeepseekV2", read_v2, build_decoder<Deepseek>},
          {"deepseek_v3", "DeepseekV3", read_v3, build_decoder<Deepseek>}};
}

}  // namespace hardwire::families
