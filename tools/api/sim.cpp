#include "tools/api/sim.h"

#include <utility>

#include "sim/card/timeline.h"
#include "tools/api/internal.h"
#include "tools/api/load_run.h"
#include "tools/measure/power_result.h"
#include "tools/serving/load_result.h"

namespace hardwire::api {

CommandResult sim(const SimOptions& options, const Observer& observer) {
  return guarded(observer, [&] {
    check_paths({{"DESIGN", options.design},
                 {"--arch", options.architecture.arch},
                 {"--requests", options.load.requests},
                 {"--routing", options.routing}},
                {{"--csv", options.load.csv, requests_csv_output}, {"--timeline", options.timeline, timeline_output}});
    const LoadRun load(options.load, options.timeline.has_value());
    Timeline timeline;
    Result result = load.run(open_design(options.design, options.architecture, options.routing),
                             options.timeline ? &timeline : nullptr)
                        .result;
    check_cooled(result);
    if (options.timeline) timeline.write(*options.timeline);
    return succeeded(std::move(result));
  });
}

}  // namespace hardwire::api
