// DeepSeek V2, V3 and R1, and Kimi K2: multi-head latent attention, and routed and shared experts after the first dense
// layers. DeepSeek V3.2 and GLM-5 add sparse attention, which can only be timed.
#include <algorithm>
#include <any>
#include <cmath>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "compiler/import/decoder.h"
#include "compiler/import/family.h"
#include "models/isa/format.h"
#include "models/network/config.h"
#include "models/network/rope_config.h"
#include "models/network/window_config.h"

namespace hardwire::families {
namespace {

// It scores every cached position, and attention reads the best `top_positions`.
struct Indexer {
  int heads = 0, head_dim = 0, top_positions = 0;
  std::vector<bool> in_layer;  // A layer without one takes the choice of the last that has one.
};

struct Extras {
  double softmax_factor = 1;
  Indexer indexer;
};

// Without `usual`, the config must give the sizes.
NetworkShape read_latent(const Fields& config, const ConfigDefaults& defaults,
                         const Latent& usual = {.query_rank = 1536}) {
  const auto size = [&](const char* key, int low, int high, int fallback) {
    return config.integer(key, low, high, usual.kv_rank > 0 ? std::optional(fallback) : std::nullopt);
  };
  NetworkShape shape = read_decoder(config, defaults);
  if (shape.kv_heads != shape.heads) {
    config.refuse("num_key_value_heads", "in latent attention it must equal num_attention_heads");
  }
  shape.qkv_bias = shape.o_bias = config.flag("attention_bias");
  shape.kv_heads = 1;
  shape.head_dim = size("qk_rope_head_dim", 2, kMaxHeadDim, defaults.head_dim);
  if (shape.head_dim % 2 != 0) config.refuse("qk_rope_head_dim", "RoPE needs an even number");
  shape.latent = {.kv_rank = size("kv_lora_rank", 1, kMaxHiddenSize, usual.kv_rank),
                  .query_rank = config.integer("q_lora_rank", 1, kMaxHiddenSize,
                                               config.mentions("q_lora_rank") ? 0 : usual.query_rank),
                  .key_dim = size("qk_nope_head_dim", 1, kMaxHeadDim, usual.key_dim),
                  .value_dim = size("v_head_dim", 1, kMaxHeadDim, usual.value_dim)};
  read_rope(config, {}, shape);
  shape.extra = Extras{read_softmax_factor(config)};
  leave_out_prediction_layers(config, shape);
  return shape;
}

// As in `transformers`, V2's weights are never normalised.
NetworkShape read_v2(const Fields& config) {
  NetworkShape shape = read_latent(config, {.head_dim = 64, .max_positions = 2048, .bos_id = 1, .eos_id = 2});
  read_no_window(config, shape);
  shape.rope_interleaved = true;
  shape.ffn_bias = config.flag("mlp_bias");
  shape.experts = read_deepseek_experts(config, shape.layers, {.shared_experts = 2});
  if (config.text("scoring_func", "softmax") != "softmax") config.refuse("scoring_func", "only softmax is supported");
  if (const std::string method = config.text("topk_method", "greedy"); method == "group_limited_greedy") {
    read_expert_groups(config, 1, 1, shape.experts);
  } else if (method != "greedy") {
    config.refuse("topk_method", "only greedy and group_limited_greedy are supported");
  }
  return shape;
}

NetworkShape read_v3(const Fields& config) {
  NetworkShape shape = read_latent(config, {.head_dim = 64, .max_positions = 4096, .bos_id = 0, .eos_id = 1});
  read_no_window(config, shape);
  shape.rope_interleaved = config.flag("rope_interleave", !config.mentions("rope_interleave"));
  shape.experts = read_deepseek_experts(config, shape.layers, {.dense_layers = 3, .shared_experts = 1, .scale = 2.5});
  read_sigmoid_router(config, 8, 4, shape.experts);
  return shape;
}

NetworkShape read_sparse(const Fields& config, const ConfigDefaults& defaults, const Latent& usual, int index_heads) {
  NetworkShape shape = read_latent(config, defaults, usual);
  shape.timed_only = "sparse attention";
  shape.rope_interleaved = true;
  shape.windows.resize(shape.layers);
  if (config.is_set("sliding_window")) config.refuse("sliding_window", "sparse attention has no window");
  if (shape.latent.query_rank == 0) config.refuse("q_lora_rank", "the indexer needs the query's latent");
  read_layer_names(config, "layer_types", shape.layers, {"indexed_attention", "deepseek_sparse_attention"});

  shape.experts = read_deepseek_experts(
      config, shape.layers,
      {.dense_layers = 3, .shared_experts = 1, .scale = 2.5, .experts = {.count = 256, .active = 8, .width = 2048}});
  const auto mlps = read_layer_names(config, "mlp_layer_types", shape.layers, {"dense", "sparse"});
  for (int layer = 0; layer < std::ssize(mlps); ++layer) shape.experts.in_layer[layer] = mlps[layer] == "sparse";

  const Indexer indexer{.heads = config.integer("index_n_heads", 1, kMaxHeads, index_heads),
                        .head_dim = config.integer("index_head_dim", 2, kMaxHeadDim, 128),
                        .top_positions = config.integer("index_topk", 1, kMaxPositions, 2048),
                        .in_layer = std::vector(shape.layers, true)};
  if (indexer.head_dim < shape.head_dim || indexer.head_dim % 2 != 0)
    config.refuse("index_head_dim", fmt::format("it must be even, and hold the {} rotated channels", shape.head_dim));
  std::any_cast<Extras&>(shape.extra).indexer = indexer;
  return shape;
}

NetworkShape read_v32(const Fields& config) {
  NetworkShape shape =
      read_sparse(config,
                  {.head_dim = 64,
                   .max_positions = 163840,
                   .bos_id = 0,
                   .eos_id = 1,
                   .heads = 128,
                   .vocabulary = 129280,
                   .ffn_width = 18432,
                   .layers = 61,
                   .width = 7168},
                  {.kv_rank = 512, .query_rank = 1536, .key_dim = 128, .value_dim = 128}, /*index_heads=*/64);
  read_sigmoid_router(config, 8, 4, shape.experts);
  return shape;
}

// A list of names, a string of their initials, or a period.
std::vector<bool> read_indexer_layers(const Fields& config, int layers) {
  const char* key = config.find("indexer_types") ? "indexer_types" : "index_topk_pattern";
  std::string pattern;
  if (const Json* given = config.find(key); given == nullptr) {
    const int period = std::max(config.integer("index_topk_freq", 0, kMaxLayers, 1), 1);
    key = "index_skip_topk_offset";
    const int offset = config.integer(key, 0, kMaxLayers, 2);
    for (int layer = 0; layer < layers; ++layer) pattern += std::max(layer - offset + 1, 0) % period == 0 ? 'F' : 'S';
  } else if (given->is_string()) {
    pattern = given->get<std::string>();
  } else {
    for (const std::string& name : read_layer_names(config, key, layers, {"full", "shared"}))
      pattern += name == "full" ? 'F' : 'S';
  }
  if (std::ssize(pattern) != layers || pattern.find_first_not_of("FS") != std::string::npos)
    config.refuse(key, "it must have F or S for each layer");
  if (pattern[0] != 'F') config.refuse(key, "the first layer needs an indexer of its own");
  std::vector<bool> in_layer(layers);
  for (int layer = 0; layer < layers; ++layer) in_layer[layer] = pattern[layer] == 'F';
  return in_layer;
}

NetworkShape read_glm_dsa(const Fields& config) {
  NetworkShape shape =
      read_sparse(config,
                  {.head_dim = 64,
                   .max_positions = 202752,
                   .bos_id = 0,
                   .eos_id = 1,
                   .norm_epsilon = 1e-5,
                   .heads = 64,
                   .vocabulary = 154880,
                   .ffn_width = 12288,
                   .layers = 78,
                   .width = 6144},
                  {.kv_rank = 512, .query_rank = 2048, .key_dim = 192, .value_dim = 256}, /*index_heads=*/32);
  read_sigmoid_router(config, 1, 1, shape.experts);
  std::any_cast<Extras&>(shape.extra).indexer.in_layer = read_indexer_layers(config, shape.layers);
  return shape;
}

class Deepseek : public Decoder {
  using Decoder::Decoder;

