// hardwire eval: measures a chip's accuracy against the float model. docs/accuracy.md is the manual.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "tools/api/command.h"
#include "tools/api/limits.h"

namespace hardwire::api {

inline constexpr CountRange kContext{"--context", 2};
inline constexpr CountRange kMaxWindows{"--max-windows", 1};
inline constexpr RealRange kRomFaults{"--rom-faults", 0, 0.001};
inline constexpr CountRange kChips{"--chips", 1, 10'000};
inline constexpr CountRange kRepairWords{"--repair-words", 1, 1 << 20};

struct EvalOptions {
  std::string chip;
  std::string reference;           // The checkpoint to compare with.
  std::string text;                // A UTF-8 file.
  std::optional<int> context;      // kContext. The default is 512, or the model's or the chip's limit if that is lower.
  std::optional<int> max_windows;  // kMaxWindows. The default is the whole text.
  std::optional<int> threads;      // kThreads. The default is all cores.
  std::optional<std::string> save_routing;  // A file to write, with the load on each expert.
  std::optional<std::string> adapter;  // A folder with a PEFT adapter, which the chip loads and the reference merges.
  bool no_breakdown = false;
  std::optional<double> rom_faults;        // kRomFaults: the chance that a bit of ROM is wrong.
  std::optional<int> chips, repair_words;  // kChips and kRepairWords, for rom_faults. The defaults are 4 and 1,024.
  uint64_t seed = 0;                       // Of the faults.
};

CommandResult eval(const EvalOptions& options, const Observer& observer = {});

}  // namespace hardwire::api
