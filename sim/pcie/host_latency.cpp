#include "sim/pcie/host_latency.h"

#include <algorithm>

#include "models/support/integers.h"
#include "models/timing/pcie_wire.h"
#include "rtl/spec/registers.h"

namespace hardwire {
namespace {

// Time on the wire of a memory read or write that carries `bytes`.
double request_ns(const Architecture& arch, int bytes) {
  return (kMemoryPacketOverheadBytes + bytes) * ns_per_byte(arch);
}

double word_write_ns(const Architecture& arch) { return request_ns(arch, 4); }
double completion_write_ns(const Architecture& arch) { return request_ns(arch, 4 * registers::Completion::kWords); }

// The card asks for a packet's worth at a time, as fast as its header credits allow. The responses leave back to back
// after the last response that has to wait for its request. That response is the first, the first of the last round of
// credits, or the very last.
double read_ns(const Architecture& arch, int64_t bytes) {
  const auto& pcie = arch.pcie;
  const int64_t packets = ceil_div(bytes, pcie.max_payload_bytes);
  const double ask_ns = request_ns(arch, 0);
  const double round_ns = std::max(ask_ns + 2 * pcie.latency_ns, pcie.header_credits * ask_ns);
  const auto end_if_waits_for = [&](int64_t packet) {
    const int64_t round = packet / pcie.header_credits, place = packet % pcie.header_credits;
    const int64_t answers = bytes - packet * pcie.max_payload_bytes + (packets - packet) * kOtherPacketOverheadBytes;
    return round * round_ns + (place + 1) * ask_ns + answers * ns_per_byte(arch);
  };
  const int64_t last = packets - 1;
  return 2 * pcie.latency_ns + arch.host.memory_latency_ns +
         std::max({end_if_waits_for(0), end_if_waits_for(last - last % pcie.header_credits), end_if_waits_for(last)});
}

}  // namespace

double doorbell_ns(const Architecture& arch) { return word_write_ns(arch) + arch.pcie.latency_ns; }

double command_ns(const Architecture& arch) {
  return doorbell_ns(arch) + read_ns(arch, 4 * registers::Descriptor::kWords);
}

double submission_ns(const Architecture& arch, int64_t prompt_tokens, int64_t pages) {
  return command_ns(arch) + read_ns(arch, 4 * (pages + prompt_tokens));
}

double delivery_ns(const Architecture& arch) {
  const double credit_wait_ns = arch.pcie.header_credits == 1 ? 2 * arch.pcie.latency_ns : 0;
  return completion_write_ns(arch) + credit_wait_ns + word_write_ns(arch) + arch.pcie.latency_ns +
         arch.host.interrupt_latency_ns;
}

// A token is two posted writes, its completion and its interrupt, and each holds a header credit and a data credit
// for a round trip. A token also holds a ring entry until the driver's doorbell is back.
double shortest_token_gap_ns(const Architecture& arch) {
  const auto& pcie = arch.pcie;
  const double wire_ns = completion_write_ns(arch) + word_write_ns(arch);
  const double credits_ns = (wire_ns + 4 * pcie.latency_ns) / std::min(pcie.header_credits, pcie.data_credits);
  const double ring_ns =
      (delivery_ns(arch) + word_write_ns(arch) + pcie.latency_ns) / (1 << registers::bar::kRingsLog2Entries.reset);
  return std::max({wire_ns, credits_ns, ring_ns});
}

}  // namespace hardwire
