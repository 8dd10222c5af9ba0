// Gemma 4, which can only be timed. Sliding and full layers have heads of different sizes, a full layer may make its
// keys and values with one matrix, and experts run beside the dense MLP.
#include <any>
#include <charconv>
#include <cmath>
#include <string>
#include <vector>

#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/isa/format.h"
#include "models/network/config.h"
#include "models/network/window_config.h"

namespace hardwire::families {
namespace {

struct Heads {
  int head_dim = 0, kv_heads = 0;

  bool operator==(const Heads&) const = default;
};

struct LayerType {
  Heads heads;
  std::vector<double> frequencies;
  bool key_is_value = false;
};

struct Extras {
  LayerType sliding, full;
};

Heads read_heads(const Fields& config, const char* size_key, const char* count_key, Heads heads, int query_heads) {
  heads.head_dim = config.integer(size_key, 2, kMaxHeadDim, heads.head_dim);
  if (heads.head_dim % 2 != 0) config.refuse(size_key, "RoPE needs an even number");
  if (count_key != nullptr) heads.kv_heads = config.integer(count_key, 1, kMaxHeads, heads.kv_heads);
  if (query_heads % heads.kv_heads != 0)
    config.refuse(count_key, fmt::format("it must divide the {} attention heads", query_heads));
  return heads;
}

// `transformers` saves the full layers' heads under each such layer's number, and then passes over the global_ keys.
Heads read_saved_heads(const Fields& config, const NetworkShape& shape) {
  constexpr char kKey[] = "per_layer_config";
  const Fields layers = config.section(kKey);
  const Heads usual{shape.head_dim, shape.kv_heads};
  std::vector<Heads> by_layer(shape.layers, usual);
  for (const auto& entry : layers.object().items()) {
    const std::string& number = entry.key();
    int layer = -1;
    const char* end = number.data() + number.size();
    if (std::from_chars(number.data(), end, layer).ptr != end || layer < 0 || layer >= shape.layers)
      config.refuse(kKey, fmt::format("its keys must be layers from 0 to {}", shape.layers - 1));
    const Fields own = layers.section(number.c_str());
    for (const auto& field : own.object().items()) {
      if (field.key() != "head_dim" && field.key() != "num_key_value_heads")
        own.refuse(field.key().c_str(), "only head_dim and num_key_value_heads may differ between layers");
    }
    by_layer[layer] = read_heads(own, "head_dim", "num_key_value_heads", usual, shape.heads);
  }
  for (int layer = 0; layer < shape.layers; ++layer) {
    if (by_layer[layer] != (shape.window(layer) > 0 ? usual : by_layer.back()))
      config.refuse(kKey, "it must give all full layers the same heads, and change no sliding layer");
  }
  return by_layer.back();
}

// Proportional RoPE has a whole head's frequencies, and rotates only the first pairs.
std::vector<double> read_frequencies(const Fields& rope, int head_dim, double theta, double usual_share) {
  const bool is_given = !rope.object().empty();
  const std::string type = rope.text("rope_type", is_given ? "default" : "proportional");
  if (type != "default" && type != "linear" && type != "proportional")
    rope.refuse("rope_type", "only default, linear and proportional RoPE are supported in this family");
  const double share = type == "proportional" ? rope.positive("partial_rotary_factor", is_given ? 1 : usual_share) : 1;
  if (share > 1) rope.refuse("partial_rotary_factor", "it must be at most 1");
  const double factor = type == "default" ? 1 : rope.positive("factor", 1);
  theta = rope.positive("rope_theta", theta);
  std::vector<double> frequencies(head_dim / 2);
  for (int pair = 0; pair < static_cast<int>(share * head_dim / 2); ++pair)
    frequencies[pair] = std::pow(theta, -2.0 * pair / head_dim) / factor;
  return frequencies;
}

Extras read_layer_types(const Fields& config, const NetworkShape& shape) {
  const bool key_is_value = config.flag("attention_k_eq_v");
  const Heads full = config.mentions("per_layer_config")
                         ? read_saved_heads(config, shape)
                         : read_heads(config, "global_head_dim", key_is_value ? "num_global_key_value_heads" : nullptr,
                                      {512, shape.kv_heads}, shape.heads);
  const Fields ropes = config.section("rope_parameters");
  return {
      {{shape.head_dim, shape.kv_heads}, read_frequencies(ropes.section("sliding_attention"), shape.head_dim, 1e4, 1)},
      {full, read_frequencies(ropes.section("full_attention"), full.head_dim, 1e6, 0.25), key_is_value}};
}

NetworkShape read_gemma4(const Fields& config) {
  NetworkShape shape = read_decoder(config, {.kv_heads = 4,
                                             .head_dim = 256,
                                             .max_positions = 131072,
                                             .bos_id = 2,
                                             .eos_id = 1,
                                             .tied_head = true,
                                             .heads = 8,
                                             .vocabulary = 262144,
                                             .ffn_width = 9216,
                                             .layers = 30,
                                             .width = 2304,
                                             .activation_key = "hidden_activation",
                                             .activation = "gelu_pytorch_tanh"});
  if (config.text("use_bidirectional_attention", "vision") != "vision")
    config.refuse("use_bidirectional_attention", "attention to text must be causal");
  if (constexpr char kKey[] = "hidden_size_per_layer_input"; !config.mentions(kKey) || config.is_set(kKey))
    config.refuse(kKey, "it must be 0, since an embedding for each layer is not supported", kUseSupportedModel);
  if (config.is_set("num_kv_shared_layers"))
    config.refuse("num_kv_shared_layers", "layers that share a KV cache are not supported", kUseSupportedModel);
  shape.timed_only = "Gemma 4's layers";
  shape.qkv_bias = shape.o_bias = config.flag("attention_bias");
  shape.logit_cap = read_limit(config, "final_logit_softcapping", 0);
  const int window = read_window(config, 512);
  if (window == 0) config.refuse("sliding_window", "it must be a number");
  read_layer_windows(config, window, [](int layer) { return (layer + 1) % 6 != 0; }, shape);
  shape.windows.back() = 0;  // As in `transformers`, whatever layer_types says.
  shape.extra = read_layer_types(config, shape);
  if (config.flag("enable_moe_block")) {
    shape.experts = read_experts(config, shape.layers, "moe_intermediate_size", 0, {.active_key = "top_k_experts"});
    shape.experts.router.normalize = true;
  }
  return shape;
}

// A layer's last factor, layer_scalar, folds into the later norms' gains.
class Gemma4 : public Decoder {
  using Decoder::Decoder;

