#include "models/network/config.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>
#include <optional>

#include "models/support/error.h"
#include "models/support/json.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

// Far beyond any published model, and small enough that no product of sizes overflows.
constexpr int kMaxLayers = 1024;
constexpr int kMaxHeads = 1024;
constexpr int kMaxHeadDim = 1024;
constexpr int kMaxWidth = 1 << 17;
constexpr int kMaxFfnWidth = 1 << 20;
constexpr int kMaxVocabulary = 1 << 22;
constexpr int kMaxPositions = 1 << 30;

// What `transformers` assumes for a key that is absent. 0 means that it follows from other keys.
struct Family {
  std::string_view name, model_class;
  int kv_heads, head_dim, max_positions;
  bool llama_ids;  // BOS is 1 and EOS is 2.
};
constexpr Family kFamilies[] = {{"llama", "LlamaForCausalLM", 0, 0, 2048, true},
                                {"mistral", "MistralForCausalLM", 8, 0, 131072, true},
                                {"qwen2", "Qwen2ForCausalLM", 32, 0, 32768, false},
                                {"qwen3", "Qwen3ForCausalLM", 32, 128, 32768, false}};

// Checked reads from a JSON object. A null value counts as none.
class Fields {
 public:
  // `where` goes before a key in an error.
  Fields(const Json& object, std::string where) : object_(object), where_(std::move(where)) {}

  bool mentions(const char* key) const { return object_.contains(key); }
  const Json* find(const char* key) const {
    const auto found = object_.find(key);
    return found == object_.end() || found->is_null() ? nullptr : &*found;
  }

  [[noreturn]] void refuse(const char* key, const std::string& reason, const std::string& hint = {}) const {
    const std::string value = find(key) ? find(key)->dump(-1, ' ', true).substr(0, 80) : "missing";
    throw InputError(fmt::format("{}{} is {}; {}", where_, key, value, reason), hint);
  }

  int integer(const char* key, int low, int high, std::optional<int> fallback = {}) const {
    if (!find(key) && fallback) return *fallback;
    if (!find(key) || !is_integer(*find(key), low, high)) {
      refuse(key, fmt::format("it must be a whole number from {} to {}", low, with_commas(high)));
    }
    return find(key)->get<int>();
  }

  double positive(const char* key, std::optional<double> fallback = {}) const {
    if (!find(key) && fallback) return *fallback;
    if (!find(key) || !find(key)->is_number() || find(key)->get<double>() < 1e-30 || find(key)->get<double>() > 1e30) {
      refuse(key, "it must be a positive number, from 1e-30 to 1e30");
    }
    return find(key)->get<double>();
  }

  bool flag(const char* key) const {
    if (find(key) && !find(key)->is_boolean()) refuse(key, "it must be true or false");
    return find(key) && find(key)->get<bool>();
  }

  std::string text(const char* key, const std::string& fallback = {}) const {
    if (find(key) && !find(key)->is_string()) refuse(key, "it must be a string");
    return find(key) ? find(key)->get<std::string>() : fallback;
  }

  // One id or a list. Ids that the model cannot give, such as the -1 that some exporters write, are dropped.
  std::vector<int> token_ids(const char* key, int vocabulary) const {
    std::vector<int> ids;
    if (!find(key)) return ids;
    for (const Json& id : find(key)->is_array() ? *find(key) : Json::array({*find(key)})) {
      if (!id.is_number_integer()) refuse(key, "it must be a token id, or a list of them");
      if (is_integer(id, 0, vocabulary - 1)) ids.push_back(id.get<int>());
    }
    return ids;
  }

  Fields section(const char* key) const {
    static const Json kEmpty = Json::object();
    if (find(key) && !find(key)->is_object()) refuse(key, "it must be an object");
    return {find(key) ? *find(key) : kEmpty, where_ + key + "."};
  }

  const Json& object() const { return object_; }

 private:
  static bool is_integer(const Json& value, int low, int high) {
    if (!value.is_number()) return false;
    const auto number = value.get<double>();
    return number >= low && number <= high && number == std::floor(number);
  }

  const Json& object_;
  std::string where_;
};

Json parse_object(std::string_view text, const std::string& source) {
  Json json = parse_json(text, source);
  if (!json.is_object()) throw InputError(source + " is not a model's config: it must hold a JSON object");
  return json;
}

