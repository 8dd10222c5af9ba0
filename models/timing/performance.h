// A workload, and the times and activity counts of running it.
#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "models/timing/causes.h"

namespace hardwire {

// Equal requests. Each user sends one at time zero, and the next as soon as a reply ends.
struct Workload {
  int input_tokens = 1024;
  int output_tokens = 1024;
  int users = 1;
  int requests_per_user = 1;
  int cached_tokens = 0;  // The start of each prompt, which the card already holds. Only an estimate takes it.

  int64_t requests() const { return int64_t{users} * requests_per_user; }
};

// The work done in a run, from which its energy follows. An estimate's counts need not be whole.
struct Activity {
  struct Counts {
    double tokens = 0;
    double kv_positions = 0;  // Cached positions that attention read, over all those tokens.
  };
  std::vector<Counts> instructions;  // As in the program. Empty if nothing ran.
  double waves = 0;
  // How often a sleeping card was woken, and how long it was awake in all. With no wake, it never slept.
  double wakes = 0, awake_s = 0;
  double pcie_bytes = 0;  // In both directions, with the packets' overhead.
  double link_bytes = 0;  // Between dies, with overhead, counted at every hop.
  // The time in which a GPU's kernels compute or stream, summed over the GPUs.
  double gpu_working_s = 0;
  double sum_escapes = 0;  // All-reduces that were repeated at full width. Only a run with values can have any.

  double kv_memory_bytes = 0;                    // To and from the memories beside the dies.
  double spilled_pages = 0, restored_pages = 0;  // KV pages sent to the host, and back.

  // A step verifies its proposed tokens up to the first that is rejected. The rest count as neither.
  struct {
    double steps = 0, proposed = 0, accepted = 0, rejected = 0;
  } speculation;
  std::vector<Activity> draft;  // Holds the draft model's, if there is one.

  Activity& operator+=(const Activity& more);
  Activity& operator*=(double times);
};

// The draft model's work. Its die wakes and sleeps with the card.
Activity draft_activity(const Activity& card);

// Times are as the host sees them, and are means over the users.
struct Performance {
  double ttft_ms = 0;
  std::optional<std::array<double, kCauseCount>> tpot_by_cause_us;  // A reply of one token has no gaps.
  std::optional<double> undivided_tpot_us;  // Set instead by the RTL, which does not count causes.
  double simulated_s = 0;
  int64_t cycles = 0;
  double preemptions = 0;            // Requests pre-empted because KV pages ran out.
  std::optional<Activity> activity;  // Absent for the RTL, which has no counters.

  bool has_tpot() const { return tpot_by_cause_us || undivided_tpot_us; }
  double tpot_us() const {
    return tpot_by_cause_us ? std::reduce(tpot_by_cause_us->begin(), tpot_by_cause_us->end()) : *undivided_tpot_us;
  }
};

}  // namespace hardwire
