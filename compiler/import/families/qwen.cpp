// Qwen2, with biases on q, k and v; Qwen3, with a norm on each head of q and k; and Qwen3's mixture of experts. On
// text, Qwen3-VL's RoPE has the same position along each of its axes, and is Qwen3's.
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
  read_rope(config, {}, shape);
  read_dense_windows(config, shape);
  return shape;
}

NetworkShape read_qwen3_attention(const Fields& config, const ConfigDefaults& defaults, double theta = 1e4) {
  NetworkShape shape = read_decoder(config, defaults);
  shape.head_norms = true;
  shape.qkv_bias = shape.o_bias = config.flag("attention_bias");
  read_rope(config, {.theta = theta}, shape);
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
  shape.experts.router.normalize = config.flag("norm_topk_prob");
  read_sparse_layers(config, shape.experts);
  return shape;
}

NetworkShape read_qwen3_vl(const Fields& config) {
  NetworkShape shape = read_qwen3_attention(config, {.kv_heads = 32, .head_dim = 128, .max_positions = 128000}, 5e5);
  read_no_window(config, shape);
  return shape;
}

NetworkShape read_qwen3_vl_moe(const Fields& config) {
  NetworkShape shape = read_qwen3_attention(config, {.kv_heads = 16, .max_positions = 128000}, 5e5);
  read_no_window(config, shape);
  shape.experts = read_experts(config, shape.layers, "moe_intermediate_size");
  shape.experts.router.normalize = true;
  read_sparse_layers(config, shape.experts);
  return shape;
}

}  // namespace

std::vector<Family> qwen() {
  return {{"qwen2", "Qwen2", read_qwen2, build_decoder<Decoder>},
          {"qwen3", "Qwen3", read_qwen3, build_decoder<Decoder>},
          {"qwen3_moe", "Qwen3Moe", read_qwen3_moe, build_decoder<Decoder>},
          {"qwen3_vl_text", "Qwen3VLText", read_qwen3_vl, build_decoder<Decoder>},
          {"qwen3_vl_moe_text", "Qwen3VLMoeText", read_qwen3_vl_moe, build_decoder<Decoder>}};
}

}  // namespace hardwire::families
