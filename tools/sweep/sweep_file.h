// A sweep file, read and checked. docs/explore.md lists its keys.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>

#include "tools/sweep/goals.h"
#include "tools/sweep/grid.h"

namespace hardwire::sweep {

struct SearchSettings {
  int64_t points = 0;
  uint64_t seed = 1;
};

struct AccuracySettings {
  std::string where;
  std::filesystem::path text;
  bool calibrated = true;
  int context = 0;  // 0 for the default of `hardwire eval`.
  int max_windows = std::numeric_limits<int>::max();
  double timeout_s = 86'400;
};

struct SweepFile {
  std::filesystem::path path;
  Grid grid;  // With an axis for the model, the architecture and each key of the workload, varied or not.
  Goals goals;
  std::optional<SearchSettings> search;  // Set only if the budget is smaller than the grid.
  std::optional<AccuracySettings> accuracy;
  double timeout_s = 600;
  std::string draft_model;       // For the points whose speculation.method is `draft`.
  bool is_over_servers = false;  // Then every point is simulated, and none estimated.

  // Resolves `name` against the sweep file's folder if that path exists. Otherwise returns `name` unchanged.
  std::string locate(const std::string& name) const;
  int64_t points() const { return search ? search->points : grid.size(); }
};

SweepFile read_sweep_file(const std::filesystem::path& path);

}  // namespace hardwire::sweep
