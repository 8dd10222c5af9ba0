// What each part of each die draws for some work, before the regulator's loss and with leakage at 80 °C.
#pragma once

#include <vector>

#include "models/image/design.h"
#include "models/physical/energy.h"
#include "models/physical/gating.h"
#include "models/physical/idle.h"
#include "models/physical/thermal.h"
#include "models/timing/performance.h"

namespace hardwire {

struct PartDraw {
  double work_w = 0;
  double wiring_w = 0;  // A stage's wires are spread over its parts by area.
  double idle_clock_w = 0, idle_phy_w = 0, wake_w = 0;
  double leakage_w = 0;

  double working_w() const { return work_w + wiring_w; }
  Heat heat() const { return {working_w() + idle_clock_w + idle_phy_w + wake_w, leakage_w}; }
};

struct Draw {
  Energy second;  // The work of all the dies in a second.
  double pcie_w = 0, links_w = 0;
  double kv_memory_w = 0;  // For its traffic.

  // For one die of each layout: its parts, and then the gaps between them.
  std::vector<std::vector<PartDraw>> dies;

  double working_w() const { return second.total_pj() / 1e12 + pcie_w + links_w + kv_memory_w; }
};

// For an etched design, which must outlive the model.
class DrawModel {
 public:
  explicit DrawModel(const Design& design);

  Draw draw(const Activity& activity, double seconds, const Duties& duties) const;
  Draw awake_draw(const Activity& second) const { return draw(second, 1, always_awake(design_)); }

  // With a source for each of the draw's parts.
  std::vector<DieHeat> heat(const Draw& of) const;

  // A second in which every unit runs its hungriest instruction without a pause.
  Activity peak() const;

 private:
  PartDraw idle_draw(const Part& part, const Duties& duties) const;
  PartDraw gated_draw(double mm2, double sram_mm2, const Duty& duty) const;

  const Design& design_;
  IdleRates idle_;
  double wake_j_per_mm2_;
  std::vector<InstructionEnergy> energies_;
};

}  // namespace hardwire
