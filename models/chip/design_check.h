// The rules that make a design safe to run.
#pragma once

#include "models/chip/design.h"

namespace hardwire {

// Throws an InputError that names the first rule broken.
void check_design(const Design& design);

}  // namespace hardwire
