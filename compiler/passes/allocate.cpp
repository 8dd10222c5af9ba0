// fabric-allocate: gives each vector a buffer and each attention a cache, then lists the parts that hold them and the
// ROM.
#include <map>
#include <set>

#include "compiler/passes/passes.h"
#include "models/silicon/area.h"

namespace hardwire::passes {
#define GEN_PASS_DEF_ALLOCATE
#include "compiler/passes/passes.h.inc"

namespace {

// A page is whole rows of the banks, and at least this long, which keeps page tables small.
constexpr int kMinPageTokens = 16;

std::vector<fabric::InstructionOp> instructions_of(fabric::ChipOp chip) {
  std::vector<fabric::InstructionOp> all;
  chip.walk([&](fabric::InstructionOp instruction) { all.push_back(instruction); });
  return all;
}

// A buffer is reused, after its last reader, for a vector of the same type. A stream keeps its buffer's number in the
// next stage.
void allocate_buffers(const std::vector<fabric::InstructionOp>& instructions) {
  llvm::DenseMap<mlir::Operation*, int> reads_left;
  for (const fabric::InstructionOp instruction : instructions) {
    for (const mlir::Value input : instruction->getOperands()) ++reads_left[fabric::writer_of(input)];
  }
  llvm::DenseMap<mlir::Type, std::set<uint32_t>> unused;
  uint32_t count = 0;
  for (fabric::InstructionOp instruction : instructions) {
    for (const mlir::Type type : instruction->getResultTypes()) {
      std::set<uint32_t>& buffers = unused[type];
      instruction.setBuffer(buffers.empty() ? count++ : buffers.extract(buffers.begin()).value());
    }
    for (const mlir::Value input : instruction->getOperands()) {
      fabric::InstructionOp writer = fabric::writer_of(input);
      if (--reads_left[writer] == 0) unused[input.getType()].insert(*writer.getBuffer());
    }
  }
}

// Returns the shape that all attentions share.
AttentionShape allocate_kv(fabric::ChipOp chip, const Architecture& arch, int head_dim) {
  AttentionShape shape{.head_dim = head_dim,
                       .banks = std::clamp(arch.kv.banks / arch.fabric.stages, 1, arch.kv.tokens)};
  int layers = 0;
  for (auto stage : chip.getOps<fabric::StageOp>()) {
    for (auto attention : stage.getOps<fabric::AttentionOp>()) {
      const AttentionShape own = shape_of(attention, head_dim, shape.banks);
      if (head_dim == 0 || own.kv_width % head_dim != 0 || (layers > 0 && own != shape)) {
        throw InputError("every attention must have the same number of whole heads");
      }
      shape = own;
      attention.setKvLayer(layers++);
    }
  }
  if (layers == 0) throw InputError("the network must have attention");
  const auto page_tokens = static_cast<int>(round_up(kMinPageTokens, shape.banks));
  chip.setKvAttr(fabric::KvAttr::get(chip.getContext(), layers, shape.kv_width, shape.banks, page_tokens,
                                     static_cast<int>(ceil_div(arch.kv.tokens, page_tokens))));
  return shape;
}

StageLoad load_of(fabric::StageOp stage, const mlir::SymbolTable& symbols) {
  StageLoad load;
  std::set<uint32_t> buffers;
  const auto hold = [&](mlir::Value value) {
    if (buffers.insert(*fabric::writer_of(value).getBuffer()).second) load.buffers.push_back(fabric::buffer_for(value));
  };
  for (const fabric::InstructionOp instruction : stage.getOps<fabric::InstructionOp>()) {
    llvm::for_each(instruction->getOperands(), hold);
    llvm::for_each(instruction->getResults(), hold);
    mlir::Operation* constant = constant_of(instruction, symbols);
    if (mlir::isa<fabric::LinearOp, fabric::HeadOp>(*instruction)) ++load.matrices[format_of(constant)];
    if (auto gain = mlir::dyn_cast_or_null<llm::GainOp>(constant))
      load.gain_widths.push_back(static_cast<int>(gain.getWidth()));
    if (mlir::isa<fabric::AttentionOp>(*instruction)) ++load.kv_layers;
  }
  return load;
}

struct Allocate : Throwing<impl::AllocateBase<Allocate>> {
  void run(mlir::ModuleOp module) override {
    const Architecture arch = architecture_of(module);
    const mlir::SymbolTable symbols(module);
    auto chip = only_op<fabric::ChipOp>(module);
    if (chip.getKv()) throw InputError("the chip is already allocated");
    allocate_buffers(instructions_of(chip));
    const AttentionShape attention = allocate_kv(chip, arch, only_op<llm::ModelOp>(module).headDim());
    const KvCache kv = kv_of(chip);

    using enum Part::Kind;
    std::vector<Part> parts = {{kHost, 0, 0, 0, host_contents(arch, kv)}};
    int index = 0;
    for (auto stage : chip.getOps<fabric::StageOp>()) {
      const StageLoad load = load_of(stage, symbols);
      const TileGrid grid = grid_of(stage, arch);
      for (const auto embed : stage.getOps<fabric::EmbedOp>()) {
        parts.push_back({kEmbedding, index, 0, 0, embedding_contents(arch, format_of(constant_of(embed, symbols)))});
      }
      for (int row = 0; row < grid.rows; ++row) {
        for (int column = 0; column < grid.columns; ++column) {
          parts.push_back({kTile, index, row, column, tile_contents(arch, load, grid, row, column)});
        }
      }
      const Contents bank_contents = kv_bank_contents(arch, load, attention, kv);
      for (int bank = 0; bank < kv.banks; ++bank) parts.push_back({kKvBank, index, 0, bank, bank_contents});
      parts.push_back({kVector, index, 0, 0, vector_contents(arch, load, grid)});
      if (!stage.getOps<fabric::SampleOp>().empty()) parts.push_back({kSampler, index, 0, 0, sampler_contents(arch)});
      ++index;
    }
    auto builder = mlir::OpBuilder::atBlockEnd(chip.getBody());
    for (const Part& part : parts) add_part(builder, part);
  }
};

}  // namespace
}  // namespace hardwire::passes
