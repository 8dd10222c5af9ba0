// The time and the bytes of a design's transfers between dies, on otherwise idle links.
#pragma once

#include <cstdint>
#include <vector>

#include "models/image/design.h"
#include "models/timing/interconnect.h"

namespace hardwire {

class Transfers {
 public:
  struct Cost {
    double cycles = 0;
    double busy_cycles = 0;     // How long the busiest link is occupied.
    double kv_busy_cycles = 0;  // The same for the link to a KV die, which is not one of the group's.
    double link_bytes = 0;
  };

  explicit Transfers(const Design& design);

  const Interconnect& network() const { return network_; }

  Cost cross(const Stage& stage, const Instruction& instruction, int tokens) const;
  Cost send(const Stage& stage, int tokens) const;  // Zero if the next stage is on the same die.
  Cost hand_over_kv(int positions) const;           // Zero unless prefill is separate.

 private:
  Cost in_cycles(const Interconnect::Cost& cost) const;
  Cost parallel_sends(int from, int to, const std::vector<int64_t>& sizes) const;

  const Design& design_;
  Interconnect network_, to_kv_die_;
};

}  // namespace hardwire
