#include "models/physical/board.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/physical/cooling.h"
#include "models/physical/package.h"
#include "models/physical/power.h"
#include "models/physical/supply.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

// A cooler is priced by the heat that it removes with its base this far above the inlet.
constexpr double kRatedRiseC = 50;

struct PeakCurrent {
  double package_a = 0, total_a = 0;  // Of the hungriest package, and of them all.
};

// With all units at work, at the highest temperature. A cap does not lower this, since a wave runs at full speed.
PeakCurrent peak_current(const Design& design, const DrawModel& model) {
  const Architecture& arch = design.arch;
  const double factor = leakage_factor(arch, arch.technology.max_junction_c), volts = voltage_v(arch);
  const Draw peak = model.awake_draw(model.peak());
  PeakCurrent current;
  for (size_t die = 0; die < peak.dies.size(); ++die) {
    double amperes = 0;
    // The PHYs have supplies of their own.
    for (const PartDraw& part : peak.dies[die]) amperes += (part.heat().at(factor) - part.idle_phy_w) / volts;
    current.package_a = std::max(current.package_a, amperes);
    current.total_a += design.layouts[die].dies * amperes;
  }
  if (dies_per_package(design) > 1) current.package_a = current.total_a;
  return current;
}

}  // namespace

BoardRating board_rating(const Design& design) {
  return design.arch.is_gpu() ? BoardRating{} : board_rating(design, CooledDesign(design));
}

BoardRating board_rating(const Design& design, const CooledDesign& cooled) {
  const Architecture& arch = design.arch;
  BoardRating rating{.design_w = cooled.full_load_w()};
  if (arch.power.cap_w > 0) rating.design_w = std::min(rating.design_w, arch.power.cap_w);
  const PeakCurrent current = peak_current(design, cooled.model());
  rating.peak_a = current.package_a;
  rating.supply_usd = rating.design_w * arch.cost.board_usd_per_w + current.total_a * arch.cost.regulator_usd_per_a;
  const double usd_per_w =
      arch.cooling.kind == CoolingKind::kAir ? arch.cost.air_cooler_usd_per_w : arch.cost.liquid_cooler_usd_per_w;
  for (const Cooler& cooler : cooled.coolers())
    rating.coolers_usd += cooler.count * usd_per_w * kRatedRiseC / cooler.c_per_w;
  rating.coolers_usd += usd_per_w * beside_dies_w(design, full_stream_w(design));
  if (design.draft) {
    const BoardRating draft = board_rating(*design.draft);
    rating.design_w += draft.design_w;
    rating.supply_usd += draft.supply_usd;
    rating.coolers_usd += draft.coolers_usd;
  }
  return rating;
}

double host_slots(const Design& design, const BoardRating& boards) {
  return std::max<double>(package_count(design), boards.design_w / design.arch.cost.slot_w);
}

std::optional<Misfit> current_misfit(const Design& design) {
  const Architecture& arch = design.arch;
  if (arch.is_gpu() || design.layouts.empty()) return std::nullopt;
  const double peak_a = peak_current(design, DrawModel(design)).package_a;
  if (peak_a <= arch.power.max_current_a) return std::nullopt;
  return Misfit{Misfit::Limit::kPower,
                fmt::format("{} cannot be supplied: with all its units at work a package draws {} A at {:.2f} V, and "
                            "power.max_current_a is {}",
                            design.model.name, with_commas(std::llround(std::ceil(peak_a))), voltage_v(arch),
                            arch.power.max_current_a),
                fmt::format("fewer fabric.lanes, kv.banks or fabric.stages; or a lower clock_mhz{}",
                            dies_per_package(design) > 1 ? "; or " + package_for_each_die(arch) : "")};
}

}  // namespace hardwire
