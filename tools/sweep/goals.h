// A sweep's constraints and objectives, and the Pareto front that they define.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "models/support/yaml.h"
#include "tools/sweep/record.h"

namespace hardwire::sweep {

struct Objective {
  std::string key, where;
  bool maximize = false;
};

struct Constraint {
  std::string key, where;
  std::string text;          // As written.
  double low = 0, high = 0;  // Inclusive bounds. One of the two may be infinite.
};

// "chip.area_mm2 <= 815", with <=, >=, <, > or ==.
Constraint parse_constraint(const YamlEntry& entry);

// Starts the reason of a point that crashed, hung or met an internal error.
inline constexpr const char* kFailedPrefix = "failed: ";

// The cell that counts the users whom a design's KV pages and slots cannot hold at once, to the end of their replies.
inline constexpr const char* kQueuedUsersCell = "queued_users";

// The cell that gives the relative error to allow for in a point's estimate.
inline constexpr const char* kEstimateErrorCell = "estimate_error";

// Whether a cell of this name may differ between the estimate and the cycle level.
bool depends_on_level(const std::string& name);

struct Score {
  std::vector<double> values;  // In the order of Goals::keys(). Empty if the point lacks any of the keys.
  bool feasible = false;
};

struct Goals {
  std::vector<Objective> objectives;
  std::vector<Constraint> constraints;

  // The objectives' keys, then the constraints'.
  std::vector<std::string> keys() const;

  // A user's speed leaves out the wait for KV pages or a slot, so the chip that serves one user at a time would win.
  // If a goal names that speed, this adds the constraint that no user queues.
  void forbid_queuing_if_speed_is_a_goal();

  // `reason` says why the point is not feasible.
  Score score(const Record& record, std::string& reason) const;

  // Whether a cycle-level record has a verdict. A run that failed says nothing of the design.
  bool is_decided_by(const Record& simulated) const;

  // The best that an estimated point could score at cycle level, if its error is within kEstimateErrorCell.
  Score best_case(const Record& estimated) const;

  // Whether `one` is at least as good as `other` in every objective, and better in one.
  bool dominates(const Score& one, const Score& other) const;

  // The indices of the Pareto front: the feasible scores that no other feasible score dominates, sorted from best to
  // worst in the first objective. Without objectives the front is empty.
  std::vector<size_t> front(const std::vector<Score>& scores) const;
};

}  // namespace hardwire::sweep
