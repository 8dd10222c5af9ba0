#include "tools/jobs/simulate.h"

#include <chrono>
#include <optional>
#include <vector>

#include "sim/system/system.h"

namespace hardwire {
namespace {

double microseconds(BusTime time) { return std::chrono::duration<double, std::micro>(time).count(); }

}  // namespace

Performance simulate(const Design& design, std::span<const Request> requests, const Instruments& instruments) {
  System system(design, instruments.executor, instruments.timeline);
  Engine engine(system.bus(), design);
  const BusTime start = system.bus().now();
  double first_tokens_us = 0;
  double gaps_us = 0;
  for (const Request& request : requests) {
    engine.submit(request, [&, previous = std::optional<BusTime>()](const Output& output) mutable {
      (previous ? gaps_us : first_tokens_us) += microseconds(output.time - previous.value_or(start));
      previous = output.time;
      if (instruments.listener) instruments.listener(output);
    });
  }
  engine.run();

  Performance performance{.ttft_ms = first_tokens_us / 1e3 / static_cast<double>(requests.size()),
                          .simulated_s = system.simulated_s(),
                          .cycles = system.cycles()};
  if (const DecodeGaps& gaps = system.decode_gaps(); gaps.count > 0) {
    const auto count = static_cast<double>(gaps.count);
    auto& causes = performance.tpot_by_cause_us.emplace();
    for (int cause = 0; cause < kCauseCount; ++cause) {
      causes[cause] = static_cast<double>(gaps.cycles[cause]) / count / design.arch.clock_mhz;
    }
    causes[kHost] += gaps_us / count - performance.tpot_us();
  }
  return performance;
}

Performance simulate(const Design& design, const Workload& workload, const Instruments& instruments) {
  check_lengths(design, workload.input_tokens, workload.output_tokens);
  const Request request{.prompt = std::vector<int>(workload.input_tokens), .max_tokens = workload.output_tokens};
  return simulate(design, std::vector(workload.users, request), instruments);
}

}  // namespace hardwire
