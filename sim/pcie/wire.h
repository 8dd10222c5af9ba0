// How long bytes take on a PCIe link.
#pragma once

#include "models/settings/architecture.h"

namespace hardwire {

inline constexpr int kBytesPerDataCredit = 16;

// Framing, sequence number, header and CRC. A 64-bit memory address makes the header a word longer.
inline constexpr int kMemoryPacketOverheadBytes = 24;
inline constexpr int kOtherPacketOverheadBytes = 20;

// The time of one byte of a packet, over all lanes.
double ns_per_byte(const Architecture& arch);

}  // namespace hardwire