const Family& read_family(const Fields& fields) {
  const std::string supported = "use a dense Llama, Mistral, Qwen2 or Qwen3 model in Hugging Face layout";
  const std::string type = fields.text("model_type");
  for (const char* key : {"num_local_experts", "num_experts", "n_routed_experts"}) {
    if (fields.find(key)) fields.refuse("model_type", "mixture-of-experts models are not supported", supported);
  }
  const Family* family = std::ranges::find(kFamilies, type, &Family::name);
  if (family == std::end(kFamilies)) {
    fields.refuse("model_type", "only llama, mistral, qwen2 and qwen3 are supported", supported);
  }
  if (const Json* classes = fields.find("architectures"); classes && classes->is_array() && !classes->empty()) {
    // Early conversions spell it LLaMAForCausalLM.
    if (classes->front() != Json(family->model_class) && classes->front() != "LLaMAForCausalLM") {
      fields.refuse("architectures", fmt::format("only {} is supported", family->model_class), supported);
    }
  }
  if (const std::string act = fields.text("hidden_act", "silu"); act != "silu" && act != "swish") {
    fields.refuse("hidden_act", "only silu is supported");
  }
  if (fields.flag("rope_interleaved")) fields.refuse("rope_interleaved", "interleaved RoPE is not supported");
  if (fields.find("is_causal") && !fields.flag("is_causal")) fields.refuse("is_causal", "attention must be causal");
  return *family;
}

void read_sizes(const Fields& fields, const Family& family, NetworkShape& shape) {
  shape.layers = fields.integer("num_hidden_layers", 1, kMaxLayers);
  shape.width = fields.integer("hidden_size", 1, kMaxWidth);
  shape.ffn_width = fields.integer("intermediate_size", 1, kMaxFfnWidth);
  shape.vocabulary = fields.integer("vocab_size", 1, kMaxVocabulary);
  shape.max_positions = fields.integer("max_position_embeddings", 1, kMaxPositions, family.max_positions);
  shape.heads = fields.integer("num_attention_heads", 1, kMaxHeads);

  const bool family_kv_heads = family.kv_heads != 0 && !fields.mentions("num_key_value_heads");
  shape.kv_heads = fields.integer("num_key_value_heads", 1, kMaxHeads, family_kv_heads ? family.kv_heads : shape.heads);
  if (shape.heads % shape.kv_heads != 0) {
    fields.refuse("num_key_value_heads",
                  fmt::format("{} KV heads do not divide the {} attention heads", shape.kv_heads, shape.heads));
  }
  shape.head_dim =
      fields.integer("head_dim", 2, kMaxHeadDim, family.head_dim != 0 ? family.head_dim : shape.width / shape.heads);
  if (shape.head_dim % 2 != 0 || shape.head_dim < 2 || shape.head_dim > kMaxHeadDim) {
    fields.refuse("head_dim", fmt::format("a head has {} channels, and RoPE needs an even number from 2 to {}",
                                          shape.head_dim, kMaxHeadDim));
  }
}

std::vector<int> read_windows(const Fields& fields, const NetworkShape& shape) {
  const bool qwen = shape.family.starts_with("qwen");
  int window = 0;
  if (qwen ? fields.flag("use_sliding_window") : shape.family == "mistral") {
    const bool off = fields.mentions("use_sliding_window") && !fields.flag("use_sliding_window");
    if (!off) window = fields.integer("sliding_window", 1, kMaxPositions, fields.mentions("sliding_window") ? 0 : 4096);
  }
  if (window >= shape.max_positions) window = 0;  // No context can exceed it.
  std::vector<int> windows(shape.layers, window);

  if (const Json* types = fields.find("layer_types")) {
    const auto known = [](const Json& type) { return type == "full_attention" || type == "sliding_attention"; };
    if (!types->is_array() || std::ssize(*types) != shape.layers || !std::all_of(types->begin(), types->end(), known)) {
      fields.refuse("layer_types", "it must list full_attention or sliding_attention for each layer");
    }
    for (int layer = 0; layer < shape.layers; ++layer) {
      if ((*types)[layer] == "full_attention") windows[layer] = 0;
    }
  } else if (qwen && window != 0) {
    std::fill_n(windows.begin(), std::min(shape.layers, fields.integer("max_window_layers", 0, kMaxLayers, 28)), 0);
  }
  return windows;
}

