// fabric-schedule: times each instruction and each stream, and marks the instructions that need not wait.
#include <set>

#include "compiler/dialect/fabric_timing.h"
#include "compiler/passes/passes.h"
#include "models/timing/group_timing.h"
#include "models/timing/pipeline.h"
#include "models/timing/pipelining.h"

namespace hardwire::passes {
#define GEN_PASS_DEF_SCHEDULE
#include "compiler/passes/passes.h.inc"

namespace {

// An instruction may overlap those since the last wait if it shares no buffer with them, except to read it.
void mark_overlaps(fabric::StageOp stage) {
  const auto buffer_of = [](mlir::Value value) {
    return written_by("fabric-allocate", fabric::writer_of(value).getBuffer());
  };
  std::set<uint32_t> read;
  std::set<uint32_t> written;
  for (auto instruction : stage.getOps<fabric::InstructionOp>()) {
    const auto is_written = [&](mlir::Value value) { return written.contains(buffer_of(value)); };
    const auto is_in_use = [&](mlir::Value value) { return is_written(value) || read.contains(buffer_of(value)); };
    instruction.setOverlaps(!written.empty() && llvm::none_of(instruction->getOperands(), is_written) &&
                            llvm::none_of(instruction->getResults(), is_in_use));
    if (!instruction.getOverlaps()) read = written = {};
    for (const mlir::Value input : instruction->getOperands()) read.insert(buffer_of(input));
    for (const mlir::Value result : instruction->getResults()) written.insert(buffer_of(result));
  }
}

Timing with_lora(fabric::InstructionOp instruction, const fabric::StageContext& stage, Timing timing) {
  if (instruction.opcode() == Opcode::kAllReduce)
    return before_lora(stage.arch, timing, fabric::width_of(instruction->getResult(0)));
  if (!is_adapted(instruction, stage.symbols)) return timing;
  const MatrixFormat held = held_format(instruction, stage.symbols);
  return beside_lora(stage.arch, timing, held.columns, split_of(instruction) == Split::kInputs ? 0 : held.rows);
}

Timing time(fabric::InstructionOp instruction, const fabric::StageContext& stage) {
  Timing timing = mlir::cast<fabric::TimedOp>(*instruction).time(stage);
  if (is_routed(instruction)) timing = for_each_expert(timing);
  if (stage.arch.has_lora()) timing = with_lora(instruction, stage, timing);
  timing.pipeline += deepened(stage.arch, pipeline::kIssue) - pipeline::kIssue;  // The sequencer is deeper too.
  return timing;
}

// As Program::largest_head_dim. With no heads to tell apart, the whole row is one.
int vector_unit_head_dim(fabric::ChipOp chip, const Architecture& arch) {
  int largest = 0;
  for (const fabric::InstructionOp instruction : instructions_of(chip))
    largest = std::max(largest, head_dim_of(instruction));
  return largest > 0 ? largest : arch.vector.width;
}

struct Schedule : Throwing<impl::ScheduleBase<Schedule>> {
  void run(mlir::ModuleOp module, Architecture& arch) override {
    const mlir::SymbolTable symbols(module);
    auto chip = only_op<fabric::ChipOp>(module);
    const std::vector<Reach> reaches = reach_of_stages(placed_layouts(chip));
    const int head_dim = vector_unit_head_dim(chip, arch);
    const auto stages = llvm::to_vector(chip.getOps<fabric::StageOp>());
    if (reaches.size() != stages.size()) throw OpError(chip, "every stage must have a vector unit");
    for (size_t index = 0; index < stages.size(); ++index) {
      fabric::StageOp stage = stages[index];
      const fabric::StageContext context{arch,          symbols, head_dim, kv_of(chip).banks, grid_of(stage, arch),
                                         reaches[index]};
      for (auto instruction : stage.getOps<fabric::InstructionOp>()) {
        instruction.setTimingAttr(to_attribute(&getContext(), time(instruction, context)));
      }
      mark_overlaps(stage);

      // The dispatcher lies with the first stage's vector unit. A sampled token takes a cycle to return to it.
      auto send = mlir::cast<fabric::SendOp>(stage.getBody()->getTerminator());
      const int work = send.getStream() ? beats(arch, fabric::width_of(send.getStream())) : 1;
      const int wires = wire_cycles(arch, reaches[index].next_stage_mm);
      send.setTimingAttr(to_attribute(&getContext(), {.work = work, .wires = wires, .busy = work}));
    }
  }
};

}  // namespace
}  // namespace hardwire::passes
