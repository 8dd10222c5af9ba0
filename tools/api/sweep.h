// hardwire sweep: measures many designs and finds the best. docs/explore.md is the manual.
#pragma once

#include <optional>
#include <string>

#include "tools/api/command.h"
#include "tools/api/limits.h"

namespace hardwire::api {

inline constexpr CountRange kJobs{"--jobs", 1, 512};

struct SweepOptions {
  std::string file;         // The sweep file, in YAML.
  std::string output;       // The folder for the results. A rerun computes only the results that it lacks.
  std::optional<int> jobs;  // kJobs: forked worker processes. The default is all cores, or one for each MPI rank.
};

// Under MPI only the first rank has the result. The other ranks succeed with null `json` and empty `text`.
CommandResult sweep(const SweepOptions& options, const Observer& observer = {});

}  // namespace hardwire::api
