#include "models/tokenizer/generation_config.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "models/support/fields.h"
#include "models/support/progress.h"
#include "models/tokenizer/files.h"

namespace hardwire {
namespace {

constexpr int kMaxInt = std::numeric_limits<int>::max();

// A key that `generate` acts on and the chip's sampler lacks. Null, false and an empty list change nothing.
struct UnappliedKey {
  const char* name;
  std::optional<double> neutral;  // The number that changes nothing, if there is one.
  bool needs_sampling = false;
};
constexpr UnappliedKey kUnappliedKeys[] = {{"bad_words_ids"},
                                           {"begin_suppress_tokens"},
                                           {"constraints"},
                                           {"dola_layers"},
                                           {"encoder_no_repeat_ngram_size", 0},
                                           {"encoder_repetition_penalty", 1},
                                           {"epsilon_cutoff", 0, true},
                                           {"eta_cutoff", 0, true},
                                           {"exponential_decay_length_penalty"},
                                           {"force_words_ids"},
                                           {"forced_bos_token_id"},
                                           {"forced_eos_token_id"},
                                           {"guidance_scale", 1},
                                           {"max_time"},
                                           {"min_length", 0},
                                           {"min_new_tokens", 0},
                                           {"min_p", 0, true},
                                           {"no_repeat_ngram_size", 0},
                                           {"num_beams", 1},
                                           {"num_return_sequences", 1},
                                           {"penalty_alpha", 0},
                                           {"repetition_penalty", 1},
                                           {"sequence_bias"},
                                           {"suppress_tokens"},
                                           {"token_healing"},
                                           {"top_h", {}, true},
                                           {"typical_p", 1, true},
                                           {"watermarking_config"}};

bool changes_output(const Fields& fields, const UnappliedKey& key, bool greedy) {
  const Json* value = fields.find(key.name);
  if (!value || *value == false || *value == Json::array() || (greedy && key.needs_sampling)) return false;
  return !key.neutral || *value != *key.neutral;
}

void read_sampling(const Fields& fields, GenerationConfig& config) {
  if (const Json* temperature = fields.find("temperature")) {
    if (!temperature->is_number() || !std::isfinite(temperature->get<double>()) || *temperature < 0)
      fields.refuse("temperature", "it must be a number, 0 or more");
    config.temperature = temperature->get<double>();
  }
  if (fields.find("do_sample")) config.temperature = fields.flag("do_sample") ? config.temperature.value_or(1) : 0;
  if (const Json* top_p = fields.find("top_p")) {
    if (!top_p->is_number() || std::isnan(top_p->get<double>()) || *top_p < 0 || *top_p > 1)
      fields.refuse("top_p", "it must be a number from 0 to 1");
    config.top_p = std::max(top_p->get<double>(), std::numeric_limits<double>::min());  // 0 keeps the best token.
  }
  if (fields.find("top_k")) config.top_k = std::max(fields.integer("top_k", -1, kMaxInt), 0);  // vLLM's -1 is 0.
  if (fields.find("max_new_tokens")) config.max_new_tokens = fields.integer("max_new_tokens", 1, kMaxInt);
}

std::vector<std::string> read_stop_strings(const Fields& fields) {
  const Json* given = fields.find("stop_strings");
  if (!given) return {};
  std::vector<std::string> stops;
  for (const Json& stop : *given) {  // Iterating over a single string visits that string.
    if (given->is_object() || !stop.is_string() || stop == "") {
      fields.refuse("stop_strings", "it must be a string that is not empty, or a list of such strings");
    }
    stops.push_back(stop.get<std::string>());
  }
  return stops;
}

}  // namespace

void GenerationConfig::warn_of_not_applied() const {
  if (!not_applied.empty()) warn("the chip's sampler does not apply the model's " + join(not_applied));
}

std::vector<int> GenerationConfig::stop_ids(std::span<const int> model_stop_ids, int vocabulary) const {
  std::vector<int> ids = eos_ids;
  ids.insert(ids.end(), model_stop_ids.begin(), model_stop_ids.end());
  std::erase_if(ids, [&](int id) { return id >= vocabulary; });
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

GenerationConfig read_generation_config(const std::filesystem::path& folder, const Tokenizer& tokenizer) {
  const auto path = folder / (is_present(folder / kGenerationConfigFile) ? kGenerationConfigFile : kModelConfigFile);
  const Json json = object_or_empty(path);
  const Fields fields(json, path.string() + ": ");
  GenerationConfig config{.stop_strings = read_stop_strings(fields),
                          .eos_ids = fields.token_ids("eos_token_id", kMaxInt)};
  if (const auto eos = tokenizer.eos_id()) config.eos_ids.push_back(*eos);
  read_sampling(fields, config);
  for (const UnappliedKey& key : kUnappliedKeys) {
    if (changes_output(fields, key, config.temperature == 0)) config.not_applied.emplace_back(key.name);
  }
  if (fields.find("max_length") && !config.max_new_tokens) config.not_applied.emplace_back("max_length");
  return config;
}

}  // namespace hardwire
