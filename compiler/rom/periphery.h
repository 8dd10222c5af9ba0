// The circuits around the array. docs/rom.md describes a read.
#pragma once

#include "compiler/rom/contents.h"
#include "compiler/rom/strip.h"

namespace hardwire::rom {

inline constexpr int kDataTrack = 3;
constexpr int bit_line_track(int column) { return 2 * (column % kColumnsPerBit); }

Net data_pin(int bit);
std::vector<Net> input_pins(const Contents& contents);  // The clock, the enable, then the address from bit 0.

// Decodes a group of rows, and drives their word lines, which leave on the right.
Strip decoder_strip(const Contents& contents, int group);

// Precharges a bit's columns, which enter on the left, selects one, and senses and holds its value, which leaves on the
// right.
Strip sense_strip(int bit);

// Latches the inputs, each of which is a bus, and drives every signal that is a bus of the other strips.
Strip control_strip(const Contents& contents);

}  // namespace hardwire::rom
