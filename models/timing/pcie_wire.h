// How long bytes take on a PCIe link.
#pragma once

#include <cstdint>

#include "models/settings/architecture.h"

namespace hardwire {

inline constexpr int kBytesPerDataCredit = 16;

// Framing, sequence number, header and CRC. A 64-bit memory address makes the header a word longer.
inline constexpr int kMemoryPacketOverheadBytes = 24;
inline constexpr int kOtherPacketOverheadBytes = 20;

// The time of one byte of a packet, over all lanes.
double ns_per_byte(const Architecture& arch);

// Full packets back to back that carry `words` in one direction, as fast as the wire and the credits allow.
double burst_ns(const Architecture& arch, int64_t words, bool is_write);

// A KV page or an adapter, from the card's first packet until the last has arrived.
double bulk_transfer_ns(const Architecture& arch, int64_t words, bool is_write);

}  // namespace hardwire
