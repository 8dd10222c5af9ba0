// The rules that make a design safe to time, price, run and export.
#pragma once

#include "models/image/design.h"

namespace hardwire {

// Throws an InputError that names the first rule broken.
void check_design(const Design& design);

}  // namespace hardwire
