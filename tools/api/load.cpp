#include "tools/api/load.h"

#include <algorithm>

#include "models/workload/arrivals.h"
#include "models/workload/time_unit.h"
#include "sim/pcie/faults.h"
#include "tools/measure/measure.h"
#include "tools/serving/plan.h"

namespace hardwire::api {

const CountRange kInputTokens{"--input-tokens", 1};
const CountRange kOutputTokens{"--output-tokens", 1};
const CountRange kUsers{"--users", 1, kMaxUsers};
const CountRange kRequestsPerUser{"--requests-per-user", 1, kMaxRequestsPerUser};
const CountRange kArrivals{"--arrivals", 1, kMaxArrivals};
const CountRange kTurns{"--turns", 1, kMaxTurns};
const CountRange kContextTokens{"--context-tokens", 0};
const RealRange kToolTime{"--tool-ms", 0, 3.6e6};
const CountRange kCards{"--cards", 1, kMaxCards, "auto"};
const CountRange kFailedCard{"--fail-card's card", 0, kMaxCards - 1};
const RealRange kTimeScale{"--time-scale", 0, 1e9};
const RealRange kRate{"--rate", 1e-6, 1e9};
const RealRange kFailureTime{"--fail-card's time", 0, to_seconds(kMaxLoadSpan)};
const Choice kFidelity{"--fidelity", kFidelityNames};
const Choice kTimeUnit{"--time-unit", kTimeUnitNames};

std::vector<std::string> serving_keys() {
  std::vector<std::string> keys(serving_settings().size());
  std::ranges::transform(serving_settings(), keys.begin(), &ServingSetting::key);
  return keys;
}

std::vector<std::string> fault_kinds() { return {kFaultNames.begin(), kFaultNames.end()}; }

}  // namespace hardwire::api
