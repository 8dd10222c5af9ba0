// Qwen3-Next and Qwen3.5: gated delta layers, with gated attention in every fourth layer, and a gated shared expert.
#include <any>
#include <cmath>
#include <string>
#include <vector>

#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/isa/format.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"

namespace hardwire::families {
namespace {

struct DeltaLayers {
  std::vector<bool> in_layer;
  int key_heads = 0, key_dim = 0, value_heads = 0, value_dim = 0, taps = 0;
  bool is_interleaved = false;  // Qwen3-Next stores its projections key head by key head, in two tensors.
};

std::vector<bool> read_layer_types(const Fields& config, int layers) {
  const auto types = read_layer_names(config, "layer_types", layers, {"full_attention", "linear_attention"});
  const int interval = config.integer("full_attention_interval", 1, kMaxLayers, 4);
  std::vector<bool> is_linear(layers);
  for (int layer = 0; layer < layers; ++layer)
    is_linear[layer] = types.empty() ? (layer + 1) % interval != 0 : types[layer] == "linear_attention";
  return is_linear;
}

NetworkShape read_hybrid(const Fields& config, bool is_interleaved, int ffn_width = 0) {
  NetworkShape shape = read_decoder(
      config, {.kv_heads = ffn_width > 0 ? 2 : 4, .head_dim = 256, .max_positions = 32768, .ffn_width = ffn_width});
  shape.head_norms = shape.gain_plus_one = true;
  shape.qkv_bias = shape.o_bias = config.flag("attention_bias");
  shape.windows.resize(shape.layers);
  shape.unread_tensors = {"mtp."};
  read_rope(config, {.partial_rotary_factor = 0.25}, shape);
  const DeltaLayers delta{.in_layer = read_layer_types(config, shape.layers),
                          .key_heads = config.integer("linear_num_key_heads", 1, kMaxHeads, 16),
                          .key_dim = config.integer("linear_key_head_dim", 1, kMaxHeadDim, 128),
                          .value_heads = config.integer("linear_num_value_heads", 1, kMaxHeads, 32),
                          .value_dim = config.integer("linear_value_head_dim", 1, kMaxHeadDim, 128),
                          .taps = config.integer("linear_conv_kernel_dim", 2, kMaxTaps, 4),
                          .is_interleaved = is_interleaved};
  if (delta.value_heads % delta.key_heads != 0)
    config.refuse("linear_num_value_heads", fmt::format("it must be a multiple of the {} key heads", delta.key_heads));
  shape.extra = delta;
  return shape;
}

NetworkShape read_hybrid_mixture(const Fields& config, bool is_interleaved) {
  NetworkShape shape = read_hybrid(config, is_interleaved, /*ffn_width=*/5632);
  shape.experts = read_experts(config, shape.layers, "moe_intermediate_size");
  shape.experts.shared_width = config.integer("shared_expert_intermediate_size", 1, kMaxFfnWidth, 512);
  shape.experts.router.normalize = true;
  return shape;
}

NetworkShape read_qwen3_next(const Fields& config) {
  NetworkShape shape = read_hybrid_mixture(config, /*is_interleaved=*/true);
  shape.experts.router.normalize = config.flag("norm_topk_prob", true);
  read_sparse_layers(config, shape.experts);
  return shape;
}

NetworkShape read_qwen3_5(const Fields& config) { return read_hybrid(config, /*is_interleaved=*/false); }

NetworkShape read_qwen3_5_moe(const Fields& config) { return read_hybrid_mixture(config, /*is_interleaved=*/false); }

class QwenNext : public Decoder {
  using Decoder::Decoder;

  struct Projections {
    MatrixSpec query, key, value, gate, strength, step;
  };

  Value attention(Value normed) override {
    if (delta_.in_layer[net_.layer()]) return delta_layer(normed);
    const Value gate = net_.linear(normed, "attention_gate", part_of_each_head(1));
    return project_out(net_.glu(gate, attend(normed)));
  }

  // q_proj holds each head's query, and then its gate.
  MatrixSpec part_of_each_head(int part) const {
    const MatrixSpec whole = Decoder::qkv().query;
    return slice(whole, part * shape_.head_dim, whole.rows, runs_of(shape_.head_dim, 2 * shape_.head_dim));
  }

  Qkv qkv() const override {
    Qkv matrices = Decoder::qkv();
    matrices.query = part_of_each_head(0);
    return matrices;
  }

