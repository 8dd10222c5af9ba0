// Declares the constants of a process node.
#include "models/settings/setting_table.h"

namespace hardwire {

std::vector<Setting> technology_settings() {
  return {
      {SETTING(technology.logic_mtransistors_per_mm2), 1, 10'000, "Logic density, as whole chips reach it."},
      {SETTING(technology.rom_mbit_per_mm2), 1, 10'000, "Density of a ROM macro 8,192 words deep."},
      {SETTING(technology.rom_periphery_share), 0, 1, "The part of that macro's area that does not shrink with depth."},
      {SETTING(technology.sram_mbit_per_mm2), 1, 10'000, "Density of an SRAM macro 8,192 words deep."},
      {SETTING(technology.sram_periphery_share), 0, 1,
       "The part of that macro's area that does not shrink with depth."},
      {SETTING(technology.wire_ps_per_mm), 1, 10'000, "Delay of a long repeated wire."},
      {SETTING(technology.wire_tracks_per_um), 0.1, 1000, "Long wires in a micron of channel, over all its layers."},
      {SETTING(technology.rated_clock_mhz), 10, 5000,
       "The clock that the pipelines and macros meet at the nominal voltage. A faster one gets a warning."},
      {SETTING(technology.register_bit_gates), 1, 1000, "A bit of a memory too shallow for a macro, in NAND2 gates."},
      {SETTING(technology.product_bank_gates), 1, 10'000'000, "The products that a tile's lanes share, likewise."},
      {SETTING(technology.lane_gates), 1, 100'000,
       "A select-add lane with its share of the rest of the tile, likewise."},
      {SETTING(technology.multiplier_gates), 1, 100'000, "One of attention's multipliers with its adder, likewise."},
      {SETTING(technology.vector_lane_gates), 1, 1'000'000, "One value's share of the vector unit, likewise."},
      {SETTING(technology.sorter_entry_gates), 1, 100'000, "One candidate of one of the sampler's sorters, likewise."},
      {SETTING(technology.pcie_lane_mm2), 0, 100, "A PCIe lane's PHY with its share of the controller."},
      {SETTING(technology.nominal_v), 0.2, 5, "The supply at the rated clock, at which the energies below hold."},
      {SETTING(technology.min_v), 0.1, 5, "The lowest supply, however slow the clock."},
      {SETTING(technology.threshold_v), 0, 2, "The supply at which gates stop switching."},
      {SETTING(technology.speed_exponent), 1.1, 2,
       "The clock is in proportion to (V - threshold) to this power, over V."},
      {SETTING(technology.rom_pj_per_bit), 0, 100, "Reading a bit of ROM."},
      {SETTING(technology.sram_pj_per_bit), 0, 100, "Reading or writing a bit of SRAM."},
      {SETTING(technology.lane_pj), 0, 100, "A lane's selecting and adding one product."},
      {SETTING(technology.add_pj), 0, 100, "Adding or comparing two 32-bit integers."},
      {SETTING(technology.multiply_pj), 0, 100, "Multiplying two 8-bit integers."},
      {SETTING(technology.vector_pj), 0, 1000, "One value's way through an operation of the vector unit."},
      {SETTING(technology.wire_fj_per_bit_mm), 0, 10'000, "Moving a bit over a long wire."},
      {SETTING(technology.flip_flop_fj), 0, 1000, "Clocking a flip-flop once, with its share of the clock tree."},
      {SETTING(technology.flip_flops_per_gate), 0, 1, "Flip-flops for each NAND2 gate's worth of logic."},
      {SETTING(technology.ungated_clock_share), 0, 1, "The share of a block's clock that runs while the block idles."},
      {SETTING(technology.leakage_w_per_mm2), 0, 10, "Leakage at 80 °C and 0.5 V."},
      {SETTING(technology.leakage_doubling_c), 5, 1000, "The warming that doubles it."},
      {SETTING(technology.leakage_voltage_exponent), 0, 10, "It is in proportion to the supply to this power."},
      {SETTING(technology.pcie_pj_per_bit), 0, 1000, "A bit over the host link, at its full rate."},
      {SETTING(technology.phy_idle_share), 0, 1,
       "The share of its full power that a link, to host or die, takes while idle."},
      {SETTING(technology.wafer_diameter_mm), 50, 1000, "The size of a wafer."},
      {SETTING(technology.wafer_usd), 0, 10'000'000, "Its price, processed."},
      {SETTING(technology.defects_per_cm2), 0, 10, "Defects that ruin what they fall on."},
      {SETTING(technology.mask_set_usd), 0, 1e10, "The masks that all models share, for one kind of die."},
      {SETTING(technology.custom_masks), 0, 100, "Masks that hold the weights, and so change with the model."},
      {SETTING(technology.custom_mask_usd), 0, 1e9, "One of those."},
      {SETTING(technology.design_usd), 0, 1e10, "Design, verification and licensed blocks."},
  };
}

}  // namespace hardwire
