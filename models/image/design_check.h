// The rules that make a design safe to time, price, run and export.
#pragma once

#include "models/image/design.h"

namespace hardwire {

// Throws an InputError that names the first rule broken.
void check_design(const Design& design);

// The part of check_design() that is due again once a design has been given its draft model.
void check_speculation(const Design& design);

}  // namespace hardwire