  struct Index {
    Value query, key, weights;
  };

  // kv_b_proj would expand each cached latent. Its two halves act on the query and on the result instead, a head at a
  // time, so that attention works on the latents themselves.
  Value attention(Value normed) override {
    const auto [kv_rank, query_rank, key_dim, value_dim] = shape_.latent;
    const int heads = shape_.heads, rope_dim = shape_.head_dim, query_dim = key_dim + rope_dim;
    const MatrixSpec down = linear_at("self_attn.kv_a_proj_with_mqa", kv_rank, shape_.width, shape_.qkv_bias);

    Value source = normed;
    if (query_rank > 0)
      source =
          net_.linear(normed, "q_down", linear_at("self_attn.q_a_proj", query_rank, shape_.width, shape_.qkv_bias));
    Value latent = net_.linear(normed, "latent", down);
    Value rotated_key = net_.linear(normed, "k_rope", slice(down, kv_rank, rope_dim, in_rope_order({})));
    const bool has_indexer = indexer_.heads > 0 && indexer_.in_layer[net_.layer()];
    Index index;
    if (has_indexer) {
      index.key = index_linear(normed, "index_k", "wk", indexer_.head_dim);
      index.weights = index_linear(normed, "index_weights", "weights_proj", indexer_.heads);
    }
    if (query_rank > 0) source = net_.norm(source, inner_gain("q_norm", "q_a_layernorm", query_rank));
    const MatrixSpec up = linear_at(query_rank > 0 ? "self_attn.q_b_proj" : "self_attn.q_proj", 0, source.width);
    Value query = net_.linear(source, "q", slice(up, 0, heads * key_dim, runs_of(key_dim, query_dim)));
    Value rotated_query = net_.linear(
        source, "q_rope", slice(up, key_dim, heads * rope_dim, in_rope_order(runs_of(rope_dim, query_dim))));
    if (has_indexer) index.query = index_linear(source, "index_q", "wq_b", indexer_.heads * indexer_.head_dim);
    latent = net_.head_norm(latent, inner_gain("latent_norm", "kv_a_layernorm", kv_rank));
    if (has_indexer) index.key = normalize_index_key(index.key);
    rotated_key = net_.rope(rotated_key, rope_table());
    rotated_query = net_.rope(net_.scale(rotated_query, score_factor()), rope_table());
    const Value selection = has_indexer ? select(index) : Value();

    MatrixSpec keys = for_each_head(kv_rank, key_dim);
    keys.transposed = true;
    query = net_.linear(query, "k_up", keys);
    const double scale = extras_.softmax_factor / std::sqrt(query_dim);
    const Value mean =
        net_.latent_attention(query, rotated_query, latent, rotated_key, {scale, selection, indexer_.top_positions});
    return project_out(net_.linear(mean, "v_up", slice(for_each_head(value_dim, kv_rank), key_dim, value_dim)));
  }

