#include "models/physical/supply.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "models/physical/power.h"
#include "models/timing/kv_stream.h"
#include "models/timing/pipelining.h"

namespace hardwire {
namespace {

// Settings for the rating that meets the design's clock, or for the rating and clock that come nearest.
std::string rating_for_clock(const Architecture& arch) {
  const Technology& technology = arch.technology;
  const double overdrive = clock_mhz_at(technology, technology.max_v) / technology.rated_clock_mhz;
  const double wanted = std::ceil(arch.clock_mhz / std::min(technology.logic_speed_ratio, overdrive));
  const double rating = std::min(std::max(wanted, kRtlClockMhz), std::floor(highest_rated_clock_mhz(technology)));
  std::string settings = fmt::format("--set technology.rated_clock_mhz={}", rating);
  if (arch.clock_mhz <= rating * overdrive) return settings;
  return fmt::format("{} --set clock_mhz={}", settings, std::floor(rating * overdrive));
}

}  // namespace

double clock_mhz_at(const Technology& technology, double volts) {
  const auto speed = [&](double v) {
    return std::pow(std::max(v - technology.threshold_v, 0.0), technology.speed_exponent) / v;
  };
  return technology.rated_clock_mhz * technology.logic_speed_ratio * (speed(volts) / speed(technology.nominal_v));
}

std::optional<Misfit> clock_misfit(const Design& design) {
  const Architecture& arch = design.arch;
  const Technology& technology = arch.technology;
  if (arch.is_gpu()) return std::nullopt;
  if (const double top_rating = highest_rated_clock_mhz(technology); technology.rated_clock_mhz > top_rating) {
    const char* cause = technology.loop_ps >= 2 * technology.register_ps
                            ? "the sorters and accumulators need their own last result, after technology.loop_ps"
                            : "registers of technology.register_ps would take over half of each cycle";
    return Misfit{Misfit::Limit::kClock,
                  fmt::format("technology.rated_clock_mhz is {}, and no depth of pipeline meets more than {}: {}",
                              technology.rated_clock_mhz, std::floor(top_rating), cause),
                  rating_for_clock(arch)};
  }
  const double highest_mhz = clock_mhz_at(technology, technology.max_v);
  if (arch.clock_mhz <= highest_mhz) return std::nullopt;
  return Misfit{
      Misfit::Limit::kClock,
      fmt::format("clock_mhz is {}, and logic rated for {} MHz reaches {} at technology.max_v, {} V", arch.clock_mhz,
                  technology.rated_clock_mhz, std::floor(highest_mhz), technology.max_v),
      fmt::format("--set clock_mhz={}; or faster logic, with {}", std::floor(highest_mhz), rating_for_clock(arch))};
}

// A draft whose clock does not fit stops at the ceiling.
double voltage_v(const Architecture& arch) {
  const Technology& technology = arch.technology;
  double slow = technology.threshold_v, fast = technology.max_v;
  for (int step = 0; step < 40; ++step) {
    const double middle = (slow + fast) / 2;
    (clock_mhz_at(technology, middle) < arch.clock_mhz ? slow : fast) = middle;
  }
  return std::min(std::max(fast, technology.min_v), technology.max_v);
}

double switching_scale(const Architecture& arch) { return std::pow(voltage_v(arch) / arch.technology.nominal_v, 2); }

double pcie_pj_per_byte(const Architecture& arch) {
  return 8 * arch.technology.pcie_pj_per_bit * (1 - arch.technology.phy_idle_share);
}

double link_pj_per_byte(const Architecture& arch) {
  return 8 * arch.link.pj_per_bit * (1 - arch.technology.phy_idle_share);
}

double kv_memory_pj_per_byte(const Architecture& arch) { return 8 * arch.off_die_memory().pj_per_bit; }

int memory_devices(const Design& design) {
  int devices = 0;
  for (const Layout& layout : design.layouts) devices += layout.dies * layout.memory_devices();
  return devices;
}

double beside_dies_w(const Design& design, double traffic_w) {
  return is_beside_die(design.arch) ? traffic_w + memory_devices(design) * design.arch.off_die_memory().idle_w : 0;
}

double full_stream_w(const Design& design) {
  const Architecture& arch = design.arch;
  return arch.has_kv_memory() ? arch.die.count * kv_memory_gbytes_per_s(arch) * kv_memory_pj_per_byte(arch) / 1e3 : 0;
}

}  // namespace hardwire
