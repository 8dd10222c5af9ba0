// Fits rtl/links to a design of two dies: its limits, its parameters and its ROM.
#pragma once

#include <cstdint>

#include "rtl/export/command.h"
#include "rtl/export/units.h"

namespace hardwire {

// As in rtl/links/link_pkg.sv.
inline constexpr int kMaxPayloadBytes = 256, kPacketHeaderBytes = 8;
inline constexpr int kFormatLsb = kRtlAddressBits - 3;

// Throws an InputError for two dies that the RTL cannot join.
void check_links(const Design& design);

bool is_built_collective(const Instruction& instruction);

// link.latency_ns and link.retry_ns include the ports' own registers. This is what they leave for the wires.
struct WireTiming {
  int64_t packet_cycles = 0;  // From a packet's last bit leaving, to its arrival.
  int64_t sideband_cycles = 0;
};
WireTiming wire_timing(const Design& design);

// The top bits of an instruction's result address, which say whether the link takes that result.
int64_t sent_format_bits(const Design& design, int instruction);

RtlParameters pair_parameters(const Design& design);

// In a group, these take a DieShare's design and ROM.
RtlParameters stage_links_parameters(const Design& design, int stage);
void write_collective_rom(const Design& design, const Rom& rom, int stage, const RomSink& sink);

}  // namespace hardwire
