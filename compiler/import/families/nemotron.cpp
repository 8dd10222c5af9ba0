// Nemotron-H and Nemotron 3, which can only be timed. Each layer is one of Mamba-2, attention without RoPE, an MLP and
// a mixture of experts. MLPs have no gate, and experts may work in a latent that is narrower than the stream.
#include <any>
#include <cmath>
#include <iterator>
#include <string>
#include <vector>

#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/isa/format.h"
#include "models/isa/rules.h"
#include "models/network/config.h"

namespace hardwire::families {
namespace {

// The letters of hybrid_override_pattern.
constexpr char kMamba = 'M', kAttention = '*', kMlp = '-', kMixture = 'E';

struct Mamba {
  int heads = 0, head_dim = 0, groups = 0, state_size = 0, taps = 0;
  bool has_bias = false, has_tap_bias = false;
};

struct Extras {
  std::string pattern;
  Mamba mamba;
  int expert_latent = 0;  // 0 if the experts take the stream itself.
};

// As in `transformers`, a list of names wins over a string of letters, and num_hidden_layers has no effect.
std::string read_pattern(const Fields& config) {
  const char* key = config.find("layer_types") ? "layer_types" : "layers_block_type";
  std::string pattern;
  if (const Json* list = config.find(key)) {
    for (const std::string& name :
         read_layer_names(config, key, static_cast<int>(list->size()),
                          {"linear_attention", "mamba", "full_attention", "attention", "mlp", "moe"})) {
      const bool attends = name == "full_attention" || name == "attention";
      pattern += name == "moe" ? kMixture : name == "mlp" ? kMlp : attends ? kAttention : kMamba;
    }
  } else {
    key = "hybrid_override_pattern";
    pattern = config.text(key, "ME*-");
    if (pattern.find_first_not_of({kMamba, kAttention, kMlp, kMixture}) != std::string::npos)
      config.refuse(key, "each layer must be M, *, - or E");
  }
  if (std::ssize(pattern) > kMaxLayers || pattern.find_first_of({kMamba, kAttention}) == std::string::npos)
    config.refuse(key,
                  fmt::format("it may have {} layers, and needs one of Mamba-2 or attention", with_commas(kMaxLayers)));
  return pattern;
}

// An older name of a key wins.
Mamba read_mamba(const Fields& config) {
  if (const std::string activation = config.text("mamba_hidden_act", "silu");
      activation != "silu" && activation != "swish")
    config.refuse("mamba_hidden_act", "only silu is supported");
  const char* groups_key = config.find("mamba_n_groups") ? "mamba_n_groups" : "n_groups";
  const Mamba mamba{
      .heads = config.integer("mamba_num_heads", 1, kMaxHeads, 128),
      .head_dim = config.integer("mamba_head_dim", 1, kMaxHeadDim, 64),
      .groups = config.integer(groups_key, 1, kMaxHeads, 8),
      .state_size = config.integer("ssm_state_size", 2, kMaxHeadDim, 128),
      .taps = config.integer(config.find("mamba_d_conv") ? "mamba_d_conv" : "conv_kernel", 2, kMaxTaps, 4),
      .has_bias = config.flag("use_bias"),
      .has_tap_bias = config.flag("mamba_conv_bias", config.flag("use_conv_bias", true))};
  if (mamba.heads % mamba.groups != 0)
    config.refuse(groups_key,
                  fmt::format("{} groups do not divide the {} heads of Mamba-2", mamba.groups, mamba.heads));
  if (mamba.heads * mamba.head_dim > kMaxVectorWidth / mamba.state_size)
    config.refuse("ssm_state_size", fmt::format("a layer's state may hold {} values", with_commas(kMaxVectorWidth)));
  return mamba;
}

// As in `transformers`, the head is never tied, and attention has neither a bias nor a window.
NetworkShape read_nemotron(const Fields& config) {
  const Extras extras{read_pattern(config), read_mamba(config),
                      config.integer("moe_latent_size", 1, kMaxHiddenSize, 0)};
  const auto layers = static_cast<int>(extras.pattern.size());
  NetworkShape shape = read_decoder(config, {.kv_heads = 8,
                                             .head_dim = 128,
                                             .max_positions = 4096,
                                             .bos_id = 1,
                                             .eos_id = 2,
                                             .heads = 32,
                                             .vocabulary = 131072,
                                             .ffn_width = 21504,
                                             .layers = layers,
                                             .width = 4096,
                                             .activation_key = "mlp_hidden_act",
                                             .activation = "relu2"});
  if (config.is_set("sliding_window")) config.refuse("sliding_window", "nemotron_h has no window");
  shape.timed_only = "Mamba-2 layers and squared ReLUs";
  shape.layers = layers;
  shape.windows.resize(layers);
  shape.tied_head = false;
  shape.norm_epsilon = config.positive("layer_norm_epsilon", 1e-5);
  shape.ffn_bias = config.flag("mlp_bias");

  Experts& experts = shape.experts;
  experts = read_experts(config, layers, "moe_intermediate_size", 0, {.count = 8, .active = 2, .width = 7688});
  experts.shared_width = config.integer("moe_shared_expert_intermediate_size", 1, kMaxFfnWidth, 7688);
  experts.scale = config.positive("routed_scaling_factor", 1);
  for (int layer = 0; layer < layers; ++layer) experts.in_layer[layer] = extras.pattern[layer] == kMixture;
  read_sigmoid_router(config, 1, 1, experts);
  shape.extra = extras;
  return shape;
}

class Nemotron : public Decoder {
  using Decoder::Decoder;

