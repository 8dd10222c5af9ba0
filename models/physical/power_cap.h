// The fewest cycles that work may take under power.cap_w: its energy, divided by the headroom that the cap leaves for
// work. The headroom allows for leakage at the temperature that the cap gives, and counts on no stage's sleep.
#pragma once

#include <map>

#include "models/image/design.h"
#include "models/timing/attention_span.h"

namespace hardwire {

// Without a cap, every result is 0.
class PowerCap {
 public:
  // Throws DoesNotFit if the cap leaves no headroom.
  explicit PowerCap(const Design& design);

  double headroom_w() const { return headroom_w_; }

  // For `count` tokens of a request from position `first` on, the last `sampling` of which go through the head.
  double token_cycles(int first, int count, int sampling) const;
  double byte_cycles(double pcie_bytes, double link_bytes, double kv_memory_bytes = 0) const {
    return pcie_bytes * per_pcie_byte_ + link_bytes * per_link_byte_ + kv_memory_bytes * per_memory_byte_;
  }

 private:
  double headroom_w_ = 0;
  double per_token_ = 0, per_sample_ = 0, per_pcie_byte_ = 0, per_link_byte_ = 0, per_memory_byte_ = 0;
  std::map<AttentionSpan, double> per_position_;
};

inline void check_power_cap(const Design& design) { static_cast<void>(PowerCap(design)); }

// The longest that the cap makes one token take, or 0 without a cap.
double slowest_token_under_cap_s(const Design& design);

}  // namespace hardwire
