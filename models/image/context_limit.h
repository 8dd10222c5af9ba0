// The longest sequence that a chip's model was trained for.
#pragma once

#include <limits>

#include "models/image/design.h"

namespace hardwire {

// In tokens of prompt and reply together. An image that does not record the length stores 0, and then has no limit.
inline int context_limit(const ModelSummary& model) {
  return model.max_positions > 0 ? model.max_positions : std::numeric_limits<int>::max();
}

}  // namespace hardwire
