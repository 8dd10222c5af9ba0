// Reads request traces as Azure, BurstGPT, Mooncake, Qwen-Bailian and Vidur publish them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "models/workload/arrivals.h"
#include "models/workload/time_unit.h"

namespace hardwire {

struct Trace {
  Arrivals arrivals;                  // Every row, even an empty request, sorted by time and then by line.
  std::optional<TimeUnit> time_unit;  // Seconds if the times are dates. Unset if the trace has no times.
};

struct TraceOptions {
  std::optional<TimeUnit> time_unit;  // Required unless the columns' names give the unit.
  bool lengths_alone = false;         // The trace must have no time column, and every request gets time zero.
};

// Parses a table with named columns, or JSON Lines. An InputError names `source` and the line.
Trace parse_trace(std::string_view text, const std::string& source, const TraceOptions& options = {});
Trace read_trace(const std::filesystem::path& path, const TraceOptions& options = {});

}  // namespace hardwire
