// fabric-schedule: times each instruction and each stream, and marks the instructions that need not wait.
#include <set>

#include "compiler/floorplan/floorplan.h"
#include "compiler/passes/passes.h"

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
  int head_dim, banks;
  TileGrid grid;
  double tiles_mm, banks_mm, embedding_mm;

  Timing time(fabric::InstructionOp instruction) const {
    const auto slicing = [&](auto op) {
      const fabric::SlicesAttr slices = written_by("fabric-slice", mlir::cast<decltype(op)>(*instruction).getSlices());
      return Slicing{slices.getPasses(), slices.getSteps()};
    };
    const auto width = [&] { return fabric::width_of(instruction->getResult(0)); };
    switch (instruction.opcode()) {
      case Opcode::kEmbed: return embed_timing(arch, width(), embedding_mm);
      case Opcode::kLinear: return linear_timing(arch, grid, slicing(fabric::LinearOp()), tiles_mm);
      case Opcode::kHead: return head_timing(arch, grid, slicing(fabric::HeadOp()), tiles_mm);
      case Opcode::kAttention:
        return attention_timing(arch, shape_of(mlir::cast<fabric::AttentionOp>(*instruction), head_dim, banks),
                                banks_mm);
      case Opcode::kSample: return sample_timing(arch);
      default: return vector_timing(arch, instruction.opcode(), width(), head_dim);
    }
  }
};

struct Schedule : Throwing<impl::ScheduleBase<Schedule>> {
  void run(mlir::ModuleOp module) override {
    const Architecture arch = architecture_of(module);
    auto chip = only_op<fabric::ChipOp>(module);
    const Layout layout = layout_of(chip);
    const int head_dim = only_op<llm::ModelOp>(module).headDim();
    int index = 0;
    for (auto stage : chip.getOps<fabric::StageOp>()) {
      using enum Part::Kind;
      const auto reach = [&](Part::Kind kind, int in_stage) { return reach_mm(layout, index, kind, in_stage); };
      const StageTimer timer{arch,
                             head_dim,
                             kv_of(chip).banks,
                             grid_of(stage, arch),
                             reach(kTile, index),
                             reach(kKvBank, index),
                             reach(kEmbedding, index)};
      for (auto instruction : stage.getOps<fabric::InstructionOp>()) {
        instruction.setTimingAttr(to_attribute(&getContext(), timer.time(instruction)));
      }
      mark_overlaps(stage);

      // The dispatcher lies with the first stage's vector unit. A sampled token takes a cycle to return to it.
      auto send = mlir::cast<fabric::SendOp>(stage.getBody()->getTerminator());
      const int work = send.getStream() ? beats(arch, fabric::width_of(send.getStream())) : 1;
      const int wires = wire_cycles(arch, reach(kVector, send.getStream() ? index + 1 : 0));
      send.setTimingAttr(to_attribute(&getContext(), {.work = work, .wires = wires, .busy = work}));
      ++index;
    }
  }
};

}  // namespace
}  // namespace hardwire::passes
