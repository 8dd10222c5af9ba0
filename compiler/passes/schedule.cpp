// fabric-schedule: times each instruction and each stream, and marks the instructions that need not wait.
#include <set>

#include "compiler/floorplan/floorplan.h"
#include "compiler/passes/passes.h"
#include "models/timing/group_timing.h"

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

struct StageTimer {
  const Architecture& arch;
  const mlir::SymbolTable& symbols;
  int head_dim, banks;
  TileGrid grid;
  Reach reach;

  Timing time(fabric::InstructionOp instruction) const {
    const fabric::ExpertsAttr experts = instruction.getExpertsAttr();
    const bool routed = experts && split_of(instruction) == Split::kCopies;
    Timing timing = on_rom(instruction, routed ? experts.getActive() : 1);
    if (routed) timing = for_each_expert(timing);
    if (!arch.uses_hbm()) return timing;
    if (attends(instruction)) return with_hbm(arch, timing, held_shape(instruction, head_dim, banks));
    if (!mlir::isa<fabric::LinearOp, fabric::HeadOp>(*instruction)) return with_hbm(arch, timing);
    MatrixFormat fetched = held_format(instruction, symbols);
    if (experts) fetched.copies = 1;
    return with_hbm(arch, timing, fetched);
  }

  // With `parts` above one, the time of one expert's part of the vector.
  Timing on_rom(fabric::InstructionOp instruction, int parts) const {
    const auto slicing = [&](auto op) {
      const fabric::SlicesAttr slices = written_by("fabric-slice", mlir::cast<decltype(op)>(*instruction).getSlices());
      return Slicing{slices.getPasses(), slices.getSteps()};
    };
    const auto width = [&](int operand = 0) { return held_width(instruction->getOperand(operand)) / parts; };
    switch (const Opcode opcode = instruction.opcode()) {
      case Opcode::kEmbed: return embed_timing(arch, held_width(instruction->getResult(0)), reach.embedding_mm);
      case Opcode::kLinear: return linear_timing(arch, grid, slicing(fabric::LinearOp()), reach.tiles_mm);
      case Opcode::kHead: return head_timing(arch, grid, slicing(fabric::HeadOp()), reach.tiles_mm);
      case Opcode::kAttention:
      case Opcode::kLatentAttention:
        return attention_timing(arch, held_shape(instruction, head_dim, banks), reach.banks_mm);
      case Opcode::kSample: return sample_timing(arch);
      case Opcode::kHeadNorm:
        return vector_timing(arch, opcode, width(),
                             static_cast<int>(mlir::cast<llm::GainOp>(constant_of(instruction, symbols)).getWidth()));
      case Opcode::kRoute:
        return route_timing(arch, instruction.getExpertsAttr().getCount(), instruction.getExpertsAttr().getActive());
      case Opcode::kCombine: return combine_timing(arch, width());
      default:
        if (!crosses_links(opcode)) return vector_timing(arch, opcode, width(), head_dim);
        return port_timing(arch,
                           {fabric::buffer_for(instruction->getResult(0)).kind, held_width(instruction->getResult(0))},
                           reach.ports_mm);
    }
  }
};

struct Schedule : Throwing<impl::ScheduleBase<Schedule>> {
  void run(mlir::ModuleOp module) override {
    const Architecture arch = architecture_of(module);
    const mlir::SymbolTable symbols(module);
    auto chip = only_op<fabric::ChipOp>(module);
    const std::vector<Reach> reaches = reach_of_stages(placed_layouts(chip));
    const int head_dim = only_op<llm::ModelOp>(module).headDim();
    const auto stages = llvm::to_vector(chip.getOps<fabric::StageOp>());
    if (reaches.size() != stages.size()) throw InputError("every stage must have a vector unit");
    for (size_t index = 0; index < stages.size(); ++index) {
      fabric::StageOp stage = stages[index];
      const StageTimer timer{arch, symbols, head_dim, kv_of(chip).banks, grid_of(stage, arch), reaches[index]};
      for (auto instruction : stage.getOps<fabric::InstructionOp>()) {
        instruction.setTimingAttr(to_attribute(&getContext(), timer.time(instruction)));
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
