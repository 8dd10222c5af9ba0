// A stage's program, cut into the runs of instructions that repeat from layer to layer, so that each is timed once.
#pragma once

#include <vector>

#include "models/image/design.h"

namespace hardwire {

// Part of one layer. The same tokens run all its instructions. Only the first may cross links, or be the first to need
// the layer's routing.
struct Segment {
  int first = 0, end = 0;
  int kind = 0;     // Segments of one kind take the same cycles in the same context.
  int repeats = 1;  // How many in a row, from this one on, have both its kind and its context.
  bool routed = false;
  std::vector<const Instruction*> attentions;  // The instructions whose cycles depend on a token's position.
};

// For each stage. The design must outlive the result.
std::vector<std::vector<Segment>> segments_of(const Design& design);

}  // namespace hardwire
