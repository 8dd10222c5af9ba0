#include "models/timing/pcie_wire.h"

#include <algorithm>

#include "models/support/integers.h"

namespace hardwire {

double ns_per_byte(const Architecture& arch) {
  const auto& pcie = arch.pcie;
  constexpr double kEncoding = 128.0 / 130;
  constexpr double kUpkeepShare = 0.1;  // Acknowledgements, credit updates and clock compensation: see docs/host.md.
  const double gigatransfers_per_s = 1 << pcie.generation;
  return 8 / (gigatransfers_per_s * pcie.lanes * kEncoding * (1 - kUpkeepShare));
}

// A write holds a header credit and its data credits for a round trip, and the request for a read a header credit.
double burst_ns(const Architecture& arch, int64_t words, bool is_write) {
  const auto& pcie = arch.pcie;
  const auto packets = static_cast<double>(ceil_div(4 * words, pcie.max_payload_bytes));
  const int overhead = is_write ? kMemoryPacketOverheadBytes : kOtherPacketOverheadBytes;
  const double wire_ns = (4 * static_cast<double>(words) + packets * overhead) * ns_per_byte(arch);
  const int held_by_data =
      is_write ? pcie.data_credits * kBytesPerDataCredit / pcie.max_payload_bytes : pcie.header_credits;
  const double holding_ns = is_write ? wire_ns / packets : kMemoryPacketOverheadBytes * ns_per_byte(arch);
  return std::max(wire_ns, packets * (holding_ns + 2 * pcie.latency_ns) / std::min(pcie.header_credits, held_by_data));
}

double bulk_transfer_ns(const Architecture& arch, int64_t words, bool is_write) {
  const double latency_ns = is_write ? arch.pcie.latency_ns : 2 * arch.pcie.latency_ns + arch.host.memory_latency_ns;
  return latency_ns + burst_ns(arch, words, is_write);
}

}  // namespace hardwire
