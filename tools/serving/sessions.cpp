#include "tools/serving/sessions.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "models/image/host_transfers.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "models/timing/pcie_wire.h"
#include "runtime/engine/request.h"
#include "sim/estimate/estimate.h"
#include "tools/serving/load_result.h"

namespace hardwire {
namespace {

// Sums over the sessions.
struct TurnSums {
  double count = 0, input_tokens = 0, cached_tokens = 0, ttft_ms = 0, reply_ms = 0;
};

void add_turns(Result& result, const Sessions& sessions, std::span<const TurnSums> turns, double mean_task_ms,
               double longest_task_ms) {
  constexpr size_t kShownTurns = 8;
  result.json()["sessions"] = {{"count", std::llround(turns.front().count)},
                               {"turns", sessions.turns},
                               {"context_tokens", sessions.context_tokens},
                               {"tool_ms", sessions.tool_ms},
                               {"task_ms", mean_task_ms},
                               {"longest_task_ms", longest_task_ms}};
  result.say("Tasks", fmt::format("{} ms on average and {} at most, for {} with {} ms of tools between them",
                                  figure(mean_task_ms), figure(longest_task_ms), counted(sessions.turns, "turn"),
                                  sessions.tool_ms));
  constexpr std::string_view kRow = "{:>6} {:>9} {:>9} {:>16} {:>16}";
  result.say("", fmt::format(kRow, "turn", "prompt", "cached", "first token, ms", "whole reply, ms"));
  Json& rows = result.json()["turns"];
  for (const auto& [count, input_tokens, cached_tokens, ttft_ms, reply_ms] : turns) {
    rows.push_back({{"input_tokens", input_tokens / count},
                    {"cached_tokens", cached_tokens / count},
                    {"ttft_ms", ttft_ms / count},
                    {"reply_ms", reply_ms / count}});
    if (rows.size() >= kShownTurns && rows.size() < turns.size()) continue;
    result.say("", fmt::format(kRow, rows.size(), with_commas(std::llround(input_tokens / count)),
                               with_commas(std::llround(cached_tokens / count)), figure(ttft_ms / count),
                               figure(reply_ms / count)));
  }
}

// A turn, with what the caches still hold of the turn before. Users come round in order, which is the worst case for
// evicting the least recently used: each user's pages are the next to go, from the last backwards.
struct Turn {
  Workload workload;
  double moved_pages = 0;  // For each user, out to the host and back.
  bool loses_pages = false;

