// Instruction::positions_read, summed over a run of tokens in closed form. A position may be a mean, and so not whole.
#pragma once

#include <compare>

#include "models/isa/program.h"

namespace hardwire {

// The fields are Instruction's.
struct AttentionSpan {
  int window = 0;
  bool chunked = false;
  int top_positions = 0;

  // For `count` tokens from position `first` on: the positions that each reads, all added up.
  double pairs(double first, double count) const;
  // The same, but a position that several of the tokens read counts once.
  double positions(double first, double count) const;

  auto operator<=>(const AttentionSpan&) const = default;
};

inline AttentionSpan span_of(const Instruction& instruction) {
  return {instruction.window, instruction.chunked, instruction.top_positions};
}

}  // namespace hardwire
