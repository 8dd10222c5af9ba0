// TimedOp for each instruction: which of the models in models/timing it follows, and with what sizes.
#include "compiler/dialect/fabric_timing.h"

#include "compiler/dialect/convert.h"
#include "models/timing/group_timing.h"

namespace hardwire::fabric {
namespace {

// A routed instruction is timed for one expert's part of the vector.
int timed_width(InstructionOp instruction) {
  return held_width(instruction->getOperand(instruction.opcode() == Opcode::kGlu ? 1 : 0)) /
         (is_routed(instruction) ? instruction.getExpertsAttr().getActive() : 1);
}

template <typename Op>
Timing matrix_timing(Op op, const StageContext& stage, decltype(linear_timing) on_tiles) {
  const SlicesAttr slices = written_by("fabric-slice", op.getSlices());
  return on_tiles(stage.arch, stage.grid, {slices.getPasses(), slices.getSteps()}, stage.reach.tiles_mm);
}

Timing cache_timing(const AttentionShape& shape, const StageContext& stage) {
  return attention_timing(stage.arch, shape, stage.reach.banks_mm);
}

}  // namespace

Timing StageContext::vector_pass(InstructionOp instruction, int head) const {
  return vector_timing(arch, instruction.opcode(), timed_width(instruction), head,
                       mlir::isa<BlocksType>(instruction->getResult(0).getType()));
}

Timing StageContext::port_pass(InstructionOp instruction) const {
  const mlir::Value result = instruction->getResult(0);
  return port_timing(arch, {buffer_for(result).kind, held_width(result)}, reach.ports_mm);
}

Timing StageContext::state_pass(InstructionOp instruction) const {
  const AttentionShape shape = mlir::cast<StatefulOp>(*instruction).heldShape(banks);
  int inputs = 0;
  for (const mlir::Value input : instruction->getOperands()) inputs += held_width(input);
  return recurrence_timing(arch, instruction.opcode(), shape, inputs - shape.query_width, reach.banks_mm);
}

Timing EmbedOp::time(const StageContext& stage) {
  return embed_timing(stage.arch, held_width(getResult()), stage.reach.embedding_mm);
}

Timing NormOp::time(const StageContext& stage) { return stage.vector_pass(*this, stage.head_dim); }
Timing RopeOp::time(const StageContext& stage) { return stage.vector_pass(*this, stage.head_dim); }
Timing GluOp::time(const StageContext& stage) { return stage.vector_pass(*this, stage.head_dim); }
Timing HeadNormOp::time(const StageContext& stage) {
  return stage.vector_pass(*this, gain_width(*this, stage.symbols));
}

Timing LinearOp::time(const StageContext& stage) { return matrix_timing(*this, stage, linear_timing); }
Timing HeadOp::time(const StageContext& stage) { return matrix_timing(*this, stage, head_timing); }

Timing AttentionOp::time(const StageContext& stage) { return cache_timing(heldShape(stage.banks), stage); }
Timing LatentAttentionOp::time(const StageContext& stage) { return cache_timing(heldShape(stage.banks), stage); }
Timing ConvolveOp::time(const StageContext& stage) { return stage.state_pass(*this); }

// The first pass is attention's. The second only holds each score against the threshold, and no vector comes back.
Timing SelectPositionsOp::time(const StageContext& stage) {
  const AttentionShape shape = heldShape(stage.banks);
  Timing timing = cache_timing(shape, stage);
  const int saved = beats(stage.arch, shape.query_width) - beats(stage.arch, width_of(getWeights()));
  timing.work -= saved;
  timing.busy -= saved;
  timing.per_kv_row = timing.per_kv_row / 2 + 1;
  return timing;
}

Timing RouteOp::time(const StageContext& stage) {
  return route_timing(stage.arch, getExpertsAttr().getCount(), getExpertsAttr().getActive(), router_of(*this));
}

Timing CombineOp::time(const StageContext& stage) { return combine_timing(stage.arch, timed_width(*this)); }

Timing SampleOp::time(const StageContext& stage) { return sample_timing(stage.arch, getLimit().has_value()); }

}  // namespace hardwire::fabric
