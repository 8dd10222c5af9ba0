// The designs that the RTL can build.
#pragma once

#include "models/image/design.h"

namespace hardwire {

// Throws an InputError that names what the RTL lacks.
void check_has_rtl(const Design& design);

// The same for what only the vector and attention units need.
void check_heads_tile_a_row(const Design& design);

}  // namespace hardwire
