// Llama 4, which can only be timed: chunked attention with RoPE, full attention without, and a shared expert. A routed
// expert's weight multiplies its input, which takes as long as multiplying its output.
#include <algorithm>
#include <any>
#include <cmath>
#include <iterator>
#include <string>
#include <vector>

#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"

namespace hardwire::families {
namespace {

struct Extras {
  std::vector<bool> rotates;
  bool has_temperature = false;  // Layers without RoPE scale their queries by the position.
};

// In no_rope_layers, 1 marks a layer that has RoPE.
std::vector<bool> read_rotating_layers(const Fields& config, int layers) {
  const Json* marks = config.is_set("no_rope_layers") ? config.find("no_rope_layers") : nullptr;
  const auto is_mark = [](const Json& mark) { return mark == 0 || mark == 1; };
  if (marks &&
      (!marks->is_array() || std::ssize(*marks) < layers || !std::all_of(marks->begin(), marks->end(), is_mark)))
    config.refuse("no_rope_layers", "it must list 0 or 1 for each layer");
  const int interval = config.integer("no_rope_layer_interval", 1, kMaxLayers, 4);
  std::vector<bool> rotates(layers);
  for (int layer = 0; layer < layers; ++layer)
    rotates[layer] = marks ? (*marks)[layer] == 1 : (layer + 1) % interval != 0;
  return rotates;
}

void read_chunks(const Fields& config, const std::vector<bool>& rotates, NetworkShape& shape) {
  constexpr char kKey[] = "attention_chunk_size";
  const int chunk = config.integer(kKey, 1, kMaxPositions, config.mentions(kKey) ? 0 : 8192);
  const auto types = read_layer_names(config, "layer_types", shape.layers, {"full_attention", "chunked_attention"});
  if (chunk == 0 && std::ranges::count(types, "chunked_attention") > 0)
    config.refuse(kKey, "layer_types has chunked layers");
  shape.windows.resize(shape.layers);
  for (int layer = 0; layer < shape.layers; ++layer)
    shape.windows[layer] = (types.empty() ? rotates[layer] : types[layer] == "chunked_attention") ? chunk : 0;
}

NetworkShape read_llama4(const Fields& config) {
  NetworkShape shape = read_decoder(config, {.kv_heads = 8,
                                             .head_dim = 128,
                                             .max_positions = 131072,
                                             .bos_id = 1,
                                             .eos_id = 2,
                                             .norm_epsilon = 1e-5,
                                             .heads = 40,
                                             .vocabulary = 202048,
                                             .ffn_width = 8192,
                                             .layers = 48,
                                             .width = 5120});
  shape.timed_only = "chunked attention and experts with weighted inputs";
  shape.qkv_bias = shape.o_bias = config.flag("attention_bias");
  shape.head_norms = config.flag("use_qk_norm", true);
  shape.rope_interleaved = true;
  read_rope(config, {.theta = 5e5}, shape);
  // The first configs have a number for the flag.
  const Extras extras{read_rotating_layers(config, shape.layers),
                      !config.mentions("attn_temperature_tuning") || config.is_set("attn_temperature_tuning")};
  read_chunks(config, extras.rotates, shape);
  shape.extra = extras;

  shape.ffn_width = config.integer("intermediate_size_mlp", 1, kMaxFfnWidth, 16384);
  Experts& experts = shape.experts;
  experts = read_experts(config, shape.layers, "intermediate_size", 1, {.count = 16, .active = 1, .width = 8192});
  experts.router = {.sigmoid = true};
  const int step = config.integer("interleave_moe_layer_step", 1, kMaxLayers, 1);
  for (int layer = 0; layer < shape.layers; ++layer) experts.in_layer[layer] = (layer + 1) % step == 0;
  if (config.find("moe_layers")) experts.in_layer = read_listed_layers(config, "moe_layers", shape.layers);
  return shape;
}

class Llama4 : public Decoder {
  using Decoder::Decoder;

  // The norms have no gain, so it is the same whether they come before RoPE or after.
  Value attention(Value normed) override {
    const Qkv matrices = qkv();
    Value query = net_.linear(normed, "q", matrices.query);
    Value key = net_.linear(normed, "k", matrices.key);
    const Value value = net_.linear(normed, "v", matrices.value);
    if (extras_.rotates[net_.layer()]) {
      if (shape_.head_norms) {
        const GainSpec ones{.width = shape_.head_dim, .epsilon = shape_.norm_epsilon};
        query = net_.head_norm(query, net_.gain("q_norm", ones));
        key = net_.head_norm(key, net_.gain("k_norm", ones));
      }
      query = net_.rope(query, rope_table());
      key = net_.rope(key, rope_table());
    } else if (extras_.has_temperature) {
      query = net_.rope(query, rope_table());  // Timed as this: one pass, with factors that the position gives.
    }
    AttentionSpec spec = attention_spec();
    spec.chunked = spec.window > 0;
    return project_out(net_.attention(query, key, value, spec));
  }

  Value feed_forward(Value normed) override {
    if (shape_.has_experts(net_.layer())) return Decoder::feed_forward(normed);
    return mlp(normed, mlp_at("feed_forward", shape_.ffn_width));
  }

  // One tensor holds all experts, each transposed.
  Mixture mixture() const override {
    const int count = shape_.experts.count, hidden = shape_.experts.width;
    const auto stacked = [&](const std::string& name, int rows, int columns) {
      return MatrixSpec{.tensor = in_layer("feed_forward.experts." + name),
                        .rows = rows,
                        .columns = columns,
                        .transposed = true,
                        .extents = {count, columns, rows}};
    };
    const MatrixSpec gate_up = stacked("gate_up_proj", 2 * hidden, shape_.width);
    return {linear_at("feed_forward.router", count, shape_.width),
            {slice(gate_up, 0, hidden), slice(gate_up, hidden, hidden), stacked("down_proj", shape_.width, hidden)}};
  }

  Value shared_experts(Value normed) override {
    return mlp(normed, mlp_at("feed_forward.shared_expert", shape_.experts.shared_width), "shared_");
  }

  const Extras extras_ = std::any_cast<Extras>(shape_.extra);
};

}  // namespace

std::vector<Family> llama4() { return {{"llama4_text", "Llama4", read_llama4, build_decoder<Llama4>}}; }

}  // namespace hardwire::families
