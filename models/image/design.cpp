#include "models/image/design.h"

#include <algorithm>

namespace hardwire {

const Layout& Design::largest_die() const { return *std::ranges::max_element(layouts, {}, &Layout::area_mm2); }

Contents Design::contents() const {
  Contents total;
  for (const Layout& layout : layouts) {
    const Contents one = layout.contents();
    for (int die = 0; die < layout.dies; ++die) total += one;
  }
  return total;
}

}  // namespace hardwire
