// gpt-oss: experts with biases and a clamped SwiGLU, attention sinks, and a sliding window in every other layer.
#include <any>
#include <string>

#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"
#include "models/network/window_config.h"

namespace hardwire::families {
namespace {

constexpr char kUsualScaling[] =
    R"({"rope_type": "yarn", "factor": 32, "truncate": false, "original_max_position_embeddings": 4096})";

struct Clamp {
  double limit = 0;
};

NetworkShape read_gpt_oss(const Fields& config) {
  NetworkShape shape =
      read_decoder(config, {.kv_heads = 8, .head_dim = 64, .max_positions = 131072, .norm_epsilon = 1e-5});
  shape.qkv_bias = shape.o_bias = config.flag("attention_bias", true);
  shape.experts = read_experts(config, shape.layers, "intermediate_size");
  shape.experts.router.normalize = true;
  if (config.positive("swiglu_alpha", 1.702) != 1.702) config.refuse("swiglu_alpha", "only 1.702 is supported");
  const double limit = read_limit(config, "swiglu_limit", 7);
  if (limit == 0) config.refuse("swiglu_limit", "it must be a number");
  shape.extra = Clamp{limit};
  read_rope(config, {.theta = 1.5e5, .scaling = kUsualScaling}, shape);
  read_layer_windows(config, read_window(config, 128), [](int layer) { return layer % 2 == 0; }, shape);
  return shape;
}

class GptOss : public Decoder {
  using Decoder::Decoder;

  AttentionSpec attention_spec() const override {
    AttentionSpec spec = Decoder::attention_spec();
    spec.sinks = net_.gain("sinks", {in_layer("self_attn.sinks"), shape_.heads});
    return spec;
  }

  Value activate(Value gate, Value up) override {
    return net_.clamped_swiglu(gate, up, std::any_cast<Clamp>(shape_.extra).limit);
  }

  // The outputs of gate and up alternate.
  Mixture mixture() const override {
    const int width = shape_.width, hidden = shape_.experts.width;
    const MatrixSpec gate_up = stacked("mlp.experts.gate_up_proj", 2 * hidden, width);
    return {linear_at("mlp.router", shape_.experts.count, width, /*has_bias=*/true),
            {slice(gate_up, 0, hidden, runs_of(1, 2)), slice(gate_up, 1, hidden, runs_of(1, 2)),
             stacked("mlp.experts.down_proj", width, hidden)}};
  }

  // One tensor holds all experts, each transposed.
  MatrixSpec stacked(const std::string& path, int rows, int columns) const {
    return {.tensor = in_layer(path),
            .rows = rows,
            .columns = columns,
            .bias = in_layer(path) + "_bias",
            .transposed = true,
            .extents = {shape_.experts.count, columns, rows}};
  }
};

}  // namespace

std::vector<Family> gpt_oss() { return {{"gpt_oss", "GptOss", read_gpt_oss, build_decoder<GptOss>}}; }

}  // namespace hardwire::families
