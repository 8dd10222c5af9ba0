// Qwen2, with biases on q, k and v; Qwen3, with a norm on each head of q and k; and Qwen3's mixture of experts.
#include <fmt/core.h>

#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"
#include "models/network/window_config.h"

namespace hardwire::families {
namespace {

int read_switched_window(const Fields& config) {
  return config.flag("use_sliding_window") ? read_window(config, 4096) : 0;
}

// The first max_window_layers layers have full attention.
void read_dense_windows(const Fields& config, NetworkShape& shape) {
  const int window = read_switched_window(config);
  const bool is_needed = window != 0 && !config.find("layer_types");
  const int full_layers = is_needed ? config.integer("max_window_layers", 0, kMaxLayers, 28) : 0;
  read_layer_windows(config, window, [&](int layer) { return layer >= full_layers; }, shape);
}

NetworkShape read_qwen2(const Fields& config) {
  NetworkShape shape = read_decoder(config, {.kv_heads = 32, .max_positions = 32768});
  shape.qkv_bias = true;
  read_rope(config, 1e4, shape);
  read_dense_windows(config, shape);
  return shape;
}

NetworkShape read_qwen3_attention(const Fields& config, const ConfigDefaults& defaults) {
  NetworkShape shape = read_decoder(config, defaults);
  shape.head_norms = true;
  shape.qkv_bias = shape.o_bias = config.flag("attention_bias");
  read_rope(config, 1e4, shape);
  return shape;
}

NetworkShape read_qwen3(const Fields& config) {
  NetworkShape shape = read_qwen3_attention(config, {.kv_heads = 32, .head_dim = 128, .max_positions = 32768});
  read_dense_windows(config, shape);
  return shape;
}

NetworkShape read_qwen3_moe(const Fields& config) {
  NetworkShape shape = read_qwen3_attention(config, {.kv_heads = 4, .max_positions = 32768});
  read_uniform_window(config, read_switched_window(config), shape);
  shape.experts = read_experts(config, shape.layers, "moe_intermediate_size");
  const int step = config.integer("decoder_sparse_step", 1, kMaxLayers, 1);
  for (int layer = 0; layer < shape.layers; ++layer) shape.experts.in_layer[layer] = (layer + 1) % step == 0;
  if (const Json* dense = config.find("mlp_only_layers")) {
    for (const Json& layer : *dense) {
      if (!dense->is_array() || !layer.is_number_unsigned() || layer >= shape.layers) {
        config.refuse("mlp_only_layers", fmt::format("it must list layers from 0 to {}", shape.layers - 1));
      }
      shape.experts.in_layer[layer.get<size_t>()] = false;
    }
  }
  return shape;
}

class Qwen3Moe : public Decoder {
  using Decoder::Decoder;

  Value feed_forward(Value normed) override {
    if (!shape_.has_experts(net_.layer())) return Decoder::feed_forward(normed);
    return mixture(normed, linear_at("mlp.gate", shape_.experts.count, shape_.width),
                   mlp_at("mlp.experts.{}", shape_.experts.width));
  }
};

}  // namespace

std::vector<Family> qwen() {
  return {{"qwen2", "Qwen2", read_qwen2, build_decoder<Decoder>},
          {"qwen3", "Qwen3", read_qwen3, build_decoder<Decoder>},
          {"qwen3_moe", "Qwen3Moe", read_qwen3_moe, build_decoder<Qwen3Moe>}};
}

}  // namespace hardwire::families