  Value index_linear(Value input, const std::string& name, const std::string& module, int rows) {
    return net_.linear(input, name, linear_at("self_attn.indexer." + module, rows, input.width));
  }

  // A layer norm. Taking away the mean folds into the matrix before it, and adding the bias needs no pass of its own.
  Value normalize_index_key(Value key) {
    net_.gain("index_k_bias", {in_layer("self_attn.indexer.k_norm.bias"), key.width});
    return net_.head_norm(key, inner_gain("index_k_norm", "indexer.k_norm", key.width));
  }

  Value select(const Index& index) {
    if (index_rope_.id < 0) {
      std::vector<double> frequencies = shape_.rope_frequencies;
      frequencies.resize(indexer_.head_dim / 2);
      index_rope_ = net_.rope_table("index_rope", frequencies);
    }
    const Value key = net_.rope(index.key, index_rope_);
    return net_.select_positions(net_.rope(index.query, index_rope_), key, index.weights);
  }

  // These norms do not follow rms_norm_eps.
  Constant inner_gain(const std::string& name, const std::string& module, int width) {
    GainSpec gain = norm_at("self_attn." + module, width);
    gain.epsilon = 1e-6;
    return net_.gain(name, gain);
  }

  MatrixSpec for_each_head(int rows, int columns) const {
    MatrixSpec spec = linear_at("self_attn.kv_b_proj", rows, columns);
    spec.copies = spec.active = shape_.heads;
    return spec;
  }

  const Extras extras_ = std::any_cast<Extras>(shape_.extra);
  const Indexer& indexer_ = extras_.indexer;
  Constant index_rope_;
};

}  // namespace

std::vector<Family> deepseek() {
  return {{"deepseek_v2", "DeepseekV2", read_v2, build_decoder<Deepseek>},
          {"deepseek_v3", "DeepseekV3", read_v3, build_decoder<Deepseek>},
          {"deepseek_v32", "DeepseekV32", read_v32, build_decoder<Deepseek>},
          {"glm_moe_dsa", "GlmMoeDsa", read_glm_dsa, build_decoder<Deepseek>}};
}

}  // namespace hardwire::families
