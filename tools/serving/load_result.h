// The results of `hardwire sim` under load. docs/load.md lists their keys.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "models/image/image.h"
#include "models/workload/time_unit.h"
#include "tools/measure/measure.h"
#include "tools/serving/served.h"

namespace hardwire {

// Chip, performance, power and cost, and the keys under `requests`, `server` and `serving`. `equal` is given if the
// load was that workload, and `time_unit` if its times came from a trace.
Result describe_load(const Image& image, const Served& served, const std::optional<Workload>& equal = {},
                     std::optional<TimeUnit> time_unit = {});

// The keys under `requests` for so many prompt tokens, of which some were cached, and some repeat an earlier request.
void add_prefix_hits(Result& result, const Design& design, double input, double cached, double repeated);

// Never rounds a miss up to 100%.
std::string per_cent(double share);

// A file that holds what write_csv() gave, with no column, row or note of the user's.
OutputKind requests_csv_output();

// Equal requests, all at time zero.
Arrivals arrivals_of(const Workload& workload);

// One whole result for each number of users under `points`, each with its `limit`. Without a plan the curve is for one
// card.
Result users_curve(const Image& image, Workload workload, std::span<const int> users, Fidelity fidelity,
                   const std::optional<ServingPlan>& plan = {});

}  // namespace hardwire
