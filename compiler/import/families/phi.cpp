// Phi-3, Phi-3.5 and Phi-4: Llama with fused projections, LongRoPE and partial rotation.
#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"
#include "models/network/window_config.h"

namespace hardwire::families {
namespace {

NetworkShape read_phi3(const Fields& config) {
  NetworkShape shape =
      read_decoder(config, {.max_positions = 4096, .bos_id = 1, .eos_id = 32000, .norm_epsilon = 1e-5});
  read_rope(config, {.partial_rotary_factor = 1, .yarn_is_longrope = true}, shape);
  read_uniform_window(config, read_window(config, 0), shape);
  return shape;
}

class Phi : public Decoder {
  using Decoder::Decoder;

  Qkv qkv() const override {
    const int queries = shape_.heads * shape_.head_dim, keys = shape_.kv_heads * shape_.head_dim;
    const MatrixSpec fused = linear_at("self_attn.qkv_proj", queries + 2 * keys, shape_.width);
    return {slice(fused, 0, queries), slice(fused, queries, keys), slice(fused, queries + keys, keys)};
  }

  Value feed_forward(Value normed) override {
    const int hidden = shape_.ffn_width;
    const MatrixSpec fused = linear_at("mlp.gate_up_proj", 2 * hidden, shape_.width);
    return mlp(normed, {slice(fused, 0, hidden), slice(fused, hidden, hidden),
                        linear_at("mlp.down_proj", shape_.width, hidden)});
  }
};

}  // namespace

std::vector<Family> phi() { return {{"phi3", "Phi3", read_phi3, build_decoder<Phi>}}; }

}  // namespace hardwire::families
