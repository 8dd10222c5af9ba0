// The supply that a clock needs, its effect on energy, and what each byte over a link adds. Energies are before the
// regulator's loss.
#pragma once

#include <optional>

#include "models/image/design.h"
#include "models/physical/fit.h"

namespace hardwire {

// The fastest clock at a supply, by the alpha-power law.
double clock_mhz_at(const Technology& technology, double volts);

// A rated clock that no pipeline meets, or a clock that needs more than technology.max_v. A GPU's clock is quoted.
std::optional<Misfit> clock_misfit(const Design& design);

// Scales an energy on the die from the nominal supply to the design's.
double switching_scale(const Architecture& arch);

double pcie_pj_per_byte(const Architecture& arch);
double link_pj_per_byte(const Architecture& arch);

double kv_memory_pj_per_byte(const Architecture& arch);

// Over all the dies.
int memory_devices(const Design& design);

// HBM and LPDDR have coolers of their own, while bonded SRAM lies under the die's.
inline bool is_beside_die(const Architecture& arch) { return arch.kv.memory != KvMemory::kStacked; }

// The power of a KV memory whose traffic takes `traffic_w`, unless that heats the die. No memory ever sleeps.
double beside_dies_w(const Design& design, double traffic_w);

// What the traffic takes at all the memories' bandwidth.
double full_stream_w(const Design& design);

}  // namespace hardwire
