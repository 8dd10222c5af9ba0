#include "tools/measure/measure.h"

#include "models/support/progress.h"
#include "sim/estimate/estimate.h"
#include "tools/measure/simulate.h"

namespace hardwire {

Performance perform(const Design& design, const Workload& workload, Fidelity fidelity, const Instruments* instruments) {
  check_lengths(design, workload.input_tokens, workload.output_tokens);
  if (fidelity == Fidelity::kEstimate) return estimate(design, workload);
  return simulate(design, workload, instruments != nullptr ? *instruments : Instruments{});
}

Result describe(const Image& image, const Workload& workload, const Performance& performance, Fidelity fidelity,
                double wall_s) {
  Result result;
  result.add_chip(image);
  result.add_performance(workload, performance, kFidelityNames[static_cast<int>(fidelity)], wall_s);
  result.add_power_and_cost(image.design, performance.activity, performance.simulated_s,
                            static_cast<double>(workload.requests()) * workload.output_tokens);
  result.add_prices(image.design, workload);
  result.add_kv_traffic_and_speculation(image.design, performance.activity.value_or(Activity{}),
                                        performance.simulated_s, /*has_values=*/false);
  return result;
}

Result measure(const Image& image, const Workload& workload, Fidelity fidelity, const Instruments* instruments) {
  const Stopwatch watch;
  const Performance performance = perform(image.design, workload, fidelity, instruments);
  return describe(image, workload, performance, fidelity, watch.seconds());
}

}  // namespace hardwire
