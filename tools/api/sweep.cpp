#include "tools/api/sweep.h"

#include <utility>

#include "tools/api/internal.h"
#include "tools/sweep/sweep.h"

namespace hardwire::api {

CommandResult sweep(const SweepOptions& options, const Observer& observer) {
  return guarded(observer, [&] {
    kJobs.check(options.jobs);
    std::optional<Result> result = hardwire::sweep::run_sweep(options.file, {options.output, options.jobs.value_or(0)});
    return result ? succeeded(std::move(*result)) : CommandResult();
  });
}

}  // namespace hardwire::api
