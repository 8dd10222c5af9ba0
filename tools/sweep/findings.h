// Turns a finished sweep's records into its table, its page, its architecture files and its summary.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "tools/measure/result.h"
#include "tools/sweep/points.h"

namespace hardwire::sweep {

struct Findings {
  std::vector<int64_t> points;  // In ascending order.
  std::vector<int64_t> front;   // Sorted from best to worst in the first objective.
  std::set<int64_t> simulated;  // The front, and the points that came near it.
  int64_t computed = 0;         // How many points were not already in the folder.
  int workers = 0;
};

// A point's varied settings, then its results at `level`, then its accuracy.
Record gather(const SweepFile& file, const Points& points, const Folder& folder, int64_t point, Level level);

Result publish(const Findings& findings, const SweepFile& file, const Points& points, Folder& folder);

}  // namespace hardwire::sweep
