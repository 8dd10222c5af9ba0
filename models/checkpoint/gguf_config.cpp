#include "models/checkpoint/gguf_config.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

#include "models/checkpoint/gguf_tokenizer.h"

namespace hardwire {
namespace {

void read_sizes(GgufKeys& keys, Json& config) {
  const int width = keys.size("embedding_length"), heads = keys.size("attention.head_count");
  const int head_dim = keys.size("attention.key_length", width / heads);
  if (head_dim == 0 || head_dim % 2 != 0) {
    keys.refuse("attention.key_length", fmt::format("a head has {} channels, and RoPE needs pairs", head_dim));
  }
  config["num_hidden_layers"] = keys.size("block_count");
  config["hidden_size"] = width;
  config["intermediate_size"] = keys.size("feed_forward_length");
  config["num_attention_heads"] = heads;
  config["num_key_value_heads"] = keys.size("attention.head_count_kv", heads);
  config["head_dim"] = head_dim;
  config["max_position_embeddings"] = keys.size("context_length");
  config["rms_norm_eps"] = keys.positive("attention.layer_norm_rms_epsilon");
  config["rope_theta"] = keys.positive("rope.freq_base", 1e4);
}

// Only latent attention has values of another size than its keys, and only some families rotate a part of a head.
void check_head_sizes(GgufKeys& keys, const Json& config) {
  if (config.contains("kv_lora_rank")) return;
  const int head_dim = config["head_dim"];
  const auto require_whole = [&](const char* key) {
    if (keys.size(key, head_dim) != head_dim) keys.refuse(key, fmt::format("it must be the keys' {}", head_dim));
  };
  require_whole("attention.value_length");
  if (!config.contains("partial_rotary_factor")) require_whole("rope.dimension_count");
}

Json read_rope_scaling(GgufKeys& keys, int positions) {
  const std::string type = keys.text("rope.scaling.type", "linear");
  const double factor = keys.positive("rope.scaling.factor", keys.positive("rope.scale_linear", 1));
  const int trained_positions = keys.size("rope.scaling.original_context_length", positions);
  keys.flag("rope.scaling.finetuned", false);  // A remark.
  if (type == "none" || (type == "linear" && factor == 1)) return nullptr;
  if (type == "linear") return {{"rope_type", type}, {"factor", factor}};
  if (type != "yarn") keys.refuse("rope.scaling.type", "only none, linear and yarn are supported");
  return {{"rope_type", type},
          {"factor", factor},
          {"original_max_position_embeddings", trained_positions},
          {"beta_fast", keys.positive("rope.scaling.yarn_beta_fast", 32)},
          {"beta_slow", keys.positive("rope.scaling.yarn_beta_slow", 1)}};
}

// The converter keeps only the result of Llama 3's scaling, so this finds parameters that give the same divisors, or
// else null. A pair keeps a share of its speed that rises in a line with its turns over the trained context.
Json fit_llama3_scaling(const std::vector<float>& divisors, double theta) {
  constexpr int kTrainedPositions = 8192;  // Any other length only rescales `low` and `high`.
  constexpr double kTolerance = 1e-5;
  const double factor = divisors.back();
  if (!(factor >= 1)) return nullptr;
  std::vector<double> turns;
  std::vector<std::pair<double, double>> blended;  // Turns and share.
  for (const double divisor : divisors) {
    const double exponent = -static_cast<double>(turns.size()) / static_cast<double>(divisors.size());
    turns.push_back(kTrainedPositions * std::pow(theta, exponent) / (2 * std::numbers::pi));
    const bool is_between = divisor > 1 + kTolerance && divisor < factor * (1 - kTolerance);
    if (is_between) blended.emplace_back(turns.back(), (factor / divisor - 1) / (factor - 1));
  }
  std::vector<std::pair<double, double>> ramps = {{1, 4}};  // Meta's own.
  if (blended.size() > 1) {
    const auto [fast, slow] = std::pair(blended.front(), blended.back());
    const double span = (fast.first - slow.first) / (fast.second - slow.second), low = slow.first - slow.second * span;
    ramps.emplace_back(low, low + span);
  }
  for (const auto& ramp : ramps) {
    const auto fits = [&](double divisor, double pair_turns) {
      const double share = std::clamp((pair_turns - ramp.first) / (ramp.second - ramp.first), 0.0, 1.0);
      return std::abs(divisor * std::lerp(1 / factor, 1, share) - 1) < kTolerance;
    };
    if (!std::ranges::equal(divisors, turns, fits)) continue;
    return {{"rope_type", "llama3"},
            {"factor", factor},
            {"low_freq_factor", ramp.first},
            {"high_freq_factor", ramp.second},
            {"original_max_position_embeddings", kTrainedPositions}};
  }
  return nullptr;
}

// A file that is cut off before this tensor can still be timed.
void read_rope_tensor(const GgufFile& part, Json& config) {
  const GgufTensor& tensor = part.tensors().at(kGgufRopeTensor);
  if (!part.has_data(tensor)) return;
  part.check_readable(kGgufRopeTensor);
  Json scaling;
  if (2 * tensor.values == config["head_dim"] && config["rope_scaling"].is_null()) {
    std::vector<float> divisors(tensor.values);
    part.read(tensor, 0, divisors);
    scaling = fit_llama3_scaling(divisors, config["rope_theta"]);
  }
  if (scaling.is_null()) {
    throw InputError(fmt::format("{}: {} is supported only as Llama 3's scaling of RoPE, with no other scaling",
                                 part.name(), kGgufRopeTensor),
                     kUseSafetensors);
  }
  config["rope_scaling"] = scaling;
}

// The type that holds the most weights comes first.
std::vector<std::string> quantized_types(const GgufParts& parts) {
  std::map<std::string, int64_t> values;
  for (const auto& part : parts) {
    for (const auto& [name, tensor] : part->tensors()) {
      if (!tensor.type.is_float()) values[std::string(tensor.type.name)] += tensor.values;
    }
  }
  std::vector<std::string> types;
  types.reserve(values.size());
  for (const auto& [type, count] : values) types.push_back(type);
  std::ranges::stable_sort(types, std::greater(), [&](const std::string& type) { return values.at(type); });
  return types;
}

}  // namespace

Json gguf_config(const GgufParts& parts) {
  const GgufFile& file = *parts.front();
  const GgufArchitecture& architecture = gguf_architecture(file);
  GgufKeys keys(file, architecture.name);
  Json config = {{"model_type", architecture.model_type}};
  read_sizes(keys, config);
  config["rope_scaling"] = read_rope_scaling(keys, config["max_position_embeddings"]);
  if (const GgufFile* part = part_with(parts, kGgufRopeTensor)) read_rope_tensor(*part, config);
  config["attention_bias"] = part_with(parts, "blk.0.attn_output.bias") != nullptr;
  config["mlp_bias"] = part_with(parts, "blk.0.ffn_down.bias") != nullptr;
  if (architecture.read_own_keys) architecture.read_own_keys(keys, parts, config);
  check_head_sizes(keys, config);
  if (!keys.flag("attention.causal", true)) keys.refuse("attention.causal", "attention must be causal");

  const GgufSpecialIds ids = gguf_special_ids(file);
  config["vocab_size"] = keys.size("vocab_size", ids.count);
  if (const GgufFile* part = part_with(parts, "token_embd.weight")) {
    config["vocab_size"] = part->tensors().at("token_embd.weight").extents.front();
  }
  config["bos_token_id"] = ids.bos ? Json(*ids.bos) : Json();
  config["eos_token_id"] = ids.stops;
  keys.refuse_unread();

  config["tie_word_embeddings"] = !part_with(parts, "output.weight");
  if (const std::vector<std::string> types = quantized_types(parts); !types.empty()) {
    config["quantization_config"] = {{"quant_method", "gguf"}, {"tensor_types", types}};
  }
  return config;
}

}  // namespace hardwire
