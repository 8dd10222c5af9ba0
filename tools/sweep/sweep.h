// Runs a sweep: every point at estimate level, then its front at cycle level. docs/explore.md is the manual.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "tools/measure/result.h"
#include "tools/sweep/points.h"

namespace hardwire::sweep {

struct Options {
  std::filesystem::path folder;
  int jobs = 0;  // See Pool.
  // Called in the worker's process before each task, with the point's varied settings.
  std::function<void(const Cells& varied, Level level)> before_task;
};

// Under MPI, only the first rank has a result.
std::optional<Result> run_sweep(const std::filesystem::path& file, const Options& options);

}  // namespace hardwire::sweep
