#include "models/workload/prompt_origins.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "models/support/error.h"
#include "models/support/integers.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "models/workload/time_unit.h"

namespace hardwire {
namespace {

constexpr int64_t kMaxHashes = 20'000'000;
constexpr std::string_view kSessionNames[] = {"sessionid", "session", "conversationid"};
constexpr std::string_view kListMarks = "[],; \t\"'";

// Empty for what tables and programs write in place of a missing value.
std::string_view cell_at(PromptOrigins::Cells cells, std::optional<size_t> column) {
  constexpr std::string_view kMissing[] = {"null", "nil", "none", "na", "nan", "undefined", "unknown"};
  const std::string_view cell = column && *column < cells.size() ? cells[*column] : "";
  const bool is_mark = cell == "-" || cell == "?" || cell == "\\N" || parse_number(cell) == -1.0;
  return is_mark || std::ranges::count(kMissing, fold_name(cell)) > 0 ? "" : cell;
}

}  // namespace

bool PromptOrigins::names_hashes(std::string_view column) { return fold_name(column) == "hashids"; }

void PromptOrigins::name_columns(Cells names) {
  hashes_column_ = session_column_ = std::nullopt;
  for (size_t index = 0; index < names.size(); ++index) {
    if (names_hashes(names[index])) hashes_column_ = index;
    if (std::ranges::count(kSessionNames, fold_name(names[index])) > 0) session_column_ = index;
  }
}

uint32_t PromptOrigins::number_of(std::string_view id) {
  return numbers_.try_emplace(std::string(id), numbers_.size() + 1).first->second;
}

void PromptOrigins::add(Cells cells, int line) {
  PromptOrigin origin;
  const std::string_view list = cell_at(cells, hashes_column_), session = cell_at(cells, session_column_);
  for (size_t at = list.find_first_not_of(kListMarks); at != std::string_view::npos;) {
    if (++hashes_ > kMaxHashes)
      throw InputError(fmt::format("a trace may hold {} prefix hashes", with_commas(kMaxHashes)),
                       "replay a part of it");
    const size_t end = list.find_first_of(kListMarks, at);
    origin.blocks.push_back(number_of(list.substr(at, end - at)));
    at = list.find_first_not_of(kListMarks, end);
  }
  if (!session.empty()) origin.session = static_cast<int>(number_of(session));
  if (origin.session == 0 && origin.blocks.empty()) return;
  if (by_line_.size() == kMaxArrivals) {
    throw InputError(fmt::format("line {}: a trace may hold {} requests with prefix hashes or a session", line,
                                 with_commas(kMaxArrivals)),
                     "replay a part of it");
  }
  by_line_.emplace(line, std::move(origin));
}

// No format states the size of a block. It is the least power of two that leaves no prompt longer than its hashes
// cover, or else the size at which each prompt has a hash for every whole block. 0 if neither fits every row.
int PromptOrigins::block_tokens(const Arrivals& arrivals, const std::string& source) const {
  std::vector<std::pair<Arrival, int64_t>> hashed;
  int64_t least = 1;
  for (const Arrival& arrival : arrivals) {
    const auto found = by_line_.find(arrival.line);
    if (found == by_line_.end() || found->second.blocks.empty() || arrival.is_empty()) continue;
    hashed.emplace_back(arrival, std::ssize(found->second.blocks));
    least = std::max(least, ceil_div(arrival.input_tokens, hashed.back().second));
  }
  const auto covering = static_cast<int64_t>(std::min<uint64_t>(std::bit_ceil(static_cast<uint64_t>(least)), 1 << 30));
  const auto misfit = [&](int64_t size) {
    return std::ranges::find_if(hashed, [&](const auto& row) {
      return row.second != ceil_div(row.first.input_tokens, size) && row.second != row.first.input_tokens / size;
    });
  };
  for (const int64_t size : {covering, std::max<int64_t>(covering / 2, 1)}) {
    if (misfit(size) == hashed.end()) return static_cast<int>(size);
  }
  const auto [arrival, count] = *misfit(covering);
  warn(fmt::format(
      "{}:{}: {} hashes for {} tokens do not fit blocks of {}, which other rows need, so the hashes are not used",
      source, arrival.line, count, with_commas(arrival.input_tokens), covering));
  return 0;
}

void PromptOrigins::attach(Arrivals& arrivals, const std::string& source) && {
  if (by_line_.empty()) return;
  const int size = block_tokens(arrivals, source);
  auto unique = static_cast<uint32_t>(numbers_.size());
  std::unordered_map<uint64_t, uint32_t> prefixes;         // By the prefix before, and the next block.
  std::unordered_map<int, std::optional<Arrival>> latest;  // By the session's id.
  const auto origins = std::make_shared<std::deque<PromptOrigin>>();
  arrivals.origins = origins;
  arrivals.change_each([&](Arrival& arrival) {
    auto node = by_line_.extract(arrival.line);
    if (!node || arrival.is_empty()) return;
    if (size == 0) node.mapped().blocks.clear();
    if (node.mapped().blocks.empty() && node.mapped().session == 0) return;
    PromptOrigin& origin = origins->emplace_back(std::move(node.mapped()));
    arrival.origin = &origin;
    int64_t repeated = 0;
    if (!origin.blocks.empty()) {
      origin.block_tokens = size;
      origin.blocks.resize(ceil_div(arrival.input_tokens, size),
                           ++unique);  // A last part with no hash repeats nothing.
      for (uint64_t prefix = 0; const uint32_t block : origin.blocks) {
        const auto [next, is_new] = prefixes.try_emplace(prefix << 32 | block, prefixes.size() + 1);
        repeated += is_new ? 0 : size;
        prefix = next->second;
      }
    } else {
      // A prompt that is shorter than the one before cannot start with it, and so begins a history of its own.
      if (const std::optional<Arrival> before = std::exchange(latest[origin.session], arrival)) {
        const bool continues = arrival.input_tokens >= before->input_tokens;
        origin.session = continues ? before->origin->session : static_cast<int>(++unique);
        repeated = continues ? before->tokens() : 0;
      }
    }
    origin.repeated_tokens = static_cast<int>(std::min<int64_t>(repeated, arrival.input_tokens));
  });
}

}  // namespace hardwire
