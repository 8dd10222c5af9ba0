// Mixtral: Mistral with a mixture of experts in every layer. MiniMax-M2 stores its experts in the same way, and has
// sigmoid scores, norms on all the queries and keys, and partial rotation.
#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"
#include "models/network/window_config.h"

namespace hardwire::families {
namespace {

NetworkShape read_mixtral(const Fields& config) {
  NetworkShape shape =
      read_decoder(config, {.kv_heads = 8, .max_positions = 131072, .bos_id = 1, .eos_id = 2, .norm_epsilon = 1e-5});
  shape.experts = read_experts(config, shape.layers, "intermediate_size");
  shape.experts.router.normalize = true;
  read_rope(config, {.theta = 1e6}, shape);
  read_uniform_window(config, read_window(config, 0), shape);
  return shape;
}

NetworkShape read_minimax_m2(const Fields& config) {
  NetworkShape shape = read_decoder(
      config, {.kv_heads = 8, .head_dim = 128, .max_positions = 196608, .bos_id = 200034, .eos_id = 200020});
  shape.whole_norms = true;
  shape.experts = read_experts(config, shape.layers, "intermediate_size");
  shape.experts.router = {.sigmoid = true, .normalize = true};
  const double rotated = config.integer("rotary_dim", 2, shape.head_dim, shape.head_dim);
  read_rope(config, {.theta = 5e6, .partial_rotary_factor = rotated / shape.head_dim}, shape);
  read_no_window(config, shape);
  return shape;
}

class Mixtral : public Decoder {
  using Decoder::Decoder;

  Mixture mixture() const override {
    const int width = shape_.width, hidden = shape_.experts.width;
    return {linear_at("block_sparse_moe.gate", shape_.experts.count, width),
            {.gate = linear_at("block_sparse_moe.experts.{}.w1", hidden, width),
             .up = linear_at("block_sparse_moe.experts.{}.w3", hidden, width),
             .down = linear_at("block_sparse_moe.experts.{}.w2", width, hidden)},
            shape_.experts.router.sigmoid ? in_layer("block_sparse_moe.e_score_correction_bias") : ""};
  }
};

}  // namespace

std::vector<Family> mixtral() {
  return {{"mixtral", "Mixtral", read_mixtral, build_decoder<Mixtral>},
          {"minimax_m2", "MiniMaxM2", read_minimax_m2, build_decoder<Mixtral>}};
}

}  // namespace hardwire::families
