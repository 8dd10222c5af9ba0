// Gemma 2 and 3: GeGLU, a norm after each sublayer as well as before it, and local and global layers. Gemma 2 caps its
// scores and logits. Gemma 3 has a norm on each head, and another RoPE in its local layers.
#include <any>
#include <cmath>

#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"
#include "models/network/window_config.h"

namespace hardwire::families {
namespace {

struct QueryScalar {
  double value = 0;
};

NetworkShape read_gemma(const Fields& config, int max_positions, int vocabulary, int window_period) {
  NetworkShape shape = read_decoder(config, {.kv_heads = 4,
                                             .head_dim = 256,
                                             .max_positions = max_positions,
                                             .bos_id = 2,
                                             .eos_id = 1,
                                             .tied_head = true,
                                             .heads = 8,
                                             .vocabulary = vocabulary,
                                             .activation_key = "hidden_activation",
                                             .activation = "gelu_pytorch_tanh"});
  if (config.is_set("use_bidirectional_attention"))
    config.refuse("use_bidirectional_attention", "attention must be causal");
  shape.gain_plus_one = true;
  shape.qkv_bias = shape.o_bias = config.flag("attention_bias");
  shape.extra = QueryScalar{config.positive("query_pre_attn_scalar", 256)};
  // ExecuTorch's configs have the window under a name of their own.
  const int window = read_window(config, config.integer("sliding_window_attention_size", 1, kMaxPositions, 4096));
  read_layer_windows(config, window, [&](int layer) { return (layer + 1) % window_period != 0; }, shape);
  return shape;
}

NetworkShape read_gemma2(const Fields& config) {
  NetworkShape shape = read_gemma(config, 8192, 256000, 2);
  shape.score_cap = read_limit(config, "attn_logit_softcapping", 50);
  shape.logit_cap = read_limit(config, "final_logit_softcapping", 30);
  read_rope(config, {}, shape);
  return shape;
}

// As in `transformers`, attn_logit_softcapping has no effect.
NetworkShape read_gemma3(const Fields& config) {
  NetworkShape shape = read_gemma(config, 131072, 262208, config.integer("sliding_window_pattern", 1, kMaxLayers, 6));
  shape.head_norms = true;
  shape.logit_cap = read_limit(config, "final_logit_softcapping", 0);
  read_rope_by_layer_type(config, 1e6, 1e4, shape);
  return shape;
}

class Gemma : public Decoder {
  using Decoder::Decoder;

  Value embed() override { return net_.scale(Decoder::embed(), std::sqrt(shape_.width)); }

  Value layer(Value stream) override {
    const auto norm = [&](Value input, const char* name, const char* path) {
      return net_.norm(input, gain_at(name, path, shape_.width));
    };
    const Value attended = attention(norm(stream, "attention_norm", "input_layernorm"));
    stream = net_.add(stream, norm(attended, "post_attention_norm", "post_attention_layernorm"));
    const Value update = feed_forward(norm(stream, "ffn_norm", "pre_feedforward_layernorm"));
    return net_.add(stream, norm(update, "post_ffn_norm", "post_feedforward_layernorm"));
  }

  AttentionSpec attention_spec() const override {
    AttentionSpec spec = Decoder::attention_spec();
    spec.scale = score_factor() / std::sqrt(std::any_cast<QueryScalar>(shape_.extra).value);
    return spec;
  }

  Value activate(Value gate, Value up) override { return net_.geglu(gate, up); }
};

}  // namespace

std::vector<Family> gemma() {
  return {{"gemma2", "Gemma2", read_gemma2, build_decoder<Gemma>},
          {"gemma3_text", "Gemma3", read_gemma3, build_decoder<Gemma>}};
}

}  // namespace hardwire::families
