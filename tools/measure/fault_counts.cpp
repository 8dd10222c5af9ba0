#include "tools/measure/fault_counts.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "models/support/text.h"

namespace hardwire {
namespace {

std::string nonzero_counts(const Json& counts) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts.items()) {
    if (count > 0) parts.push_back(fmt::format("{} {}", name, with_commas(count.get<int64_t>())));
  }
  return parts.empty() ? "none" : join(parts);
}

}  // namespace

void FaultCounts::add(const System& system, const Engine& engine) {
  for (int kind = 0; kind < kFaultKindCount; ++kind) struck[kind] += system.faults_struck()[kind];
  recoveries += engine.recoveries();
}

void add_faults(Result& result, const FaultCounts& counts) {
  Json struck;
  for (int kind = 0; kind < kFaultKindCount; ++kind) struck[kFaultNames[kind]] = counts.struck[kind];
  const Recoveries& did = counts.recoveries;
  const Json recoveries = {{"polled_completions", did.polled_completions},
                           {"full_rings", did.full_rings},
                           {"timeouts", did.timeouts},
                           {"resets", did.resets},
                           {"resubmitted", did.resubmitted}};
  result.say("Faults", nonzero_counts(struck));
  result.say("Driver", nonzero_counts(recoveries));
  result.json()["faults"] = {{"struck", struck}, {"recoveries", recoveries}};
}

}  // namespace hardwire
