// The timing of the vector unit, which is that of rtl/units/vector to the cycle.
#include <stdexcept>

#include "models/timing/pipeline.h"
#include "models/timing/pipelining.h"

namespace hardwire {
namespace {

// The registers that a row passes in each module.
constexpr int kReader = 2;
constexpr int kRequantizer = 2;
constexpr int kAdder = 1;
constexpr int kSwiglu = 8;
constexpr int kRopeFetch = 4;  // The angles' lead over the reader.
constexpr int kRotation = 3;
constexpr int kSquares = 3;    // Without the adder trees.
constexpr int kNormFetch = 3;  // The root's lead over the second pass's reader.
constexpr int kNormScale = 6;
constexpr int kEmbedding = 8;

// Four values become one in each cycle.
int adder_tree(int64_t leaves) { return (ceil_log2(leaves) + 1) / 2; }

// A pass's last row starts in the last cycle of its work, so each pass hides one register.
Timing passes(int count, int rows, int cycles, int wires = 0) {
  return pipeline::blocking({.work = count * rows, .pipeline = cycles - count, .wires = wires});
}

}  // namespace

Timing embed_timing(const Architecture& arch, int width, double reach_mm) {
  return passes(1, beats(arch, width), deepened(arch, kEmbedding), 2 * wire_cycles(arch, reach_mm));
}

Timing vector_timing(const Architecture& arch, Opcode opcode, int width, int head_dim, bool to_blocks) {
  const int rows = beats(arch, width);
  const int head_norm = kReader + kSquares + adder_tree(head_dim) + kNormFetch + kReader + kNormScale;
  const int leaving = to_blocks ? kRequantizer : 0;
  switch (opcode) {
    case Opcode::kNorm:
      return passes(2, rows, deepened(arch, head_norm + adder_tree(ceil_div(arch.vector.width, head_dim)) + leaving));
    // The second pass follows the first by a head, not by the whole vector.
    case Opcode::kHeadNorm: return passes(1, rows, deepened(arch, head_norm) + beats(arch, head_dim) - 1);
    case Opcode::kRope: return passes(1, rows, deepened(arch, kRopeFetch + kReader + kRotation));
    case Opcode::kQuantize: return passes(1, rows, deepened(arch, kReader + leaving));
    case Opcode::kGeglu:
    case Opcode::kClampedSwiglu:
    case Opcode::kGlu:
    case Opcode::kSquaredRelu:
    case Opcode::kSwiglu: return passes(1, rows, deepened(arch, kReader + kSwiglu + leaving));
    case Opcode::kAdd: return passes(1, rows, deepened(arch, kReader + kAdder));
    // These have timings of their own.
    case Opcode::kEmbed:
    case Opcode::kLinear:
    case Opcode::kHead:
    case Opcode::kAttention:
    case Opcode::kLatentAttention:
    case Opcode::kConvolve:
    case Opcode::kGatedDelta:
    case Opcode::kStateSpace:
    case Opcode::kSelectPositions:
    case Opcode::kSample:
    case Opcode::kRoute:
    case Opcode::kCombine:
    case Opcode::kAllReduce:
    case Opcode::kAllGather:
    case Opcode::kAllToAll:
    case Opcode::kExchange: break;
  }
  throw std::logic_error(std::string(op_info(opcode).name) + " is not one pass through the vector unit");
}

}  // namespace hardwire
