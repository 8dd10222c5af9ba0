#include "models/network/rope_config.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace hardwire {
namespace {

// Versions of `transformers` differ in which place wins, so the two must agree.
double read_trained_positions(const Fields& fields, const Fields& rope, int max_positions) {
  constexpr char kKey[] = "original_max_position_embeddings";
  const double inner = rope.positive(kKey, fields.positive(kKey, max_positions));
  if (fields.positive(kKey, inner) != inner)
    fields.refuse(kKey, fmt::format("the RoPE scaling gives {}", inner), "keep one of them");
  return inner;
}

// Llama 3 slows the long waves by `factor`, keeps the short ones, and blends those between.
void scale_like_llama3(const Fields& rope, double trained_positions, std::vector<double>& frequencies) {
  const double factor = rope.positive("factor");
  const double low = rope.positive("low_freq_factor");
  const double high = rope.positive("high_freq_factor");
  if (high <= low) rope.refuse("high_freq_factor", "it must be above low_freq_factor");
  for (double& frequency : frequencies) {
    const double turns = trained_positions * frequency / (2 * std::numbers::pi);
    frequency = std::lerp(frequency / factor, frequency, std::clamp((turns - low) / (high - low), 0.0, 1.0));
  }
}

// What YaRN multiplies the queries and the keys by, to keep attention as sharp over the longer context.
double read_attention_factor(const Fields& rope, double factor) {
  const auto growth = [&](double weight) { return factor <= 1 ? 1 : 1 + 0.1 * weight * std::log(factor); };
  const bool weighted = rope.is_set("mscale") && rope.is_set("mscale_all_dim");
  return rope.positive(
      "attention_factor",
      weighted ? growth(rope.positive("mscale")) / growth(rope.positive("mscale_all_dim")) : growth(1));
}

// YaRN slows the pairs that turn less than `beta_slow` times over the trained context, keeps those that turn more than
// `beta_fast` times, and blends by the pair's number between.
void scale_like_yarn(const Fields& rope, double theta, double trained_positions, NetworkShape& shape) {
  std::vector<double>& frequencies = shape.rope_frequencies;
  const double factor = rope.positive("factor", shape.max_positions / trained_positions);
  if (theta <= 1) rope.refuse("rope_theta", "YaRN needs a theta above 1");
  const auto pairs = static_cast<double>(frequencies.size());
  const auto pair_that_turns = [&](double times) {
    return pairs * std::log(trained_positions / (2 * std::numbers::pi * times)) / std::log(theta);
  };
  double first = pair_that_turns(rope.positive("beta_fast", 32)), last = pair_that_turns(rope.positive("beta_slow", 1));
  if (rope.flag("truncate", !rope.mentions("truncate"))) first = std::floor(first), last = std::ceil(last);
  first = std::max(first, 0.0);
  last = std::min(last, 2 * pairs - 1);
  const double span = last == first ? 1e-3 : last - first;
  for (int pair = 0; double& frequency : frequencies) {
    frequency = std::lerp(frequency, frequency / factor, std::clamp((pair++ - first) / span, 0.0, 1.0));
  }
  shape.score_factor = std::pow(read_attention_factor(rope, factor), 2);
  // Qwen's model cards add the scaling and leave max_position_embeddings at the trained context.
  shape.max_positions =
      static_cast<int>(std::clamp<double>(factor * trained_positions, shape.max_positions, kMaxPositions));
}

}  // namespace

void read_rope(const Fields& fields, double usual_theta, NetworkShape& shape) {
  const bool old_spelling = !fields.section("rope_scaling").object().empty();
  const char* key = old_spelling ? "rope_scaling" : "rope_parameters";
  const Fields rope = fields.section(key);
  for (const Json& value : rope.object()) {
    if (value.is_object()) fields.refuse(key, "a RoPE for each type of layer is not supported");
  }
  for (const Fields* place : {&fields, &rope}) {
    if (place->positive("partial_rotary_factor", 1) != 1) place->refuse("partial_rotary_factor", "only 1 is supported");
  }
  const double theta = rope.positive("rope_theta", fields.positive("rope_theta", usual_theta));
  if (const Fields newer = fields.section("rope_parameters"); newer.positive("rope_theta", theta) != theta) {
    newer.refuse("rope_theta",
                 fmt::format("rope_scaling replaces rope_parameters in transformers, which then uses {}", theta),
                 "move the scaling into rope_parameters");
  }
  std::vector<double>& frequencies = shape.rope_frequencies;
  frequencies.resize(shape.head_dim / 2);
  for (int pair = 0; pair < shape.head_dim / 2; ++pair) {
    frequencies[pair] = std::pow(theta, -2.0 * pair / shape.head_dim);
  }

  const char* type_key = rope.find("rope_type") || !rope.find("type") ? "rope_type" : "type";
  const std::string type = rope.text(type_key, rope.find("factor") ? "" : "default");
  if (type == "linear") {
    const double factor = rope.positive("factor");
    for (double& frequency : frequencies) frequency /= factor;
  } else if (type == "llama3") {
    scale_like_llama3(rope, read_trained_positions(fields, rope, shape.max_positions), frequencies);
  } else if (type == "yarn") {
    scale_like_yarn(rope, theta, read_trained_positions(fields, rope, shape.max_positions), shape);
  } else if (type != "default") {
    rope.refuse(type_key, "only default, linear, llama3 and yarn RoPE are supported",
                "remove the scaling to use the model at the context length that it was trained on");
  }
}

}  // namespace hardwire
