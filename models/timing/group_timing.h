// The cycles of what only experts, groups of dies and HBM need. There is no RTL for these, so each borrows the depths
// of the nearest block that has some.
#pragma once

#include "models/timing/latency.h"

namespace hardwire {

Timing route_timing(const Architecture& arch, int experts, int active);
Timing combine_timing(const Architecture& arch, int width);

// A vector's way from the vector unit to the die's ports and back. The time on the links comes on top.
Timing port_timing(const Architecture& arch, const Buffer& vector, double reach_mm);

// The same work, once for each of a token's experts on the busiest die.
Timing for_each_expert(Timing timing);

// On a die with HBM every instruction is launched, a matrix streams in once for the wave, and KV for each token.
Timing with_hbm(const Architecture& arch, Timing timing);
Timing with_hbm(const Architecture& arch, Timing timing, const MatrixFormat& matrix);
Timing with_hbm(const Architecture& arch, Timing timing, const AttentionShape& shape);

}  // namespace hardwire
