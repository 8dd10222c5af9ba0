// The widths of the buses and words that area and energy count.
#pragma once

#include "models/isa/format.h"
#include "models/support/integers.h"

namespace hardwire {

inline constexpr int kBlockBits = kBlockSize * kActivationBits + kExponentBits;
inline constexpr int kDotBits = kLevelBits + kActivationBits + ceil_log2(kBlockSize);  // A block times its levels.

}  // namespace hardwire