  Turn(const Design& design, const Workload& each, const Sessions& sessions, int turn) : workload(each) {
    workload.input_tokens = static_cast<int>(sessions.prompt_tokens(turn, each.input_tokens, each.output_tokens));
    if (turn == 0 || !caches_prefixes(design)) return;
    // As in Engine::publish().
    const int before = workload.input_tokens - each.input_tokens, prompt = before - each.output_tokens;
    const int after_prefill = each.output_tokens > 1 ? prompt : 0;
    const int history =
        (design.arch.die.separate_prefill ? after_prefill : before - (design.draft ? 2 : 1)) / design.kv.page_tokens;
    const int64_t others = int64_t{each.users - 1} * design.kv.pages_for(before, 0);
    const auto left_in = [&](int64_t pages) {
      return static_cast<int>(std::clamp<int64_t>(pages - others, 0, history));
    };
    const int kept = left_in(std::max<int64_t>(design.kv.pages, host_pages(design)));
    workload.cached_tokens = kept * design.kv.page_tokens;
    moved_pages = kept - left_in(design.kv.pages);
    loses_pages = kept < history;
  }
};

}  // namespace

void check_sessions(const Design& design, const Workload& turn, const Sessions& sessions) {
  check_lengths(design, sessions.prompt_tokens(sessions.turns - 1, turn.input_tokens, turn.output_tokens),
                turn.output_tokens);
}

void add_sessions(Result& result, const Served& served, const Sessions& sessions) {
  std::vector<TurnSums> turns(sessions.turns);
  std::map<int, LoadTime> starts;
  double tasks_ms = 0, longest_ms = 0;
  for (const RequestRecord& request : served.requests) {
    const PromptOrigin& origin = *request.arrival.origin;
    TurnSums& sums = turns[origin.turn];
    sums = {sums.count + 1, sums.input_tokens + request.arrival.input_tokens,
            sums.cached_tokens + request.cached_tokens, sums.ttft_ms + request.ttft_ms(),
            sums.reply_ms + request.reply_ms()};
    const LoadTime start = starts.try_emplace(origin.session, request.arrival.time).first->second;
    if (origin.turn + 1 < sessions.turns) continue;
    const double task_ms = 1e3 * to_seconds(request.last_token - start);
    tasks_ms += task_ms;
    longest_ms = std::max(longest_ms, task_ms);
  }
  add_turns(result, sessions, turns, tasks_ms / turns.back().count, longest_ms);
}

Result estimate_sessions(const Image& image, const Workload& each, const Sessions& sessions) {
  const Design& design = image.design;
  const Stopwatch watch;
  const double users = each.users, gaps = each.output_tokens - 1;
  const int64_t words = page_words(design);
  const double page_ms =
      (bulk_transfer_ns(design.arch, words, true) + bulk_transfer_ns(design.arch, words, false)) / 1e6;
  std::vector<TurnSums> turns;
  Performance all{.activity = Activity{}};
  double input_tokens = 0, cached_tokens = 0;
  double unserved_ms = 0;  // From the mean end of a turn to the end of its round.
  bool loses_pages = false;
  for (int number = 0; number < sessions.turns; ++number) {
    const Turn turn(design, each, sessions, number);
    const auto with_moves = [&](int count) {
      Workload some = turn.workload;
      some.users = count;
      Performance performance = estimate(design, some);
      performance.ttft_ms += turn.moved_pages * page_ms * (count + 1) / 2;
      performance.simulated_s += turn.moved_pages * page_ms * count / 1e3;
      return performance;
    };
    Performance own = with_moves(each.users);
    const double decode_ms = gaps > 0 ? gaps * own.tpot_us() / 1e3 : 0;
    const double behind_ms = std::exchange(unserved_ms, 1e3 * own.simulated_s - own.ttft_ms - decode_ms);
    double round_s = own.simulated_s;
    if (number > 0) {  // Those whom the card cannot hold at once wait for the others, less the time of their tools.
      const Performance group = with_moves(std::min(each.users, users_at_once(design, turn.workload)));
      round_s = std::max(round_s, sessions.tool_ms / 1e3 + group.simulated_s);
      own.ttft_ms = std::max(group.ttft_ms, behind_ms + own.ttft_ms - sessions.tool_ms);
    }
    loses_pages |= turn.loses_pages;
    Activity& activity = *own.activity;
    activity.spilled_pages = activity.restored_pages = users * turn.moved_pages;
    activity.pcie_bytes += 8 * static_cast<double>(words) * activity.spilled_pages;
    activity.wakes = 1;
    activity.awake_s = own.simulated_s;
    turns.push_back({users, users * turn.workload.input_tokens, users * turn.workload.cached_tokens,
                     users * own.ttft_ms, users * (own.ttft_ms + decode_ms)});
    input_tokens += turn.workload.input_tokens;
    cached_tokens += turn.workload.cached_tokens;
    all.ttft_ms += own.ttft_ms / sessions.turns;
    if (gaps > 0) {
      auto& causes = number == 0 ? all.tpot_by_cause_us.emplace() : *all.tpot_by_cause_us;
      for (int cause = 0; cause < kCauseCount; ++cause)
        causes[cause] += (*own.tpot_by_cause_us)[cause] / sessions.turns;
    }
    all.simulated_s += round_s;
    all.preemptions += own.preemptions;
    *all.activity += activity;
  }
  all.cycles = std::llround(all.simulated_s * 1e6 * design.arch.clock_mhz);

  const Workload mean{static_cast<int>(input_tokens / sessions.turns), each.output_tokens, each.users, sessions.turns,
                      static_cast<int>(cached_tokens / sessions.turns)};
  if (loses_pages) warn("the cache cannot hold every session, and the estimate takes the worst order of eviction");
  const double output_tokens = static_cast<double>(mean.requests()) * each.output_tokens;
  const double repeated_tokens =
      input_tokens - sessions.context_tokens - static_cast<double>(sessions.turns) * each.input_tokens;
  Result result;
  result.add_chip(image);
  result.add_workload({each.input_tokens, each.output_tokens, each.users, sessions.turns});
  result.add_speed(all, mean.input_tokens - mean.cached_tokens, output_tokens, "estimate", watch.seconds());
  result.add_power_and_cost(design, all.activity, all.simulated_s, output_tokens);
  result.add_prices(design, mean);
  result.add_kv_traffic_and_speculation(design, *all.activity, all.simulated_s, /*has_values=*/false);
  add_prefix_hits(result, design, users * input_tokens, users * cached_tokens, users * repeated_tokens);
  double task_ms = (sessions.turns - 1) * sessions.tool_ms;
  for (const TurnSums& sums : turns) task_ms += sums.reply_ms / users;
  add_turns(result, sessions, turns, task_ms, 1e3 * all.simulated_s);
  return result;
}

}  // namespace hardwire
