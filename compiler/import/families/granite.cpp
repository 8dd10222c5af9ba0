// Granite: Llama with constant factors on the embedding, the residual updates, the attention scores and the logits. All
// four factors fold into weights, so Granite's chip is Llama's. Its mixture of experts stacks the experts in two
// tensors.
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
  read_rope(config, {}, shape);
  read_no_window(config, shape);
  return shape;
}

NetworkShape read_granite_moe(const Fields& config) {
  NetworkShape shape = read_granite(config);
  shape.experts = read_experts(config, shape.layers, "intermediate_size");
  shape.experts.router.normalize = true;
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
    spec.scale = score_factor() * times_.attention;
    return spec;
  }

  Mixture mixture() const override {
    const int count = shape_.experts.count, width = shape_.width, hidden = shape_.experts.width;
    MatrixSpec gate_up = linear_at("block_sparse_moe.input_linear", 2 * hidden, width);
    MatrixSpec down = linear_at("block_sparse_moe.output_linear", width, hidden);
    for (MatrixSpec* stacked : {&gate_up, &down}) stacked->extents = {count, stacked->rows, stacked->columns};
    return {linear_at("block_sparse_moe.router.layer", count, width),
            {slice(gate_up, 0, hidden), slice(gate_up, hidden, hidden), down}};
  }

  const Multipliers times_ = std::any_cast<Multipliers>(shape_.extra);
};

}  // namespace

std::vector<Family> granite() {
  return {{"granite", "Granite", read_granite, build_decoder<Granite>},
          {"granitemoe", "GraniteMoe", read_granite_moe, build_decoder<Granite>}};
}

}  // namespace hardwire::families
