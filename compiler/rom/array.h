// The cells. A column is a chain of NMOS on one unbroken diffusion, and an mcon ties each node between two of them to
// the bit line or to ground. A cell holds 1 if its two nodes differ, since its word line then discharges the bit line.
// Every node has one mcon whatever the words are, and no other shape depends on them.
#pragma once

#include "compiler/rom/contents.h"
#include "compiler/rom/drawing.h"

namespace hardwire::rom {

inline constexpr int kColumnPitch = 740;
inline constexpr int kArrayLineWidth = 230;  // Of a bit line or a ground line, on met1.

Net word_line(int row);
Net bit_line(int column);

int bit_line_x(int column);
int array_width(const Contents& contents);

// Word lines start at x = 0, on met2 at track_y(row). Bit lines end at `bottom`, and ground lines at `top`, where a bar
// joins them, with a via1 at each column of taps.
Drawing draw_array(const Contents& contents, int bottom, int top);

}  // namespace hardwire::rom
