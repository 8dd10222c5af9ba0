// What a design takes while it idles, and what each byte over a link adds. All are before the regulator's loss.
#pragma once

#include "models/image/design.h"

namespace hardwire {

// Scales an energy on the die from the nominal supply to the design's.
double switching_scale(const Architecture& arch);

// The prices of standing still.
struct IdleRates {
  explicit IdleRates(const Architecture& arch);

  double leakage_w_per_mm2, clock_w_per_gate;
  double pcie_w, port_w;

  double phy_w(const Part& part) const;
};

double pcie_pj_per_byte(const Architecture& arch);
double link_pj_per_byte(const Architecture& arch);

}  // namespace hardwire
