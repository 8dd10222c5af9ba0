// What the ROMs' self-test gives on a chip with no fault, computed from the image and from no exported file.
#pragma once

#include <cstdint>

#include "rtl/export/units.h"

namespace hardwire {

struct SelfTest {
  uint32_t signature = 0;
  int64_t roms = 0;
  int64_t cycles = 0;  // At most.
};

SelfTest expected_self_test(const Design& design, const Rom& rom);

}  // namespace hardwire
