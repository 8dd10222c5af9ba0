// The bit errors on one direction of a link. The simulated network and the RTL's wires draw the same ones.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>

#include "models/settings/architecture.h"
#include "models/support/random.h"

namespace hardwire {

inline uint64_t network_seed(const Architecture& arch) { return uint64_t{1} * arch.seed << 32; }

class BitErrors {
 public:
  BitErrors() = default;
  BitErrors(double rate, uint64_t seed, int dies, int from, int to)
      : rate_(rate), random_(Random(seed).next() ^ Random(from * (dies + 1) + to).next()), bits_before_error_(draw()) {}

  // The first wrong bit among the next `bits`. The receiver drops what follows it, so the next draw starts afresh.
  std::optional<int64_t> first_among(int64_t bits) {
    if (bits > bits_before_error_) return std::exchange(bits_before_error_, draw());
    bits_before_error_ -= bits;
    return std::nullopt;
  }

 private:
  static constexpr double kNever = 0x1p62;

  int64_t draw() {
    return static_cast<int64_t>(rate_ == 0 ? kNever
                                           : std::min(kNever, std::log1p(-random_.uniform()) / std::log1p(-rate_)));
  }

  double rate_ = 0;
  Random random_{0};
  int64_t bits_before_error_ = 0;
};

}  // namespace hardwire
