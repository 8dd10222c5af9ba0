// Whether a design keeps within the limits of its dies and its counters.
#pragma once

#include "models/image/design.h"

namespace hardwire {

// Throws DoesNotFit, naming what takes the room and what to change. An instruction too long to count is an InputError.
void check_fit(const Design& design);

}  // namespace hardwire
