#include "sim/execute/check.h"

#include <vector>

#include "models/isa/program_check.h"
#include "models/isa/rules.h"

namespace hardwire {
namespace {

// Each token in flight holds its buffers, and each cached position its keys and values.
constexpr int64_t kMaxTokenValues = 1 << 24;
constexpr int64_t kMaxSlotValues = 1 << 28;

// A token runs the copies that its router chose, or else all of them. Only a single copy's sums are exact when split.
void check_copies(const Instruction& step, const Matrix& matrix) {
  const bool fits = step.experts > 0 ? matrix.copies == step.experts && matrix.active == step.active_experts
                                     : matrix.active == matrix.copies;
  require(fits && (matrix.copies == 1 || step.opcode == Opcode::kLinear), step.name,
          "must have a copy of its matrix for each expert, or use all the copies");
  require(step.split != Split::kInputs || (matrix.copies == 1 && step.experts == 0), step.name, "can only be timed");
}

// The executor keeps a group's partial sums in place of a buffer's values, and gathers experts' results run by run.
void check_collectives(const Program& program) {
  const std::vector<int> block_runs = program.block_runs();
  std::vector<bool> holds_sums(program.buffers.size());
  for (size_t index = 0; index < program.instructions.size(); ++index) {
    const Instruction& step = program.instructions[index];
    const bool adds_up = step.opcode == Opcode::kAllReduce || step.opcode == Opcode::kAllToAll;
    for (const int input : step.inputs)
      require(adds_up || !holds_sums[input], step.name, "reads partial sums, so it can only be timed");
    if (step.output >= 0)
      holds_sums[step.output] = step.split == Split::kInputs || (step.opcode == Opcode::kCombine && step.routed());
    if (step.opcode != Opcode::kAllGather) continue;
    const int runs = program.instructions[index - 1].output_runs();
    require(runs == 1 || int64_t{block_runs[index - 1]} * runs == program.buffers[step.output].width, step.name,
            "must gather the experts' results as blocks, with a run for each expert");
  }
}

}  // namespace

void check_executable(const Design& design) {
  check_program(design.program);
  const Program& program = design.program;
  bool has_routed = false;
  for (const Instruction& step : program.instructions) {
    require(!op_info(step.opcode).timed_only && !step.chunked && step.top_positions == 0, step.name,
            "can only be timed");
    has_routed |= step.opcode == Opcode::kRoute;
    require(step.experts == 0 ? step.opcode != Opcode::kCombine : has_routed, step.name, "must follow a route");
    if (op_info(step.opcode).constant == ConstantKind::kMatrix) check_copies(step, program.matrices[step.constant]);
    if (step.opcode == Opcode::kLatentAttention)
      require_within(step.name, "the latent with its rotated key", program.states[step.state].width, 1, kMaxHeadDim);
  }
  check_collectives(program);

  constexpr const char* kOwner = "for exact values";
  require_within(kOwner, "kv.bits", design.arch.kv.bits, kMinKvBits, kMaxKvBits);
  require_within(kOwner, "page_tokens", design.kv.page_tokens, 1, 1 << kPositionBits);
  require_within(kOwner, "sampler.candidates", design.arch.sampler.candidates, 1, kMaxCandidates);
  int64_t values = 0;
  for (const Buffer& buffer : program.buffers) values += buffer.width;
  require_within(kOwner, "the width of all buffers", values, 1, kMaxTokenValues);
  int64_t keys = 0, in_slot = 0;
  for (const State& state : program.states) (state.is_per_position() ? keys : in_slot) += state.width;
  require_within(kOwner, "the width of all states", keys, 0, kMaxTokenValues);
  require_within(kOwner, "the size of all recurrent states", in_slot, 0, kMaxSlotValues);
}

}  // namespace hardwire
