// Puts the array and its periphery together.
//
//   decoders | array          Buses cross the decoders and the sense strips on met1, and come down to the control strip
//   ---------+--------------  on met3. Outputs leave at the bottom on met3, and inputs enter there on met2. Each side
//   has
//            | sense strips   a strap of met3 for each supply, and bars of met2 join the straps at the top and the
//            bottom.
//   ---------+--------------
//   control
#pragma once

#include "compiler/rom/contents.h"
#include "compiler/rom/drawing.h"

namespace hardwire::rom {

// The drawing's lower left corner is the origin. Its pins are in the order of a module's ports.
Drawing draw_macro(const Contents& contents);

}  // namespace hardwire::rom
