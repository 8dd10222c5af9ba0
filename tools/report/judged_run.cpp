#include "tools/report/judged_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/support/text.h"
#include "sim/estimate/estimate.h"
#include "tools/serving/load_result.h"
#include "tools/serving/router.h"

namespace hardwire {

Cost JudgedRun::cost(const Design& design, const Power& drawn) const {
  return cost_of(design, drawn, simulated().output_tokens / performance.simulated_s / cards(), cards());
}

SimulatedRun JudgedRun::simulated() const {
  if (!served) return {performance, fidelity, static_cast<double>(workload.requests()) * workload.output_tokens};
  return {performance, fidelity, static_cast<double>(served->card_tokens()), cards(),
          std::min(to_seconds(served->requests.back().arrival.time), performance.simulated_s)};
}

Arrivals JudgedRun::arrivals() const {
  if (!served) return arrivals_of(workload);
  Arrivals all;
  all.origins = served->origins;
  for (const RequestRecord& request : served->requests) {
    if (!request.arrival.is_empty()) all.push_back(request.arrival);
  }
  return all;
}

std::optional<Workload> JudgedRun::typical(const Design& design) const {
  if (!served) return workload;
  Arrivals done;
  double held_s = 0, busy_s = 0;
  for (const RequestRecord& request : served->requests) {
    if (request.status != RequestRecord::kCompleted || request.card == RequestRecord::kRemote) continue;
    done.push_back(request.arrival);
    held_s += to_seconds(request.last_token - request.admitted);
  }
  if (done.empty()) return std::nullopt;
  for (const CardUse& card : served->cards) busy_s += card.busy_s;
  done.sort(&Arrival::tokens);
  Workload median{done[done.size() / 2].input_tokens, done[done.size() / 2].output_tokens};
  median.users = std::clamp(static_cast<int>(std::lround(held_s / busy_s)), 1, users_at_once(design, median));
  return median;
}

std::optional<JudgedRun> JudgedRun::on_full_card(const Design& design) const {
  std::optional<Workload> full = typical(design);
  if (!full) return std::nullopt;
  full->users = users_at_once(design, *full);
  const Workload mean = mean_request(design, arrivals());
  full->cached_tokens = static_cast<int>(int64_t{full->input_tokens} * mean.cached_tokens / mean.input_tokens);
  return JudgedRun{*full, Fidelity::kEstimate, estimate(design, *full)};
}

std::string JudgedRun::description() const {
  const Arrivals all = arrivals();
  if (all.empty()) return "no request with both a prompt and a reply";
  double input = 0, output = 0;
  bool are_equal = true;
  const Arrival first = all.front();
  for (const Arrival& arrival : all) {
    input += arrival.input_tokens;
    output += arrival.output_tokens;
    are_equal &= arrival.input_tokens == first.input_tokens && arrival.output_tokens == first.output_tokens;
  }
  const auto mean = [&](double total) { return std::llround(total / static_cast<double>(all.size())); };
  const double span_s = to_seconds(all.back().time);
  return fmt::format("{}, {} in and {} out{}{}, on {}",
                     span_s > 0 ? fmt::format("{} over {} s", counted(std::ssize(all), "request"), figure(span_s))
                                : counted(std::ssize(all), "user"),
                     counted(mean(input), "token"), with_commas(mean(output)), are_equal ? "" : " on average",
                     workload.requests_per_user > 1 ? fmt::format(" {} times each", workload.requests_per_user) : "",
                     counted(cards(), "card"));
}

}  // namespace hardwire
