// Reads what a trace says of its prompts' text: prefix hashes, as Mooncake and Qwen-Bailian give them, or session ids.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "models/workload/arrivals.h"

namespace hardwire {

class PromptOrigins {
 public:
  using Cells = std::span<const std::string_view>;

  static bool names_hashes(std::string_view column);

  void name_columns(Cells names);

  // The row that the request on `line` came from.
  void add(Cells cells, int line);

  // Gives each arrival its origin. They must be in order of time. `source` names the trace in messages.
  void attach(Arrivals& arrivals, const std::string& source) &&;

 private:
  uint32_t number_of(std::string_view id);
  int block_tokens(const Arrivals& arrivals, const std::string& source) const;

  std::optional<size_t> hashes_column_, session_column_;
  std::unordered_map<std::string, uint32_t> numbers_;  // From 1, for hashes and session ids alike.
  std::map<int, PromptOrigin> by_line_;
  int64_t hashes_ = 0;
};

}  // namespace hardwire
