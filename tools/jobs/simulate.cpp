#include "tools/jobs/simulate.h"

#include <chrono>
#include <cmath>
#include <optional>
#include <vector>

#include "models/support/progress.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

double microseconds(BusTime time) { return std::chrono::duration<double, std::micro>(time).count(); }

}  // namespace

void warn_of_length(const Design& design, int64_t tokens) {
  const int trained = design.model.max_positions;
  if (trained > 0 && tokens > trained) warn("the model was trained on at most " + with_commas(trained) + " positions");
}

Performance simulate(const Design& design, std::span<const Request> requests, const Instruments& instruments) {
  System system = instruments.card ? System(design, instruments.card, instruments.timeline)
                                   : System(design, instruments.executor, instruments.timeline, instruments.checker);
  Engine engine(system.bus(), design);
  const BusTime start = system.bus().now();
  double first_tokens_us = 0;
  double gaps_us = 0;
  int64_t gap_count = 0;
  for (const Request& request : requests) {
    engine.submit(request, [&, previous = std::optional<BusTime>()](const Output& output) mutable {
      (previous ? gaps_us : first_tokens_us) += microseconds(output.time - previous.value_or(start));
      gap_count += previous ? 1 : 0;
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
    // What the link adds to the gaps that the card saw, to the picosecond.
    causes[kHost] += std::round((gaps_us / count - performance.tpot_us()) * 1e6) / 1e6;
  } else if (gap_count > 0) {
    performance.undivided_tpot_us = gaps_us / static_cast<double>(gap_count);
  }
  return performance;
}

Performance simulate(const Design& design, const Workload& workload, const Instruments& instruments) {
  check_lengths(design, workload.input_tokens, workload.output_tokens);
  const Request request{.prompt = std::vector<int>(workload.input_tokens), .max_tokens = workload.output_tokens};
  return simulate(design, std::vector(workload.users, request), instruments);
}

}  // namespace hardwire
