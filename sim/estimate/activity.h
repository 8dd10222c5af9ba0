// The work that a workload makes, in closed form.
#pragma once

#include "models/image/design.h"
#include "models/timing/performance.h"

namespace hardwire {

// The activity of one request. The number of waves depends on the other requests, and is left at 0.
Activity request_activity(const Design& design, int input_tokens, int output_tokens);

}  // namespace hardwire
