// RoPE's frequencies, from any of the ways in which a config spells them.
#pragma once

#include "models/network/shape.h"
#include "models/support/fields.h"

namespace hardwire {

inline constexpr int kMaxPositions = 1 << 30;

// Gives a shape that has its sizes its frequencies, and with YaRN its score factor and its longer context.
// `usual_theta` stands in if the config gives none.
void read_rope(const Fields& fields, double usual_theta, NetworkShape& shape);

}  // namespace hardwire
