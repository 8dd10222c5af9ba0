// How a server is built and run, and what its users expect of it.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "models/workload/arrivals.h"
#include "sim/pcie/faults.h"

namespace hardwire {

inline constexpr int kMaxCards = 256;

// What users expect of a request. An infinite time sets no limit.
struct Budget {
  static constexpr double kNoLimit = std::numeric_limits<double>::infinity();

  double reply_ms = kNoLimit, token_ms = kNoLimit, ttft_ms = kNoLimit;
  double share = 1;  // Of the requests, which must meet all three.

  // The largest of a request's times, each over its limit. The request meets the budget if that is at most 1.
  double ratio(double first_ms, double each_ms, double whole_ms) const;
  // The least ratio that `share` of the requests stay within.
  double ratio_at_share(Spool<double> ratios) const;
};

struct ServingPlan {
  struct Failure {
    int card = 0;
    LoadTime time{};
  };

  int cards = 1;            // Or kAuto, for the fewest that meet the budget.
  bool edge_first = false;  // A request that is too long, or would wait too long, goes to the remote service.
  std::optional<Failure> failure;
  std::optional<Faults> faults;  // Each card after the first takes the next seed.
  Budget budget;
  struct {
    double request_us = 0, token_us = 0, prefix_weight = 0;
  } router;
  struct {
    double max_wait_ms = 0, ttft_ms = 0, token_ms = 0, usd_per_million_input = 0, usd_per_million_output = 0;
  } remote;

  bool has_router() const { return cards != 1; }
};

// The one declaration of each number that --serving sets.
struct ServingSetting {
  std::string key;
  double& (*field)(ServingPlan&);
  double max;  // The minimum is always 0.
};
const std::vector<ServingSetting>& serving_settings();

// `plan` with the default numbers, then each KEY=VALUE. An override that could not change the result is refused.
ServingPlan with_settings(ServingPlan plan, const std::vector<std::string>& overrides = {});

}  // namespace hardwire
