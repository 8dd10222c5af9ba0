// Mixtral: Mistral with a mixture of experts in every layer.
#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"
#include "models/network/window_config.h"

namespace hardwire::families {
namespace {

NetworkShape read_mixtral(const Fields& config) {
  NetworkShape shape = read_decoder(config, {.kv_heads = 8, .max_positions = 131072, .bos_id = 1, .eos_id = 2});
  shape.experts = read_experts(config, shape.layers, "intermediate_size");
  read_rope(config, 1e6, shape);
  read_uniform_window(config, read_window(config, 0), shape);
  return shape;
}

class Mixtral : public Decoder {
  using Decoder::Decoder;

  Value feed_forward(Value normed) override {
    const int width = shape_.width, hidden = shape_.experts.width;
    return mixture(normed, linear_at("block_sparse_moe.gate", shape_.experts.count, width),
                   {.gate = linear_at("block_sparse_moe.experts.{}.w1", hidden, width),
                    .up = linear_at("block_sparse_moe.experts.{}.w3", hidden, width),
                    .down = linear_at("block_sparse_moe.experts.{}.w2", width, hidden)});
  }
};

}  // namespace

std::vector<Family> mixtral() { return {{"mixtral", "Mixtral", read_mixtral, build_decoder<Mixtral>}}; }

}  // namespace hardwire::families
