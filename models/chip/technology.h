// The constants of a process node. models/presets/technology gives each its range, grade and source.
#pragma once

#include <string>

namespace hardwire {

struct Technology {
  std::string node;
  double logic_mtransistors_per_mm2 = 0;
  double rom_mbit_per_mm2 = 0;
  double rom_periphery_share = 0;
  double sram_mbit_per_mm2 = 0;
  double sram_periphery_share = 0;
  double wire_ps_per_mm = 0;
  double wire_tracks_per_um = 0;
  double rated_clock_mhz = 0;
  double register_bit_gates = 0;
  double product_bank_gates = 0;
  double lane_gates = 0;
  double multiplier_gates = 0;
  double vector_lane_gates = 0;
  double sorter_entry_gates = 0;
  double pcie_lane_mm2 = 0;
};

}  // namespace hardwire
