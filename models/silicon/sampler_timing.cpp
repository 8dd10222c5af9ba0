// The timing of the sampler.
#include "models/silicon/pipeline.h"

namespace hardwire {
using namespace pipeline;

// Three passes over the candidates: their weights, the top-p cut, and the draw.
Timing sample_timing(const Architecture& arch) {
  return blocking({.work = 3 * arch.sampler.candidates, .pipeline = kTable + 3 * kMultiply});
}

}  // namespace hardwire
