// Wide ports as vectors, and link_pkg's piece_t.
#pragma once

#include <cstdint>
#include <vector>

#include "sim/verilated/model.h"

namespace hardwire::testing {

using Signal = std::vector<uint16_t>;  // A port's value, from the lowest bits up.

inline Signal read(const RtlPort& port) {
  Signal value(port.bits() / 16);
  for (size_t i = 0; i < value.size(); ++i) value[i] = port.get(16 * static_cast<int>(i), 16);
  return value;
}

inline void write(const RtlPort& port, const Signal& value) {
  for (size_t i = 0; i < value.size(); ++i) port.set(16 * static_cast<int>(i), 16, value[i]);
}

inline int bytes_of(const Signal& piece) { return piece.back() & 0x7fff; }
inline bool ends_message(const Signal& piece) { return piece.back() >> 15 != 0; }

}  // namespace hardwire::testing
