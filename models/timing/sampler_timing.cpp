// The timing of rtl/units/sampler.
#include <algorithm>

#include "models/timing/pipeline.h"
#include "models/timing/pipelining.h"

namespace hardwire {
namespace {

constexpr int kTermCycles = 10;    // From the command to the first candidate's term.
constexpr int kScaleCycles = 2;    // A sum times top-p, or times the random word.
constexpr int kRandomCycles = 26;  // Threefry, from the command. It matters only with very few candidates.

}  // namespace

// Three passes over the candidates: their terms, the top-p cut, and the draw.
Timing sample_timing(const Architecture& arch, bool is_capped) {
  const int pass = arch.sampler.candidates;
  const int term = kTermCycles + (is_capped ? pipeline::kSoftCap : 0);
  const int until_draw = std::max(deepened(arch, term + kScaleCycles), deepened(arch, kRandomCycles) - 2 * pass);
  return pipeline::blocking({.work = 3 * pass, .pipeline = until_draw + deepened(arch, kScaleCycles)});
}

}  // namespace hardwire
