#include "compiler/import/seeded.h"

#include <fmt/core.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <memory>
#include <nlohmann/json.hpp>
#include <span>
#include <utility>
#include <vector>

#include "models/checkpoint/tensor_source.h"
#include "models/checkpoint/weight_files.h"
#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/json.h"
#include "models/support/progress.h"
#include "models/support/random.h"
#include "models/support/safetensors.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr float kLogitSpread = 2.5;  // Standard deviation. Embeddings and layer outputs are near 1.
constexpr float kQueryKeySpread = 1.3;

// Massive activations arise as they do in trained models. Channel 0 of the embedding is a flag, much stronger for BOS.
// Neuron 0 of the first FFN squares it, and a few very large weights carry that into the residual stream.
constexpr float kFlag = 2, kBosFlag = 16, kSuperWeight = 80;
constexpr float kMassiveValue = 230;  // What those give on an ordinary token.

// Standard normal values, four from each random word, since Random::normal would take minutes for billions.
void fill_normal(Random& random, float mean, float spread, std::span<float> values) {
  static const std::vector<float> kTable = [] {
    Random source(0);
    std::vector<float> table(1 << 16);
    for (size_t i = 0; i < table.size(); ++i) {
      table[i] = i % 2 == 0 ? static_cast<float>(source.normal()) : -table[i - 1];
    }
    return table;
  }();
  uint64_t bits = 0;
  for (size_t i = 0; i < values.size(); ++i, bits >>= 16) {
    if (i % 4 == 0) bits = random.next();
    values[i] = mean + spread * kTable[bits & 0xffff];
  }
}

// Draws the rows of one tensor, in order.
class RowSource {
 public:
  RowSource(const NetworkShape& shape, const TensorShape& tensor, bool massive, Random& random)
      : shape_(shape), tensor_(tensor), random_(random) {
    const bool query_or_key = is("q_proj.weight") || is("k_proj.weight") || is("q_norm.weight") || is("k_norm.weight");
    const float size = query_or_key ? kQueryKeySpread : is("lm_head.weight") ? kLogitSpread : 1;
    switch (tensor.kind) {
      case TensorShape::Kind::kMatrix: spread_ = is("embed_tokens.weight") ? 1 : size / root(tensor.columns); break;
      case TensorShape::Kind::kBias: spread_ = 0.3F; break;
      case TensorShape::Kind::kGain:
        mean_ = is_tied_final_gain() ? kLogitSpread / root(shape.width) : size;
        spread_ = 0.15F * mean_;
    }
    if (massive) massive_channels_ = {shape.width / 5, shape.width / 2 + 1, shape.width - 3};
  }

  void draw(int row, std::span<float> values) {
    fill_normal(random_, mean_, spread_, values);
    // Mixed signs keep a tied head from simply repeating its input token.
    if (is_tied_final_gain()) {
      for (float& value : values) value = random_.next() % 2 == 0 ? value : -value;
    }
    if (shape_.gain_plus_one && tensor_.kind == TensorShape::Kind::kGain && !is("linear_attn.norm.weight")) {
      for (float& value : values) value -= 1;
    }
    if (!massive_channels_.empty()) make_massive(row, values);
  }

 private:
  static float root(int value) { return std::sqrt(static_cast<float>(value)); }
  bool is(std::string_view ending) const { return tensor_.name.ends_with(ending); }
  bool is_tied_final_gain() const { return shape_.tied_head && is("model.norm.weight"); }

  void make_massive(int row, std::span<float> values) const {
    const bool first_layer = tensor_.name.starts_with("model.layers.0.");
    if (is("embed_tokens.weight")) {
      // Rows of one length give every ordinary token about the same massive value.
      Eigen::Map<Eigen::VectorXf> rest(&values[1], shape_.width - 1);
      rest *= root(shape_.width - 1) / rest.norm();
      values[0] = row == shape_.bos_id ? kBosFlag : kFlag;
    } else if (!first_layer && (is("o_proj.weight") || is("down_proj.weight"))) {
      // The massive channels pin the norm, so it cannot stop the others from growing. The layers share one's growth.
      for (float& value : values) value /= static_cast<float>(shape_.layers - 1);
    } else if (!first_layer) {
      if (!is("layernorm.weight") && !is("model.norm.weight")) return;
      // The massive channels dominate the norm, so the gain lifts the others back to where they were.
      const float lift = kMassiveValue * root(std::ssize(massive_channels_)) / root(shape_.width);
      for (float& value : values) value *= lift;
      for (const int channel : massive_channels_) values[channel] /= kMassiveValue;
      values[0] /= kBosFlag;
    } else if (is("down_proj.weight")) {
      values[0] = std::ranges::count(massive_channels_, row) > 0 ? kSuperWeight : 0;
    } else if (is("post_attention_layernorm.weight")) {
      values[0] = 1;
    } else if (is("o_proj.weight")) {
      // Attention leaves the flag alone, and adds little to the norm that divides it.
      for (float& value : values) value *= row == 0 ? 0 : 0.3F;
    } else if (row == 0 && (is("gate_proj.weight") || is("up_proj.weight"))) {
      std::ranges::fill(values, 0);
      values[0] = 1;
    }
  }

  const NetworkShape& shape_;
  const TensorShape& tensor_;
  Random& random_;
  float mean_ = 0, spread_ = 0;
  std::vector<int> massive_channels_;
};

