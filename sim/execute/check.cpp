#include "sim/execute/check.h"

#include "models/isa/program_check.h"
#include "models/isa/rules.h"

namespace hardwire {
namespace {

// Each token in flight holds its buffers, and each cached position its keys and values.
constexpr int64_t kMaxTokenValues = 1 << 24;

}  // namespace

void check_executable(const Design& design) {
  check_program(design.program);
  const Program& program = design.program;
  for (const Instruction& step : program.instructions)
    require(!op_info(step.opcode).timed_only, step.name, "can only be timed");
  for (const Matrix& matrix : program.matrices) require(matrix.copies == 1, matrix.name, "can only be timed");

  constexpr const char* kOwner = "for exact values";
  require_within(kOwner, "kv.bits", design.arch.kv.bits, kMinKvBits, kMaxKvBits);
  require_within(kOwner, "page_tokens", design.kv.page_tokens, 1, 1 << kPositionBits);
  require_within(kOwner, "sampler.candidates", design.arch.sampler.candidates, 1, kMaxCandidates);
  int64_t values = 0;
  for (const Buffer& buffer : program.buffers) values += buffer.width;
  require_within(kOwner, "the width of all buffers", values, 1, kMaxTokenValues);
  int64_t keys = 0;
  for (const State& state : program.states) keys += state.width;
  require_within(kOwner, "the width of all states", keys, 1, kMaxTokenValues);
}

}  // namespace hardwire