  Projections projections() const {
    const int keys = delta_.key_heads * delta_.key_dim, heads = delta_.value_heads, values = heads * delta_.value_dim;
    const auto in_proj = [&](const std::string& name) {
      return linear_at("linear_attn.in_proj_" + name, 0, shape_.width);
    };
    if (!delta_.is_interleaved) {
      return {slice(in_proj("qkv"), 0, keys),          slice(in_proj("qkv"), keys, keys),
              slice(in_proj("qkv"), 2 * keys, values), slice(in_proj("z"), 0, values),
              slice(in_proj("b"), 0, heads),           slice(in_proj("a"), 0, heads)};
    }
    const int key = delta_.key_dim, sharing = heads / delta_.key_heads, value = sharing * delta_.value_dim;
    const auto qkvz = [&](int first, int run) {
      return slice(in_proj("qkvz"), first, run * delta_.key_heads, runs_of(run, 2 * (key + value)));
    };
    const auto ba = [&](int first) { return slice(in_proj("ba"), first, heads, runs_of(sharing, 2 * sharing)); };
    return {qkvz(0, key), qkvz(key, key), qkvz(2 * key, value), qkvz(2 * key + value, value), ba(0), ba(sharing)};
  }

  Value delta_layer(Value normed) {
    Projections matrices = projections();
    matrices.step.bias = in_layer("linear_attn.dt_bias");
    matrices.step.own_bias = true;
    Value query = net_.linear(normed, "q", matrices.query);
    Value key = net_.linear(normed, "k", matrices.key);
    Value value = net_.linear(normed, "v", matrices.value);
    const Value step = net_.linear(normed, "step", matrices.step);
    const Value strength = net_.linear(normed, "strength", matrices.strength);
    const Value gate = net_.linear(normed, "attention_gate", matrices.gate);

    const int channels = 2 * key.width + value.width;
    const auto convolve = [&](Value input, const char* name, int first) {
      return net_.convolve(input, net_.gain(name, {.tensor = in_layer("linear_attn.conv1d.weight"),
                                                   .width = input.width * delta_.taps,
                                                   .first_column = first * delta_.taps,
                                                   .extents = {channels, 1, delta_.taps}}));
    };
    query = convolve(query, "q_taps", 0);
    key = convolve(key, "k_taps", key.width);
    value = convolve(value, "v_taps", 2 * key.width);

    // The key has the length 1. The query is left key_dim times as long as in `transformers`, which keeps more of the
    // result's bits; the norm after it takes that out again, given an epsilon that is larger to match.
    const double key_dim = delta_.key_dim;
    const GainSpec ones{.width = delta_.key_dim, .epsilon = 1e-6 / key_dim};
    query = net_.head_norm(query, net_.gain("q_norm", ones));
    key = net_.scale(net_.head_norm(key, net_.gain("k_norm", ones)), 1 / std::sqrt(key_dim));
    const Constant rates = net_.gain(
        "rates", {.tensor = in_layer("linear_attn.A_log"), .width = delta_.value_heads, .transform = Transform::kExp});
    Value read = net_.gated_delta({query, key, value, step, rates, delta_.key_dim}, strength);
    read = net_.head_norm(read, net_.gain("delta_norm", {in_layer("linear_attn.norm.weight"), delta_.value_dim,
                                                         shape_.norm_epsilon * key_dim * key_dim}));
    return net_.linear(net_.swiglu(gate, read), "o", linear_at("linear_attn.out_proj", shape_.width, value.width));
  }

  // The gate acts before the last matrix, so that a group of dies can split that matrix as usual.
  Value shared_experts(Value normed) override {
    const Mlp matrices = mlp_at("mlp.shared_expert", shape_.experts.shared_width);
    const Value share = net_.linear(normed, "shared_router", linear_at("mlp.shared_expert_gate", 1, shape_.width));
    const Value gate = net_.linear(normed, "shared_gate", matrices.gate);
    const Value up = net_.linear(normed, "shared_up", matrices.up);
    return net_.linear(net_.glu(share, net_.swiglu(gate, up)), "shared_down", matrices.down);
  }

  const DeltaLayers delta_ = std::any_cast<DeltaLayers>(shape_.extra);
};

}  // namespace

std::vector<Family> qwen_next() {
  return {{"qwen3_next", "Qwen3Next", read_qwen3_next, build_decoder<QwenNext>},
          {"qwen3_5_text", "Qwen3_5", read_qwen3_5, build_decoder<QwenNext>},
          {"qwen3_5_moe_text", "Qwen3_5Moe", read_qwen3_5_moe, build_decoder<QwenNext>}};
}

}  // namespace hardwire::families
