#include "models/physical/idle.h"

#include <algorithm>
#include <cmath>

#include "models/physical/power.h"
#include "models/physical/supply.h"
#include "models/timing/pipelining.h"

namespace hardwire {
namespace {

// The conditions at which technology.leakage_w_per_mm2 is defined.
constexpr double kLeakageCelsius = 80, kLeakageVolts = 0.5;

}  // namespace

IdleRates::IdleRates(const Architecture& arch) {
  const Technology& technology = arch.technology;
  leakage_w_per_mm2 =
      technology.leakage_w_per_mm2 * std::pow(voltage_v(arch) / kLeakageVolts, technology.leakage_voltage_exponent);
  clock_w_per_gate = technology.ungated_clock_share * flip_flops_per_gate(technology) * technology.flip_flop_fj *
                     1e-15 * switching_scale(arch) * arch.clock_mhz * 1e6;
  // A Gbit/s at a pJ a bit is a milliwatt. The card pays for both directions of the host link, and a die for what it
  // sends.
  const double pcie_gbits_per_s = 2 * arch.pcie.lanes * std::exp2(arch.pcie.generation);
  pcie_w = technology.phy_idle_share * pcie_gbits_per_s * technology.pcie_pj_per_bit / 1e3;
  port_w = technology.phy_idle_share * 8 * arch.link.gbytes_per_s * arch.link.pj_per_bit / 1e3;
}

double IdleRates::phy_w(const Part& part) const {
  if (part.serves_host()) return pcie_w;
  return part.kind == Part::Kind::kLinks ? port_w * part.column : 0;
}

double leakage_factor(const Architecture& arch, double celsius) {
  return std::exp2((std::max(celsius, arch.power.temperature_c) - kLeakageCelsius) /
                   arch.technology.leakage_doubling_c);
}

}  // namespace hardwire
