// RoPE's frequencies, from any of the ways in which a config spells them.
#pragma once

#include <vector>

#include "models/network/fields.h"
#include "models/network/shape.h"

namespace hardwire {

// `shape` must have its sizes and its experts. `usual_theta` stands in if the config gives none.
std::vector<double> read_rope(const Fields& fields, double usual_theta, const NetworkShape& shape);

}  // namespace hardwire