// Draws a tensor a few rows at a time, and gives `take` each run of rows in the type Stored.
template <typename Stored, typename Take>
void draw_as(RowSource& source, const TensorShape& tensor, const Take& take) {
  const int rows_at_once = std::max(1, (1 << 18) / tensor.columns);
  std::vector<float> values(tensor.columns);
  std::vector<Stored> stored;
  for (int first = 0; first < tensor.rows; first += rows_at_once) {
    const int rows = std::min(rows_at_once, tensor.rows - first);
    stored.resize(values.size() * rows);
    for (int row = 0; row < rows; ++row) {
      source.draw(first + row, values);
      std::ranges::transform(values, &stored[values.size() * row], [](float value) { return Stored(value); });
    }
    take(std::span<const Stored>(stored));
  }
}

template <typename Take>
void draw_tensor(const NetworkShape& shape, const TensorShape& tensor, const SeededOptions& options, Random& random,
                 const Take& take) {
  RowSource source(shape, tensor, options.massive_activations, random);
  if (options.dtype == "F16") return draw_as<Eigen::half>(source, tensor, take);
  if (options.dtype == "BF16") return draw_as<Eigen::bfloat16>(source, tensor, take);
  draw_as<float>(source, tensor, take);
}

Model parse_for_seeding(const std::string& config, const SeededOptions& options) {
  Model model = parse_config(config, "the config");
  require_values(model.shape, "the config");
  if (options.dtype != "F32" && options.dtype != "F16" && options.dtype != "BF16") {
    throw InputError("the dtype " + options.dtype + " is not F32, F16 or BF16");
  }
  if (options.massive_activations && model.shape.width < 16) {
    throw InputError(fmt::format("hidden_size is {}, and massive activations need at least 16", model.shape.width));
  }
  return model;
}

TensorInfo declare(const TensorShape& tensor, const std::string& dtype) {
  return {tensor.name, dtype, tensor.extents()};
}

std::vector<std::vector<TensorShape>> cut_into_shards(const Model& model, const SeededOptions& options) {
  std::vector<std::vector<TensorShape>> shards;
  int64_t filled = 0;
  for (const TensorShape& tensor : model.tensors) {
    const int64_t size = declare(tensor, options.dtype).size_bytes();
    if (shards.empty() || filled + size > options.shard_bytes) {
      shards.emplace_back();
      filled = 0;
    }
    shards.back().push_back(tensor);
    filled += size;
  }
  return shards;
}

}  // namespace

std::string tiny_config(const std::string& family, const std::string& changes) {
  Json config = Json::parse(R"({"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 64,
      "intermediate_size": 160, "num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 256,
      "max_position_embeddings": 4096, "rms_norm_eps": 1e-5, "bos_token_id": 1, "eos_token_id": 2})");
  const Json families = Json::parse(R"({
      "llama": {},
      "llama3": {"tie_word_embeddings": true, "rope_theta": 500000, "rope_scaling": {"rope_type": "llama3",
          "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}},
      "mistral": {"model_type": "mistral", "sliding_window": 8},
      "qwen2": {"model_type": "qwen2", "rope_theta": 1000000},
      "qwen3": {"model_type": "qwen3", "rope_theta": 1000000, "head_dim": 32}})");
  config.update(families.at(family));
  config.update(parse_json(changes, "the changes to a tiny config"));
  return to_text(config);
}

Model seeded_model(const std::string& config, const SeededOptions& options) {
  Model model = parse_for_seeding(config, options);
  const auto source = std::make_shared<MemorySource>();
  Random random(options.seed);
  for (const TensorShape& tensor : model.tensors) {
    std::vector<float> values;
    draw_tensor(model.shape, tensor, options, random, [&](auto rows) {
      for (const auto value : rows) values.push_back(static_cast<float>(value));
    });
    source->set(tensor.name, tensor.extents(), std::move(values));
  }
  model.name = "seeded";
  model.has_weights = true;
  model.source = source;
  return model;
}

Model write_seeded_checkpoint(const fs::path& folder, const std::string& config, const SeededOptions& options) {
  const Model model = parse_for_seeding(config, options);
  fs::create_directories(folder);
  for (const char* stale : {kWeightsFile, kIndexFile}) fs::remove(folder / stale);
  const auto shards = cut_into_shards(model, options);
  Random random(options.seed);
  Progress progress("writing seeded weights", count_elements(model.tensors));
  Json index = {{"metadata", Json::object()}};
  for (size_t i = 0; i < shards.size(); ++i) {
    const std::string name =
        shards.size() == 1 ? kWeightsFile : fmt::format("model-{:05}-of-{:05}.safetensors", i + 1, shards.size());
    std::vector<TensorInfo> declared;
    for (const TensorShape& tensor : shards[i]) {
      declared.push_back(declare(tensor, options.dtype));
      index["weight_map"][tensor.name] = name;
    }
    SafetensorsWriter writer(folder / name, declared, {{"format", "pt"}}, /*alignment=*/1);
    for (const TensorShape& tensor : shards[i]) {
      draw_tensor(model.shape, tensor, options, random, [&](auto rows) {
        writer.write(std::as_bytes(rows));
        progress.advance(std::ssize(rows));
      });
    }
    writer.finish();
  }
  if (shards.size() > 1) write_file(folder / kIndexFile, to_text(index));
  write_file(folder / "config.json", config);
  return open_model(folder);
}

}  // namespace hardwire
