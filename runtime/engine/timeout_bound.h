// Derives the driver's timeout from a design, so that a slow card is never taken for a dead one.
#pragma once

#include "models/image/design.h"
#include "runtime/driver/completion_timeout.h"

namespace hardwire {

// Throws InputError if a token could be too slow for the bus's clock to time.
CompletionTimeout timeout_bound(const Design& design);

}  // namespace hardwire
