// gpt-oss: experts with biases, attention sinks, and a sliding window in every other layer.
#include <string>

#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"
#include "models/network/window_config.h"

namespace hardwire::families {
namespace {

NetworkShape read_gpt_oss(const Fields& config) {
  NetworkShape shape = read_decoder(config, {.kv_heads = 8, .head_dim = 64, .max_positions = 131072});
  shape.sinks = shape.ffn_bias = true;
  shape.qkv_bias = shape.o_bias = config.flag("attention_bias", true);
  shape.experts = read_experts(config, shape.layers, "intermediate_size");
  read_rope(config, 1.5e5, shape);
  read_layer_windows(config, read_window(config, 128), [](int layer) { return layer % 2 == 0; }, shape);
  return shape;
}

class GptOss : public Decoder {
  using Decoder::Decoder;

  AttentionSpec attention_spec() const override {
    AttentionSpec spec = Decoder::attention_spec();
    spec.sinks = in_layer("self_attn.sinks");
    return spec;
  }

  // One tensor stacks all experts, transposed, and the outputs of gate and up alternate in it. A MatrixSpec gives only
  // each matrix's first row, which is enough to count and time the matrices but not to read them.
  Value feed_forward(Value normed) override {
    const int width = shape_.width, hidden = shape_.experts.width;
    const std::string gate_up = in_layer("mlp.experts.gate_up_proj"), down = in_layer("mlp.experts.down_proj");
    return mixture(normed, linear_at("mlp.router", shape_.experts.count, width, /*has_bias=*/true),
                   {.gate = {gate_up, hidden, width, gate_up + "_bias"},
                    .up = {gate_up, hidden, width, gate_up + "_bias", /*first_row=*/1},
                    .down = {down, width, hidden, down + "_bias"}});
  }
};

}  // namespace

std::vector<Family> gpt_oss() { return {{"gpt_oss", "GptOss", read_gpt_oss, build_decoder<GptOss>}}; }

}  // namespace hardwire::families
