#include "compiler/dialect/convert.h"

namespace hardwire {
namespace {

using llm::int_or;

Part part_of(fabric::PartOp op) {
  const llvm::ArrayRef<int64_t> holds = op.getHolds();
  const llvm::ArrayRef<double> areas = op.getAreasMm2();
  Part part{.kind = static_cast<Part::Kind>(llvm::find(Part::kKindNames, op.getKind()) - Part::kKindNames),
            .stage = static_cast<int>(op.getStage()),
            .row = static_cast<int>(op.getRow()),
            .column = static_cast<int>(op.getColumn()),
            .contents = {holds[0], holds[1], holds[2], areas[0], areas[1], areas[2], holds[3]}};
  if (const auto rect = op.getRectMm()) part.rect = {(*rect)[0], (*rect)[1], (*rect)[2], (*rect)[3]};
  return part;
}

// What matrices and gains have in common.
Derivation derivation_of(auto constant) {
  const mlir::StringAttr transform = constant.getTransformAttr();
  return {
      .tensor = constant.getTensorAttr() ? constant.getTensorAttr().str() : "",
      .scale = constant.getScale().convertToDouble(),
      .first_column = int_or(constant.getFirstColumnAttr(), 0),
      .pattern = {constant.getOffsets().value_or(llvm::ArrayRef<int32_t>()).vec(), int_or(constant.getPeriodAttr(), 0),
                  constant.getOffsetScales().value_or(llvm::ArrayRef<double>()).vec()},
      .transform =
          static_cast<Transform>(transform ? llvm::find(kTransformNames, transform.getValue()) - kTransformNames : 0)};
}

}  // namespace

std::string name_of(mlir::Operation* op) {
  if (const auto named = mlir::dyn_cast<mlir::NameLoc>(op->getLoc())) return named.getName().str();
  for (const char* key : {"label", "sym_name"}) {
    if (const auto name = op->getAttrOfType<mlir::StringAttr>(key)) return name.str();
  }
  return op->getName().getStringRef().str();
}

mlir::Operation* constant_of(mlir::Operation* instruction, const mlir::SymbolTable& symbols) {
  const auto name = instruction->getAttrOfType<mlir::FlatSymbolRefAttr>("constant");
  return name ? symbols.lookup(name.getAttr()) : nullptr;
}

int gain_width(fabric::InstructionOp norm, const mlir::SymbolTable& symbols) {
  return static_cast<int>(mlir::cast<llm::GainOp>(constant_of(norm, symbols)).getWidth());
}

Memory memory_in(mlir::StringAttr name, Memory absent) {
  return name ? static_cast<Memory>(llvm::find(kMemoryNames, name.getValue()) - kMemoryNames) : absent;
}

void set_memory(mlir::Operation* op, Memory memory) {
  op->setAttr("memory", mlir::StringAttr::get(op->getContext(), kMemoryNames[static_cast<int>(memory)]));
}

Matrix matrix_of(llm::MatrixOp matrix) {
  Derivation from = derivation_of(matrix);
  from.bias = matrix.getBias().value_or("");
  from.input_gain = matrix.getInputGain().value_or("");
  from.rotate_inputs = matrix.getRotateInputs();
  from.rotate_outputs = matrix.getRotateOutputs();
  from.first_row = int_or(matrix.getFirstRowAttr(), 0);
  from.transposed = matrix.getTransposed();
  from.own_bias = matrix.getOwnBias();
  return {.name = matrix.getSymName().str(),
          .rows = static_cast<int>(matrix.getRows()),
          .columns = static_cast<int>(matrix.getColumns()),
          .planes = matrix.getPlanes().value_or(llvm::ArrayRef<int32_t>()).vec(),
          .from = std::move(from),
          .copies = int_or(matrix.getCopiesAttr(), 1),
          .active = int_or(matrix.getActiveAttr(), 1),
          .memory = memory_in(matrix.getMemoryAttr(), Memory::kRom),
          .trellis = matrix.getTrellis()};
}

Gain gain_of(llm::GainOp gain) {
  return {.name = gain.getSymName().str(),
          .width = static_cast<int>(gain.getWidth()),
          .epsilon = gain.getEpsilon() ? gain.getEpsilonAttr().getValueAsDouble() : 0,
          .from = derivation_of(gain),
          .memory = memory_in(gain.getMemoryAttr(), Memory::kRom),
          .of_norm = gain.getEpsilon().has_value()};
}

Router router_of(mlir::Operation* op) {
  if (!mlir::isa<llm::RouteOp, llm::CombineOp, fabric::RouteOp, fabric::CombineOp>(op)) return {};
  return {.sigmoid = static_cast<bool>(op->getAttr("sigmoid")),
          .normalize = static_cast<bool>(op->getAttr("normalize")),
          .groups = int_or(op->getAttrOfType<mlir::IntegerAttr>("groups"), 1),
          .kept_groups = int_or(op->getAttrOfType<mlir::IntegerAttr>("kept_groups"), 1)};
}

double limit_of(mlir::Operation* op) {
  const auto limit = op->getAttrOfType<mlir::FloatAttr>("limit");
  return limit ? limit.getValueAsDouble() : 0;
}

MatrixFormat format_of(mlir::Operation* matrix) {
  auto op = mlir::cast<llm::MatrixOp>(matrix);
  return {static_cast<int>(op.getRows()),
          static_cast<int>(op.getColumns()),
          written_by("llm-quantize", op.getPlanes()).vec(),
          op.getBias().has_value(),
          int_or(op.getCopiesAttr(), 1),
          int_or(op.getActiveAttr(), 1),
          memory_in(op.getMemoryAttr(), Memory::kRom),
          op.getTrellis()};
}

TileGrid grid_of(fabric::StageOp stage, const Architecture& arch) {
  const fabric::GridAttr grid = written_by("fabric-slice", stage.getGrid());
  return {grid.getRows(), grid.getColumns(), arch.tile.outputs};
}

KvCache kv_of(fabric::ChipOp chip) {
  const fabric::KvAttr kv = written_by("fabric-allocate", chip.getKv());
  return {kv.getBanks(), kv.getPageTokens(), kv.getPages()};
}

std::vector<fabric::InstructionOp> instructions_of(fabric::ChipOp chip) {
  std::vector<fabric::InstructionOp> all;
  for (auto stage : chip.getOps<fabric::StageOp>()) llvm::append_range(all, stage.getOps<fabric::InstructionOp>());
  return all;
}

int head_dim_of(fabric::InstructionOp instruction) {
  return int_or(instruction->getAttrOfType<mlir::IntegerAttr>("head_dim"), 0);
}

Split split_of(fabric::InstructionOp instruction) {
  const fabric::ShareAttr share = instruction.getShareAttr();
  if (!share) return Split::kNone;
  const auto* found = llvm::find(kSplitNames, share.getOf());
  if (found == std::end(kSplitNames) || share.getSize() < 1)
    throw OpError(instruction, "its share is of " + std::to_string(share.getSize()) + " " + share.getOf().str() +
                                   ", and must be of one or more outputs, inputs or copies");
  return static_cast<Split>(found - kSplitNames);
}

bool is_routed(fabric::InstructionOp instruction) {
  return instruction.getExpertsAttr() && split_of(instruction) == Split::kCopies;
}

void set_share(fabric::InstructionOp instruction, Split split, int size) {
  instruction.setShareAttr(
      fabric::ShareAttr::get(instruction.getContext(), kSplitNames[static_cast<int>(split)], size));
}

// Routed experts are timed one at a time, since their number on a die changes from token to token.
MatrixFormat held_format(fabric::InstructionOp instruction, const mlir::SymbolTable& symbols) {
  MatrixFormat format = format_of(constant_of(instruction, symbols));
  const Split split = split_of(instruction);
  if (split == Split::kNone) return format;
  format = held_format(std::move(format), instruction.opcode(), split, instruction.getShareAttr().getSize());
  if (split == Split::kCopies) format.active = is_routed(instruction) ? 1 : format.copies;
  return format;
}

int held_width(mlir::Value value) {
  fabric::InstructionOp writer = fabric::writer_of(value);
  const int width = fabric::width_of(value);
  const Split split = split_of(writer);
  const fabric::ExpertsAttr experts = writer.getExpertsAttr();
  const int runs = experts && writer.opcode() != Opcode::kCombine ? experts.getActive() : 1;
  if (split == Split::kOutputs) return writer.getShareAttr().getSize() * runs;
  if (split != Split::kCopies || experts) return width;
  const mlir::Value input = writer->getOperand(0);  // A matrix for each head keeps its input's share.
  return static_cast<int>(int64_t{width} * held_width(input) / fabric::width_of(input));
}

bool is_adapted(fabric::InstructionOp instruction, const mlir::SymbolTable& symbols) {
  return instruction.opcode() == Opcode::kLinear && instruction.getLayer() &&
         format_of(constant_of(instruction, symbols)).copies == 1;
}

fabric::DieOp add_die(mlir::OpBuilder& builder, mlir::Location at, const Layout& layout) {
  const mlir::OpBuilder::InsertionGuard guard(builder);
  auto die = builder.create<fabric::DieOp>(at, layout.dies, layout.rom_patterns, nullptr);
  builder.createBlock(&die.getParts());
  for (const Part& part : layout.parts) {
    const Contents& in = part.contents;
    builder.create<fabric::PartOp>(at, Part::kKindNames[static_cast<int>(part.kind)], part.stage, part.row, part.column,
                                   llvm::ArrayRef<int64_t>{in.rom_bits, in.sram_bits, in.gates, in.hbm_bits},
                                   llvm::ArrayRef<double>{in.rom_mm2, in.sram_mm2, in.logic_mm2}, nullptr);
  }
  return die;
}

void set_places(fabric::DieOp die, const Layout& layout) {
  die.setSizeMm(llvm::ArrayRef<double>{layout.width_mm, layout.height_mm});
  for (auto [op, part] : llvm::zip(die.getOps<fabric::PartOp>(), layout.parts))
    op.setRectMm(llvm::ArrayRef<double>{part.rect.x_mm, part.rect.y_mm, part.rect.width_mm, part.rect.height_mm});
}

Layout layout_of(fabric::DieOp die) {
  Layout layout{.dies = static_cast<int>(die.getCount()), .rom_patterns = static_cast<int>(die.getRomPatterns())};
  if (const auto size = die.getSizeMm())
    std::tie(layout.width_mm, layout.height_mm) = std::pair((*size)[0], (*size)[1]);
  for (const fabric::PartOp op : die.getOps<fabric::PartOp>()) layout.parts.push_back(part_of(op));
  return layout;
}

std::vector<Layout> placed_layouts(fabric::ChipOp chip) {
  std::vector<Layout> layouts;
  for (const auto die : chip.getOps<fabric::DieOp>()) layouts.push_back(layout_of(die));
  if (layouts.empty() || layouts[0].width_mm == 0) throw InputError("fabric-place must run first");
  return layouts;
}

fabric::TimingAttr to_attribute(mlir::MLIRContext* context, const Timing& timing) {
  return fabric::TimingAttr::get(context, timing.work, timing.per_kv_row, timing.pipeline, timing.wires, timing.busy);
}

Timing timing_of(fabric::TimingAttr timing) {
  if (!timing) throw InputError("fabric-schedule must run first");
  return {timing.getWork(), timing.getPerKvRow(), timing.getPipeline(), timing.getWires(), timing.getBusy()};
}

}  // namespace hardwire
