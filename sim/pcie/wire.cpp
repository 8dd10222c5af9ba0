#include "sim/pcie/wire.h"

namespace hardwire {

double ns_per_byte(const Architecture& arch) {
  const auto& pcie = arch.pcie;
  constexpr double kEncoding = 128.0 / 130;
  constexpr double kUpkeepShare = 0.1;  // Acknowledgements, credit updates and clock compensation: see docs/host.md.
  const double gigatransfers_per_s = 1 << pcie.generation;
  return 8 / (gigatransfers_per_s * pcie.lanes * kEncoding * (1 - kUpkeepShare));
}

}  // namespace hardwire
