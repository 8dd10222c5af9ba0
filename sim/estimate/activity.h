// The work that a workload makes, in closed form.
#pragma once

#include "models/image/design.h"
#include "models/timing/performance.h"

namespace hardwire {

// Of one request. Its waves depend on the others, and are left at none.
Activity request_activity(const Design& design, int input_tokens, int output_tokens);

}  // namespace hardwire
