// OLMo 2: a norm after each sublayer and none before it, and norms on all the queries and all the keys.
#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"
#include "models/network/window_config.h"

namespace hardwire::families {
namespace {

NetworkShape read_olmo2(const Fields& config) {
  NetworkShape shape = read_decoder(config, {.max_positions = 2048, .eos_id = 50279, .norm_epsilon = 1e-5});
  shape.whole_norms = true;
  shape.qkv_bias = shape.o_bias = config.flag("attention_bias");
  read_rope(config, {}, shape);
  read_no_window(config, shape);
  return shape;
}

class Olmo2 : public Decoder {
  using Decoder::Decoder;

  Value layer(Value stream) override {
    const Value attended = attention(stream);
    stream =
        net_.add(stream, net_.norm(attended, gain_at("post_attention_norm", "post_attention_layernorm", shape_.width)));
    const Value update = feed_forward(stream);
    return net_.add(stream, net_.norm(update, gain_at("post_ffn_norm", "post_feedforward_layernorm", shape_.width)));
  }
};

}  // namespace

std::vector<Family> olmo() { return {{"olmo2", "Olmo2", read_olmo2, build_decoder<Olmo2>}}; }

}  // namespace hardwire::families