  Value layer(Value stream) override {
    const Value normed = net_.norm(stream, gain_at("norm", "norm", shape_.width));
    switch (extras_.pattern[net_.layer()]) {
      case kMamba: return net_.add(stream, mamba(normed));
      case kAttention: return net_.add(stream, attention(normed));
      case kMixture: return net_.add(stream, mixture_of(normed));
      default: return net_.add(stream, relu_mlp(normed, mlp_at("mixer", shape_.ffn_width), ""));
    }
  }

  Value project(Value input, const std::string& name, const std::string& module, int rows, bool has_bias = false) {
    return net_.linear(input, name, linear_at("mixer." + module, rows, input.width, has_bias));
  }

  Value attention(Value normed) override {
    const Value query = project(normed, "q", "q_proj", shape_.heads * shape_.head_dim);
    const Value key = project(normed, "k", "k_proj", shape_.kv_heads * shape_.head_dim);
    const Value value = project(normed, "v", "v_proj", key.width);
    const Value attended = net_.attention(query, key, value, {shape_.head_dim, 1 / std::sqrt(shape_.head_dim)});
    return project(attended, "o", "o_proj", shape_.width);
  }

  // Counts as parameters, and no step reads it.
  void absorb(const std::string& name, const std::string& tensor, int width, int first = 0) {
    net_.gain(name, {.tensor = in_layer("mixer." + tensor), .width = width, .first_column = first});
  }

  // C, B and x are the query, the key and the value.
  Value mamba(Value normed) {
    const Mamba& sizes = extras_.mamba;
    const int values = sizes.heads * sizes.head_dim, keys = sizes.groups * sizes.state_size;
    const int channels = values + 2 * keys;
    const MatrixSpec in_proj = linear_at("mixer.in_proj", 0, shape_.width, sizes.has_bias);
    MatrixSpec steps = slice(in_proj, values + channels, sizes.heads);
    steps.bias = in_layer("mixer.dt_bias");
    steps.own_bias = true;
    if (sizes.has_bias) absorb("step_bias", "in_proj.bias", sizes.heads, steps.first_row);
    const Value gate = net_.linear(normed, "attention_gate", slice(in_proj, 0, values));
    Value value = net_.linear(normed, "v", slice(in_proj, values, values));
    Value key = net_.linear(normed, "k", slice(in_proj, 2 * values, keys));
    Value query = net_.linear(normed, "q", slice(in_proj, 2 * values + keys, keys));
    const Value step = net_.linear(normed, "step", steps);

    const auto convolve = [&](Value input, const char* name, int first) {
      return net_.convolve(input, net_.gain(name, {.tensor = in_layer("mixer.conv1d.weight"),
                                                   .width = input.width * sizes.taps,
                                                   .first_column = first * sizes.taps,
                                                   .extents = {channels, 1, sizes.taps}}));
    };
    value = convolve(value, "v_taps", 0);
    key = convolve(key, "k_taps", values);
    query = convolve(query, "q_taps", values + keys);
    const Constant rates =
        net_.gain("rates", {.tensor = in_layer("mixer.A_log"), .width = sizes.heads, .transform = Transform::kExp});
    const Value read = net_.state_space({query, key, value, step, rates, sizes.state_size});

    // The taps' bias and D times x are what the sums of those two steps start from. Each group has a norm of its own,
    // and the gain folds into the matrix after it.
    if (sizes.has_tap_bias) absorb("tap_bias", "conv1d.bias", channels);
    absorb("skip", "D", sizes.heads);
    absorb("group_gain", "norm.weight", values);
    const Constant ones = net_.gain("group_norm", {.width = values / sizes.groups, .epsilon = shape_.norm_epsilon});
    return project(net_.head_norm(net_.swiglu(gate, read), ones), "o", "out_proj", shape_.width, sizes.has_bias);
  }

  Value relu_mlp(Value input, const Mlp& matrices, const std::string& prefix) {
    return net_.linear(net_.squared_relu(net_.linear(input, prefix + "up", matrices.up)), prefix + "down",
                       matrices.down);
  }

  // The router and the shared expert read the stream, even if the routed experts read a latent.
  Value mixture_of(Value normed) {
    const Experts& experts = shape_.experts;
    const int latent = extras_.expert_latent;
    const Routing choice = routing(normed, {.router = linear_at("mixer.gate", experts.count, shape_.width),
                                            .bias = in_layer("mixer.gate.e_score_correction_bias")});
    const Value input = latent > 0 ? project(normed, "latent_in", "fc1_latent_proj", latent, shape_.ffn_bias) : normed;
    const Value shared = relu_mlp(normed, mlp_at("mixer.shared_experts", experts.shared_width), "shared_");
    const Mlp routed{.up = for_each_expert(linear_at("mixer.experts.{}.up_proj", experts.width, input.width)),
                     .down = for_each_expert(linear_at("mixer.experts.{}.down_proj", input.width, experts.width))};
    const Value outputs = net_.scale(relu_mlp(net_.route(input, choice), routed, "expert_"), experts.scale);
    if (latent == 0) return net_.combine(outputs, choice, shared);
    return net_.add(
        shared, project(net_.combine(outputs, choice), "latent_out", "fc2_latent_proj", shape_.width, shape_.ffn_bias));
  }

  const Extras extras_ = std::any_cast<Extras>(shape_.extra);
};

}  // namespace

std::vector<Family> nemotron() { return {{"nemotron_h", "NemotronH", read_nemotron, build_decoder<Nemotron>}}; }

}  // namespace hardwire::families
