// Granite: Llama with constant factors on the embedding, the residual updates, the attention scores and the logits. All
// four factors fold into weights, so Granite's chip is Llama's.
#include <any>

#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"
#include "models/network/window_config.h"

namespace hardwire::families {
namespace {

struct Multipliers {
  double embedding, residual, attention, logits;
};

NetworkShape read_granite(const Fields& config) {
  NetworkShape shape = read_decoder(config, {.max_positions = 2048, .bos_id = 1, .eos_id = 2});
  shape.qkv_bias = shape.o_bias = config.flag("attention_bias");
  shape.ffn_bias = config.flag("mlp_bias");
  shape.extra = Multipliers{.embedding = config.positive("embedding_multiplier", 1),
                            .residual = config.positive("residual_multiplier", 1),
                            .attention = config.positive("attention_multiplier", 1),
                            .logits = 1 / config.positive("logits_scaling", 1)};
  read_rope(config, 1e4, shape);
  read_no_window(config, shape);
  return shape;
}

class Granite : public Decoder {
  using Decoder::Decoder;

  Value embed() override { return net_.scale(Decoder::embed(), times_.embedding); }
  Value attention(Value normed) override { return net_.scale(Decoder::attention(normed), times_.residual); }
  Value feed_forward(Value normed) override { return net_.scale(Decoder::feed_forward(normed), times_.residual); }
  Value logits(Value stream) override { return net_.scale(Decoder::logits(stream), times_.logits); }

  // The multiplier takes the place of 1 / sqrt(head_dim).
  AttentionSpec attention_spec() const override {
    AttentionSpec spec = Decoder::attention_spec();
    spec.scale = shape_.score_factor * times_.attention;
    return spec;
  }

  const Multipliers times_ = std::any_cast<Multipliers>(shape_.extra);
};

}  // namespace

std::vector<Family> granite() { return {{"granite", "Granite", read_granite, build_decoder<Granite>}}; }

}  // namespace hardwire::families
