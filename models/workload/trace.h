// Reads request traces as Azure, BurstGPT, Mooncake, Qwen-Bailian and Vidur publish them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/workload/arrivals.h"
#include "models/workload/time_unit.h"

namespace hardwire {

struct Trace {
  std::vector<Arrival> arrivals;  // Every row, empty requests too. Those of one time keep the file's order.
  bool has_prefix_hashes = false;
  std::optional<TimeUnit> time_unit;  // Seconds for dates, and nothing for lengths alone.
};

struct TraceOptions {
  std::optional<TimeUnit> time_unit;  // Needed unless the trace settles it.
  bool lengths_alone = false;         // The trace must then have no times. Its requests are all at time zero.
};

// A table with named columns, or a JSON object on each line. An InputError names `source` and the line.
Trace parse_trace(std::string_view text, const std::string& source, const TraceOptions& options = {});
Trace read_trace(const std::filesystem::path& path, const TraceOptions& options = {});

}  // namespace hardwire
