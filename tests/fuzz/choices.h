// For targets that read their input as a series of choices.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

namespace hardwire::testing {

// Past the end of the input, every byte is 0.
class Choices {
 public:
  Choices(const uint8_t* data, size_t size) : rest_(data, size) {}

  bool empty() const { return rest_.empty(); }

  std::string text(size_t length) {
    const std::span<const uint8_t> taken = rest_.first(std::min(length, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return {taken.begin(), taken.end()};
  }

  // Little-endian.
  uint32_t number(int bytes) {
    uint32_t value = 0;
    for (int shift = 0; const char byte : text(bytes)) value |= uint32_t{static_cast<uint8_t>(byte)} << 8 * shift++;
    return value;
  }

  // Takes one byte, or two for a count above 256.
  uint32_t below(size_t count) { return static_cast<uint32_t>(number(count > 256 ? 2 : 1) % count); }

  template <typename Items>
  auto& among(Items& items) {
    return items[below(std::size(items))];
  }

 private:
  std::span<const uint8_t> rest_;
};

}  // namespace hardwire::testing
