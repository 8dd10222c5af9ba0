// What a chip is asked to do, and how long that takes.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <optional>

#include "models/chip/causes.h"

namespace hardwire {

// Equal requests, all submitted at time zero.
struct Workload {
  int input_tokens = 1024;
  int output_tokens = 1024;
  int users = 1;
};

// Times are as the host sees them, and are means over the users.
struct Performance {
  double ttft_ms = 0;
  std::optional<std::array<double, kCauseCount>> tpot_by_cause_us;  // A reply of one token has no gaps.
  std::optional<double> undivided_tpot_us;  // In their place from the RTL, which does not count causes.
  double simulated_s = 0;
  int64_t cycles = 0;

  bool has_tpot() const { return tpot_by_cause_us || undivided_tpot_us; }
  double tpot_us() const {
    return tpot_by_cause_us ? std::reduce(tpot_by_cause_us->begin(), tpot_by_cause_us->end()) : *undivided_tpot_us;
  }
};

}  // namespace hardwire