// Llama 3 slows the long waves by `factor`, keeps the short ones, and blends those between.
void scale_like_llama3(const Fields& rope, int max_positions, std::vector<double>& frequencies) {
  const double factor = rope.positive("factor");
  const double low = rope.positive("low_freq_factor");
  const double high = rope.positive("high_freq_factor");
  if (high <= low) rope.refuse("high_freq_factor", "it must be above low_freq_factor");
  const double trained_positions = rope.positive("original_max_position_embeddings", max_positions);
  for (double& frequency : frequencies) {
    const double turns = trained_positions * frequency / (2 * std::numbers::pi);
    frequency = std::lerp(frequency / factor, frequency, std::clamp((turns - low) / (high - low), 0.0, 1.0));
  }
}

std::vector<double> read_rope(const Fields& fields, const NetworkShape& shape) {
  const bool old_spelling = !fields.section("rope_scaling").object().empty();
  const char* key = old_spelling ? "rope_scaling" : "rope_parameters";
  const Fields rope = fields.section(key);
  for (const Json& value : rope.object()) {
    if (value.is_object()) fields.refuse(key, "a RoPE for each type of layer is not supported");
  }
  for (const Fields* place : {&fields, &rope}) {
    if (place->positive("partial_rotary_factor", 1) != 1) place->refuse("partial_rotary_factor", "only 1 is supported");
  }
  const double outer_theta = fields.positive("rope_theta", 10000);
  const double theta =
      rope.positive("rope_theta", fields.section("rope_parameters").positive("rope_theta", outer_theta));
  std::vector<double> frequencies(shape.head_dim / 2);
  for (int pair = 0; pair < shape.head_dim / 2; ++pair)
    frequencies[pair] = std::pow(theta, -2.0 * pair / shape.head_dim);

  const char* type_key = rope.find("rope_type") || !rope.find("type") ? "rope_type" : "type";
  const std::string type = rope.text(type_key, rope.find("factor") ? "" : "default");
  if (type == "linear") {
    for (double& frequency : frequencies) frequency /= rope.positive("factor");
  } else if (type == "llama3") {
    scale_like_llama3(rope, shape.max_positions, frequencies);
  } else if (type != "default") {
    rope.refuse(type_key, "only default, linear and llama3 RoPE are supported",
                "remove the scaling to use the model at the context length that it was trained on");
  }
  return frequencies;
}

void merge_stop_ids(NetworkShape& shape, const Fields& fields) {
  for (const int id : fields.token_ids("eos_token_id", shape.vocabulary)) {
    const auto place = std::ranges::lower_bound(shape.stop_ids, id);
    if (place == shape.stop_ids.end() || *place != id) shape.stop_ids.insert(place, id);
  }
}

}  // namespace

Config parse_config(std::string_view text, const std::string& source) {
  Json json = parse_object(text, source);
  const Fields fields(json, source + ": ");
  const Family& family = read_family(fields);
  if (family.llama_ids) {
    json.emplace("bos_token_id", 1);
    json.emplace("eos_token_id", 2);
  }

  Config config;
  NetworkShape& shape = config.shape;
  shape.family = family.name;
  read_sizes(fields, family, shape);
  shape.norm_epsilon = fields.positive("rms_norm_eps", 1e-6);
  shape.tied_head = fields.flag("tie_word_embeddings");
  shape.o_bias = (family.name == "llama" || family.name == "qwen3") && fields.flag("attention_bias");
  shape.qkv_bias = shape.o_bias || family.name == "qwen2";
  shape.ffn_bias = family.name == "llama" && fields.flag("mlp_bias");
  shape.head_norms = family.name == "qwen3";
  shape.windows = read_windows(fields, shape);
  shape.rope_frequencies = read_rope(fields, shape);
  if (const auto ids = fields.token_ids("bos_token_id", shape.vocabulary); !ids.empty()) shape.bos_id = ids.front();
  merge_stop_ids(shape, fields);

  for (const char* key : {"quantization", "compression_config", "quantization_config"}) {
    if (fields.find(key)) config.quantization = fields.section(key).text("quant_method", "an unnamed method");
  }
  if (const Json* line = fields.find("description"); line && line->is_string()) config.description = *line;
  return config;
}

void add_stop_ids(NetworkShape& shape, std::string_view text, const std::string& source) {
  const Json json = parse_object(text, source);
  merge_stop_ids(shape, Fields(json, source + ": "));
}

}  // namespace hardwire
