// hardwire run: generates text on a simulated chip. docs/simulate.md is the manual.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/api/command.h"
#include "tools/api/limits.h"

namespace hardwire::api {

inline constexpr CountRange kTokenId{"an id in --token-ids"};
inline constexpr CountRange kMaxTokens{"--max-tokens", 1};
inline constexpr CountRange kTopK{"--top-k"};

struct RunOptions {
  std::string chip;
  std::optional<std::string> prompt;          // Give either this or `token_ids`.
  std::optional<std::vector<int>> token_ids;  // kTokenId.
  bool chat = false;                          // Wrap the prompt in the model's chat template, as the user's turn.
  std::optional<int> max_tokens;              // kMaxTokens. The default is 256, or the room left in the KV cache.
  bool ignore_eos = false;
  double temperature = 0;    // 0 is greedy.
  std::optional<int> top_k;  // kTopK. The default, like 0, keeps all of the sampler's candidates.
  double top_p = 1;
  uint64_t seed = 0;
  std::optional<std::string> adapter;   // A folder with a PEFT adapter, for the chip's LoRA unit.
  std::optional<int> threads;           // kThreads. The default is all cores.
  std::optional<std::string> faults;    // Such as "hang=1e-4,seed=7".
  std::vector<std::string> rtl;         // The units to run as RTL, or "chip" alone. See rtl_names().
  bool self_test = false;               // Check the ROMs' signature first. It needs `rtl` to be "chip".
  std::optional<std::string> waves;     // An FST file to write. It needs `rtl`.
  std::optional<std::string> timeline;  // A Perfetto trace to write.

  // If set, receives the reply piece by piece as the chip generates it, and the result's `text` is empty. The reply is
  // text, or token ids for a chip without a tokenizer, and ends with a newline.
  std::function<void(std::string_view)> on_text;
};

CommandResult run(const RunOptions& options, const Observer& observer = {});

// The values that `rtl` accepts, for completion.
std::vector<std::string> rtl_names();

}  // namespace hardwire::api
