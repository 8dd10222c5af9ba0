// The timing of the vector unit.
#include <algorithm>
#include <stdexcept>

#include "models/silicon/pipeline.h"

namespace hardwire {
using namespace pipeline;

Timing embed_timing(const Architecture& arch, int width, double reach_mm) {
  return blocking({.work = beats(arch, width),
                   .pipeline = kMacroRead + 2 * kMultiply + kRound,
                   .wires = 2 * wire_cycles(arch, reach_mm)});
}

Timing vector_timing(const Architecture& arch, Opcode opcode, int width, int head_dim) {
  const int pass = beats(arch, width);
  // A norm sums squares in one pass, and scales by the root's reciprocal and the gain in another.
  const auto norm = [&](int span) {
    return 3 * kMultiply + ceil_log2(std::min(span, arch.vector.width)) + 1 + kTable + kRound;
  };
  switch (opcode) {
    case Opcode::kNorm: return blocking({.work = 2 * pass, .pipeline = kBuffer + norm(width) + kQuantize});
    case Opcode::kHeadNorm: return blocking({.work = 2 * pass, .pipeline = kBuffer + norm(head_dim)});
    case Opcode::kRope: return blocking({.work = pass, .pipeline = kBuffer + kTable + 2 * kMultiply + kRound});
    case Opcode::kQuantize: return blocking({.work = pass, .pipeline = kBuffer + kQuantize});
    case Opcode::kSwiglu:
      return blocking({.work = pass, .pipeline = kBuffer + kTable + kMultiply + kRound + kQuantize});
    case Opcode::kAdd: return blocking({.work = pass, .pipeline = kBuffer + 1});
    default: throw std::logic_error("not an instruction of the vector unit");
  }
}

}  // namespace hardwire
