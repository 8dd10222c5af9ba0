#include "models/timing/latency.h"

#include <cmath>

namespace hardwire {

int wire_cycles(const Architecture& arch, double length_mm) {
  return static_cast<int>(std::ceil(length_mm * arch.technology.wire_ps_per_mm * arch.clock_mhz * 1e-6));
}

int beats(const Architecture& arch, int width) { return static_cast<int>(ceil_div(width, arch.vector.width)); }

}  // namespace hardwire
