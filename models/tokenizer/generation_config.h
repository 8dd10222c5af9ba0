// A model's default sampling and stopping settings. docs/text.md compares their handling with `transformers` and vLLM.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/tokenizer/tokenizer.h"

namespace hardwire {

struct GenerationConfig {
  // Defaults for what a request leaves out. The chip's own limits on them are not checked here.
  std::optional<double> temperature;  // 0 is greedy, which `do_sample: false` asks for.
  std::optional<double> top_p;        // Above 0, and at most 1.
  std::optional<int> top_k;           // 0 keeps every token.
  std::optional<int> max_new_tokens;

  std::vector<std::string> stop_strings;  // No string is empty.
  std::vector<int> eos_ids;               // The ids of `eos_token_id`, and the tokenizer's `eos_token`.

  // The keys that would change the output of `transformers` and that the chip cannot apply.
  std::vector<std::string> not_applied;
  void warn_of_not_applied() const;

  // The sorted union of `eos_ids` and the model's own stop ids, without any id that is outside the vocabulary.
  std::vector<int> stop_ids(std::span<const int> model_stop_ids, int vocabulary) const;
};

// Reads the generation_config.json in the folder that `tokenizer` came from, or else the same keys in its config.json.
// A folder with neither gives only the tokenizer's EOS. A bad value is an InputError.
GenerationConfig read_generation_config(const std::filesystem::path& folder, const Tokenizer& tokenizer);

}  // namespace hardwire
