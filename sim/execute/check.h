// Whether a design's program can be run.
#pragma once

#include "models/image/design.h"

namespace hardwire {

// An unsound program, an instruction that is only timed, and sizes beyond the number formats are an InputError.
void check_executable(const Design& design);

}  // namespace hardwire
