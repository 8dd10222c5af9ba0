#include "sim/pcie/wire.h"

#include <fmt/core.h>

#include <bit>

#include "models/support/error.h"

namespace hardwire {

double ns_per_byte(const Architecture& arch) {
  const auto& pcie = arch.pcie;
  if (pcie.generation < 3 || pcie.generation > 5) {
    throw InputError(fmt::format("pcie.generation is {}; generations 3, 4 and 5 are modelled", pcie.generation));
  }
  if (pcie.max_payload_bytes < 128 || pcie.max_payload_bytes > 4096 ||
      !std::has_single_bit(static_cast<unsigned>(pcie.max_payload_bytes))) {
    throw InputError(fmt::format("pcie.max_payload_bytes is {}; it must be a power of two from 128 to 4096",
                                 pcie.max_payload_bytes));
  }
  if (const int least = pcie.max_payload_bytes / kBytesPerDataCredit; pcie.data_credits < least) {
    throw InputError(fmt::format("pcie.data_credits is {}, and one full packet needs {}", pcie.data_credits, least),
                     "raise it, or lower pcie.max_payload_bytes");
  }
  constexpr double kEncoding = 128.0 / 130;
  constexpr double kUpkeepShare = 0.1;  // Acknowledgements, credit updates and clock compensation: see docs/host.md.
  const double gigatransfers_per_s = 1 << pcie.generation;
  return 8 / (gigatransfers_per_s * pcie.lanes * kEncoding * (1 - kUpkeepShare));
}

}  // namespace hardwire
