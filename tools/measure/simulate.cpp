#include "tools/measure/simulate.h"

#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <optional>
#include <vector>

#include "models/support/error.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "tools/measure/fault_counts.h"

namespace hardwire {
namespace {

// The limit on all users' prompts together, because the host holds them all in memory at once.
constexpr int64_t kMaxPromptTokens = 100'000'000;

double microseconds(BusTime time) { return std::chrono::duration<double, std::micro>(time).count(); }

}  // namespace

void warn_of_length(const Design& design, int64_t tokens) {
  const int trained = design.model.context_limit();
  if (tokens > trained) warn("the model was trained on at most " + with_commas(trained) + " positions");
}

void SeenTimes::add_first_token(double us) {
  ++first_tokens;
  first_tokens_us += us;
}

void SeenTimes::add_gap(double us, bool resumed) {
  ++gaps;
  gaps_us += us;
  if (!resumed) return;
  ++resumptions;
  resumptions_us += us;
}

Performance performance_of(const Design& design, const SeenTimes& seen, const DecodeGaps& gaps) {
  Performance performance;
  if (seen.first_tokens > 0) performance.ttft_ms = seen.first_tokens_us / 1e3 / static_cast<double>(seen.first_tokens);
  if (seen.gaps == 0) return performance;
  const double tpot_us = seen.gaps_us / static_cast<double>(seen.gaps);
  if (gaps.count == 0) {
    performance.undivided_tpot_us = tpot_us;
    return performance;
  }
  auto& causes = performance.tpot_by_cause_us.emplace();
  // The simulated period is whole picoseconds.
  const double cycles_per_us = 1e6 / std::round(1e6 / design.arch.clock_mhz);
  const double share_on_card = 1 - static_cast<double>(seen.resumptions) / static_cast<double>(seen.gaps);
  for (int cause = 0; cause < kCauseCount; ++cause) {
    causes[cause] =
        share_on_card * static_cast<double>(gaps.cycles[cause]) / static_cast<double>(gaps.count) / cycles_per_us;
  }
  causes[kOtherTokens] += seen.resumptions_us / static_cast<double>(seen.gaps);
  // What the link adds to the gaps that the card saw, to the picosecond.
  causes[kHost] += std::round((tpot_us - performance.tpot_us()) * 1e6) / 1e6;
  return performance;
}

Performance simulate(const Design& design, std::span<const Request> requests, const Instruments& instruments,
                     int times_each) {
  System system = instruments.card ? System(design, instruments.card, instruments.timeline)
                                   : System(design, instruments.executor, instruments.timeline, instruments.checker);
  system.inject(instruments.faults);
  Engine engine(system.bus(), design);
  if (instruments.prepare) {
    instruments.prepare(engine);
    system.restart_clock();
  }
  const BusTime start = system.bus().now();
  SeenTimes seen;
  const std::function<void(const Request&, BusTime, int)> send = [&](const Request& request, BusTime sent, int left) {
    engine.submit(request, [&, sent, left, previous = std::optional<BusTime>()](const Output& output) mutable {
      if (!output.token) return;
      const double us = microseconds(output.time - previous.value_or(sent));
      previous ? seen.add_gap(us, output.resumed) : seen.add_first_token(us);
      previous = output.time;
      if (instruments.listener) instruments.listener(output);
      if (instruments.has_enough && instruments.has_enough()) engine.cancel(output.request);
      if (output.finish && left > 1) send(request, output.time, left - 1);
    });
  };
  for (const Request& request : requests) send(request, start, times_each);
  engine.run();
  if (instruments.fault_counts != nullptr) instruments.fault_counts->add(system, engine);

  Performance performance = performance_of(design, seen, system.decode_gaps());
  performance.simulated_s = system.simulated_s();
  performance.cycles = system.cycles();
  performance.preemptions = static_cast<double>(engine.load().preemptions);
  performance.activity = system.activity();
  return performance;
}

Performance simulate(const Design& design, const Workload& workload, const Instruments& instruments) {
  check_lengths(design, workload.input_tokens, workload.output_tokens);
  if (const int64_t tokens = int64_t{workload.users} * workload.input_tokens; tokens > kMaxPromptTokens) {
    throw InputError(fmt::format("the prompts of {} users have {} tokens in all, and the limit at cycle level is {}",
                                 with_commas(workload.users), with_commas(tokens), with_commas(kMaxPromptTokens)),
                     "fewer users, shorter prompts, or --fidelity estimate");
  }
  const Request request{.prompt = std::vector<int>(workload.input_tokens),
                        .max_tokens = workload.output_tokens,
                        .hides_limit = true,
                        .uses_prefix_cache = false};
  return simulate(design, std::vector(workload.users, request), instruments, workload.requests_per_user);
}

}  // namespace hardwire
