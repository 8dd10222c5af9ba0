// RoPE's frequencies, from any of the ways in which a config spells them.
#pragma once

#include "models/network/shape.h"
#include "models/support/fields.h"

namespace hardwire {

inline constexpr int kMaxPositions = 1 << 30;

// Sets the frequencies of a shape whose sizes have been read. YaRN also sets the score factor and a longer context.
// `usual_theta` applies if the config has no rope_theta.
void read_rope(const Fields& fields, double usual_theta, NetworkShape& shape);

}  // namespace hardwire
