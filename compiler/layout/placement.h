// A floorplan on the manufacturing grid, with a name for each part.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/image/design.h"

namespace hardwire {

inline constexpr int kNmPerUm = 1000;

// In nanometres, from the die's lower left corner. DEF and GDS coordinates have 32 bits.
struct Box {
  int32_t x = 0, y = 0, width = 0, height = 0;
};

struct Macro {
  std::string name;  // Unique on its die.
  Part part;
  Box box;  // Inside the part's rectangle, so that rounding makes no overlap.
};

struct Die {
  std::string name;
  int copies = 1;
  Box box;
  std::vector<Macro> macros;
};

// A Die for each of the design's floorplans. A length beyond 32 bits is an InputError.
std::vector<Die> dies_of(const Design& design);

}  // namespace hardwire
