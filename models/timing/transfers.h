// The time and the bytes of a design's transfers between dies, as if each had the links to itself.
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
    double busy_cycles = 0;  // Of the busiest link.
    double link_bytes = 0;
  };

  explicit Transfers(const Design& design);

  Cost cross(const Stage& stage, const Instruction& instruction, int tokens) const;
  Cost send(const Stage& stage, int tokens) const;  // Nothing, within a die.
  Cost hand_over_kv(int positions) const;           // Nothing, unless prefill is separate.

  double request_bytes(int input_tokens, int output_tokens) const;

 private:
  Cost in_cycles(const Interconnect::Cost& cost) const;
  Cost parallel_sends(int from, int to, const std::vector<int64_t>& sizes) const;
  double wave_bytes(int tokens, int sampling) const;

  const Design& design_;
  Interconnect network_, to_kv_die_;
};

}  // namespace hardwire
