// Fields packed side by side, as SystemVerilog packs them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace hardwire {

// Fields go in from the lowest bit up: a packed array's element 0 first, and a packed struct's last member first.
class Bits {
 public:
  // The low `count` bits of `value`, at most 64. A negative value is in two's complement.
  Bits& add(uint64_t value, int count) {
    for (int taken = 0; count > 0; count -= taken, size_ += taken, value >>= taken) {
      if (size_ % 32 == 0) words_.push_back(0);
      taken = std::min(count, 32 - size_ % 32);
      words_.back() |= static_cast<uint32_t>((value & ((uint64_t{1} << taken) - 1)) << size_ % 32);
    }
    return *this;
  }

  Bits& add(const Bits& more) {
    for (int first = 0; first < more.size_; first += 32) add(more.words_[first / 32], std::min(32, more.size_ - first));
    return *this;
  }

  int size() const { return size_; }
  std::span<const uint32_t> words() const { return words_; }  // The lowest first.

 private:
  std::vector<uint32_t> words_;
  int size_ = 0;
};

}  // namespace hardwire