  Value embed() override { return net_.scale(Decoder::embed(), std::sqrt(shape_.width)); }

  Value norm(Value input, const std::string& name, const std::string& path) {
    return net_.norm(input, gain_at(name, path, shape_.width));
  }

  Value layer(Value stream) override {
    const Value attended = attention(norm(stream, "attention_norm", "input_layernorm"));
    stream = net_.add(stream, norm(attended, "post_attention_norm", "post_attention_layernorm"));
    Value update = mlp(norm(stream, "ffn_norm", "pre_feedforward_layernorm"), mlp_at("mlp", shape_.ffn_width));
    if (shape_.has_experts(net_.layer())) {
      const Value dense = norm(update, "post_mlp_norm", "post_feedforward_layernorm_1");
      update = net_.add(dense, norm(routed(stream), "post_expert_norm", "post_feedforward_layernorm_2"));
    }
    return net_.add(stream, norm(update, "post_ffn_norm", "post_feedforward_layernorm"));
  }

  Value attention(Value normed) override {
    const int window = shape_.window(net_.layer());
    const LayerType& type = window > 0 ? extras_.sliding : extras_.full;
    const int head_dim = type.heads.head_dim;
    const auto project = [&](const std::string& name, int heads) {
      return net_.linear(normed, name,
                         linear_at("self_attn." + name + "_proj", heads * head_dim, shape_.width, shape_.qkv_bias));
    };
    Value query = project("q", shape_.heads);
    Value key = project("k", type.heads.kv_heads);
    Value value = type.key_is_value ? key : project("v", type.heads.kv_heads);
    query = net_.head_norm(query, gain_at("q_norm", "self_attn.q_norm", head_dim));
    key = net_.head_norm(key, gain_at("k_norm", "self_attn.k_norm", head_dim));
    value = net_.head_norm(value, net_.gain("v_norm", {.width = head_dim, .epsilon = shape_.norm_epsilon}));
    query = net_.rope(query, window > 0 ? sliding_rope_ : full_rope_);
    key = net_.rope(key, window > 0 ? sliding_rope_ : full_rope_);
    return project_out(net_.attention(query, key, value, {.head_dim = head_dim, .window = window}));
  }

  // The router has a norm of its own. Each expert's factor folds into that expert's last matrix.
  Value routed(Value stream) {
    const int count = shape_.experts.count, hidden = shape_.experts.width, width = shape_.width;
    const auto stacked = [&](const std::string& name, int rows, int columns) {
      return for_each_expert(
          {.tensor = in_layer("experts." + name), .rows = rows, .columns = columns, .extents = {count, rows, columns}});
    };
    const Value steering =
        net_.scale(net_.norm(stream, net_.gain("router_norm", {in_layer("router.scale"), width, shape_.norm_epsilon})),
                   1 / std::sqrt(width));
    const Value input = norm(stream, "expert_norm", "pre_feedforward_layernorm_2");
    const Routing choice = routing(steering, {.router = linear_at("router.proj", count, width)});
    net_.gain("expert_factors", {in_layer("router.per_expert_scale"), count});
    const MatrixSpec gate_up = stacked("gate_up_proj", 2 * hidden, width);
    const Mlp experts{slice(gate_up, 0, hidden), slice(gate_up, hidden, hidden), stacked("down_proj", width, hidden)};
    return net_.combine(mlp(net_.route(input, choice), experts, "expert_"), choice);
  }

  Value activate(Value gate, Value up) override { return net_.geglu(gate, up); }

  const Extras extras_ = std::any_cast<Extras>(shape_.extra);
  const Constant sliding_rope_ = net_.rope_table("local_rope", extras_.sliding.frequencies);
  const Constant full_rope_ = net_.rope_table("rope", extras_.full.frequencies);
};

}  // namespace

std::vector<Family> gemma4() { return {{"gemma4_text", "Gemma4", read_gemma4, build_decoder<Gemma4>}}; }

}  // namespace hardwire::families
