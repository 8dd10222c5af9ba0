#include "models/network/rope_config.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace hardwire {
namespace {

// Versions of `transformers` differ in which place wins, so the two must agree.
double trained_positions_in(const Fields& fields, const Fields& rope, int max_positions) {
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
  if (high < low) rope.refuse("high_freq_factor", "it must not be below low_freq_factor");
  for (double& frequency : frequencies) {
    const double turns = trained_positions * frequency / (2 * std::numbers::pi);
    if (turns < high)
      frequency = std::lerp(frequency / factor, frequency, turns > low ? (turns - low) / (high - low) : 0);
  }
}

double growth(double factor, double weight) { return factor <= 1 ? 1 : 1 + 0.1 * weight * std::log(factor); }

// What YaRN multiplies the queries and the keys by, to keep attention as sharp over the longer context.
double read_attention_factor(const Fields& rope, double factor) {
  const bool weighted = rope.is_set("mscale") && rope.is_set("mscale_all_dim");
  return rope.positive("attention_factor", weighted ? growth(factor, rope.positive("mscale")) /
                                                          growth(factor, rope.positive("mscale_all_dim"))
                                                    : growth(factor, 1));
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

// LongRoPE slows each pair by a factor of its own. `transformers` changes from the short factors to the long ones, for
// all positions, once a sequence outgrows the trained context. A chip cannot change what it has cached, so it has the
// short factors, and unless the long ones are the same its context ends there.
void scale_like_longrope(const Fields& rope, double trained_positions, NetworkShape& shape) {
  std::vector<double>& frequencies = shape.rope_frequencies;
  for (const char* key : {"short_factor", "long_factor"}) {
    const Json* factors = rope.find(key);
    const auto is_factor = [](const Json& factor) { return factor.is_number() && factor >= 1e-6 && factor <= 1e9; };
    if (!factors || !factors->is_array() || factors->size() != frequencies.size() ||
        !std::all_of(factors->begin(), factors->end(), is_factor)) {
      rope.refuse(key,
                  fmt::format("it must list a positive factor for each of the {} rotated pairs", frequencies.size()));
    }
  }
  for (size_t pair = 0; pair < frequencies.size(); ++pair)
    frequencies[pair] /= rope.find("short_factor")->at(pair).get<double>();
  const double factor = rope.positive("factor", shape.max_positions / trained_positions);
  const double usual = factor <= 1 ? 1 : std::sqrt(1 + std::log(factor) / std::log(std::max(trained_positions, 2.0)));
  shape.score_factor = std::pow(rope.positive("attention_factor", usual), 2);
  if (*rope.find("short_factor") != *rope.find("long_factor"))
    shape.max_positions = static_cast<int>(std::clamp<double>(trained_positions, 1, shape.max_positions));
}

int read_rotated(const Fields& fields, const Fields& rope, const RopeDefaults& defaults, int head_dim) {
  constexpr char kKey[] = "partial_rotary_factor";
  if (defaults.partial_rotary_factor == 0) {
    for (const Fields* place : {&fields, &rope}) {
      if (place->positive(kKey, 1) != 1) place->refuse(kKey, "only 1 is supported in this family");
    }
    return head_dim;
  }
  const double share = rope.positive(kKey, fields.positive(kKey, defaults.partial_rotary_factor));
  const int rotated = share <= 1 ? static_cast<int>(head_dim * share) : 0;
  if (rotated > 0 && rotated % 2 == 0) return rotated;
  (rope.find(kKey) ? rope : fields)
      .refuse(kKey, fmt::format("it must leave an even number of a head's {} channels to rotate", head_dim));
}

void read_scaled(const Fields& fields, const Fields& rope, double theta, const RopeDefaults& defaults,
                 NetworkShape& shape) {
  const int rotated = read_rotated(fields, rope, defaults, shape.head_dim);
  std::vector<double>& frequencies = shape.rope_frequencies;
  frequencies.resize(rotated / 2);
  for (int pair = 0; pair < rotated / 2; ++pair) frequencies[pair] = std::pow(theta, -2.0 * pair / rotated);

  const char* type_key = rope.find("rope_type") || !rope.find("type") ? "rope_type" : "type";
  const std::string type = rope.text(type_key, rope.find("factor") ? "" : "default");
  const auto trained = [&] { return trained_positions_in(fields, rope, shape.max_positions); };
  if (type == "linear") {
    const double factor = rope.positive("factor");
    for (double& frequency : frequencies) frequency /= factor;
  } else if (type == "llama3") {
    scale_like_llama3(rope, trained(), frequencies);
  } else if (type == "longrope" || (defaults.yarn_is_longrope && (type == "yarn" || type == "su"))) {
    scale_like_longrope(rope, trained(), shape);
  } else if (type == "yarn") {
    scale_like_yarn(rope, theta, trained(), shape);
  } else if (type != "default") {
    rope.refuse(type_key, "only default, linear, llama3, longrope and yarn RoPE are supported",
                "remove the scaling to use the model at the context length that it was trained on");
  }
}

const char* rope_key(const Fields& fields) {
  return fields.section("rope_scaling").object().empty() ? "rope_parameters" : "rope_scaling";
}

}  // namespace

Fields rope_section(const Fields& fields) { return fields.section(rope_key(fields)); }

void read_rope(const Fields& fields, const RopeDefaults& defaults, NetworkShape& shape) {
  const Json usual = Json::parse(defaults.scaling);
  const Fields rope = fields.find(rope_key(fields)) ? rope_section(fields) : Fields(usual, "");
  for (const Json& value : rope.object()) {
    if (value.is_object())
      fields.refuse(rope_key(fields), "a RoPE for each type of layer is not supported in this family");
  }
  const double theta = rope.positive("rope_theta", fields.positive("rope_theta", defaults.theta));
  if (const Fields newer = fields.section("rope_parameters"); newer.positive("rope_theta", theta) != theta) {
    newer.refuse("rope_theta",
                 fmt::format("rope_scaling replaces rope_parameters in transformers, which then uses {}", theta),
                 "move the scaling into rope_parameters");
  }
  read_scaled(fields, rope, theta, defaults, shape);
}

// The older spelling has a scaling for the full layers alone, and a theta for each type.
void read_rope_by_layer_type(const Fields& fields, double theta, double local_theta, NetworkShape& shape) {
  const Fields types = fields.section("rope_parameters"), local = types.section("sliding_attention");
  for (const Json& value : types.object()) {
    if (!value.is_structured() && !value.is_null())
      fields.refuse("rope_parameters", "it must have a section for full_attention, and one for sliding_attention");
  }
  read_scaled(fields, local, local.positive("rope_theta", fields.positive("rope_local_base_freq", local_theta)), {},
              shape);
  if (shape.score_factor != 1) types.refuse("sliding_attention", "a factor on these layers' scores is not supported");
  shape.local_rope_frequencies = shape.rope_frequencies;

  const Fields full = types.section("full_attention");
  const Fields scaling = fields.is_set("rope_scaling") ? fields.section("rope_scaling") : full;
  read_scaled(fields, scaling,
              scaling.positive("rope_theta", full.positive("rope_theta", fields.positive("rope_theta", theta))), {},
              shape);
}

int read_trained_positions(const Fields& fields, int max_positions) {
  return static_cast<int>(
      std::clamp<double>(trained_positions_in(fields, rope_section(fields), max_positions), 1, max_positions));
}

double read_softmax_factor(const Fields& fields) {
  const Fields rope = rope_section(fields);
  if (!rope.is_set("mscale_all_dim") || rope.text("rope_type", rope.text("type", "default")) == "default") return 1;
  return std::pow(growth(rope.positive("factor"), rope.positive("mscale_all_dim")), 2);
}

}  // namespace hardwire
