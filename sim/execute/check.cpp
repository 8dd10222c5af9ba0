#include "sim/execute/check.h"

#include "models/image/program_check.h"
#include "models/isa/rules.h"

namespace hardwire {
namespace {

// Each token in flight holds its buffers, and each cached position its keys and values.
constexpr int64_t kMaxTokenValues = 1 << 24;

bool has_values(Opcode opcode) {
  return opcode != Opcode::kLatentAttention && opcode != Opcode::kRoute && opcode != Opcode::kCombine &&
         opcode != Opcode::kAllToAll;
}

}  // namespace

void check_executable(const Design& design) {
  check_program(design);
  const Program& program = design.program;
  for (const Instruction& step : program.instructions) require(has_values(step.opcode), step.name, "can only be timed");
  for (const Matrix& matrix : program.matrices) require(matrix.copies == 1, matrix.name, "can only be timed");

  constexpr const char* kOwner = "for exact values";
  require_within(kOwner, "kv.bits", design.arch.kv.bits, kMinKvBits, kMaxKvBits);
  require_within(kOwner, "page_tokens", design.kv.page_tokens, 1, 1 << kPositionBits);
  require_within(kOwner, "sampler.candidates", design.arch.sampler.candidates, 1, kMaxCandidates);
  int64_t values = 0;
  for (const Buffer& buffer : program.buffers) values += buffer.width;
  require_within(kOwner, "the width of all buffers", values, 1, kMaxTokenValues);
  require_within(kOwner, "the width of all layers' keys", int64_t{design.kv.layers} * design.kv.width, 1,
                 kMaxTokenValues);
}

}  // namespace hardwire
