// What a ROM macro holds, and how its words fold into rows and columns.
#pragma once

#include <string>
#include <vector>

#include "models/support/integers.h"

namespace hardwire::rom {

// An address is, from its lowest bit: one of a bit's columns, one of a group's rows, and the group.
inline constexpr int kColumnBits = 2, kColumnsPerBit = 1 << kColumnBits;
inline constexpr int kRowBits = 3, kRowsPerGroup = 1 << kRowBits;

struct Contents {
  std::string name;
  std::vector<std::vector<bool>> words;  // At least one. All are as wide, with bit 0 first.

  int depth() const { return static_cast<int>(words.size()); }
  int bits() const { return static_cast<int>(words[0].size()); }
  int groups() const { return static_cast<int>(ceil_div(depth(), kColumnsPerBit * kRowsPerGroup)); }
  int rows() const { return groups() * kRowsPerGroup; }
  int columns() const { return bits() * kColumnsPerBit; }
  int address_bits() const { return kColumnBits + kRowBits + ceil_log2(groups()); }

  // The cells that fill the last group hold zeros.
  bool cell(int row, int column) const {
    const int word = row * kColumnsPerBit + column % kColumnsPerBit;
    return word < depth() && words[word][column / kColumnsPerBit];
  }
};

}  // namespace hardwire::rom
