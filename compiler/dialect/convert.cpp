#include "compiler/dialect/convert.h"

#include <fmt/core.h>

#include "models/settings/settings.h"

namespace hardwire {
namespace {

constexpr const char* kArchAttribute = "hardwire.arch";

std::string text_of(mlir::Attribute value) {
  if (const auto text = mlir::dyn_cast<mlir::StringAttr>(value)) return text.str();
  if (const auto whole = mlir::dyn_cast<mlir::IntegerAttr>(value))
    return std::to_string(whole.getValue().getSExtValue());
  if (const auto real = mlir::dyn_cast<mlir::FloatAttr>(value)) return fmt::format("{}", real.getValueAsDouble());
  return "neither a number nor a string";
}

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

}  // namespace

// Every pass asks, so the last answer is kept.
Architecture architecture_of(mlir::ModuleOp module) {
  std::vector<std::string> overrides;
  if (const auto given = module->getAttrOfType<mlir::DictionaryAttr>(kArchAttribute)) {
    for (const mlir::NamedAttribute& item : given)
      overrides.push_back(item.getName().str() + "=" + text_of(item.getValue()));
  }
  thread_local std::optional<std::pair<std::vector<std::string>, Architecture>> last;
  if (!last || last->first != overrides) {
    last.emplace(overrides, default_architecture(overrides));
    last->second.evidence.clear();  // The IR carries values alone.
  }
  return last->second;
}

void set_architecture(mlir::ModuleOp module, const Architecture& arch) {
  mlir::Builder builder(module);
  mlir::NamedAttrList items;
  items.append("name", builder.getStringAttr(arch.name));
  items.append(kNodeKey, builder.getStringAttr(arch.technology.node));
  items.append(kLinkKindKey, builder.getStringAttr(arch.link.kind));
  for (const Setting& setting : settings()) {
    const double value = setting.get(arch);
    if (!setting.names.empty()) {
      items.append(setting.key, builder.getStringAttr(setting.text(arch)));
    } else if (setting.is_whole()) {
      items.append(setting.key, builder.getI64IntegerAttr(static_cast<int64_t>(value)));
    } else {
      items.append(setting.key, builder.getF64FloatAttr(value));
    }
  }
  module->setAttr(kArchAttribute, items.getDictionary(module.getContext()));
}

mlir::Operation* constant_of(mlir::Operation* instruction, const mlir::SymbolTable& symbols) {
  const auto name = instruction->getAttrOfType<mlir::FlatSymbolRefAttr>("constant");
  return name ? symbols.lookup(name.getAttr()) : nullptr;
}

MatrixFormat format_of(mlir::Operation* matrix) {
  auto op = mlir::cast<llm::MatrixOp>(matrix);
  // The generated getters would make an attribute of each default.
  const auto or_one = [](mlir::IntegerAttr count) { return count ? static_cast<int>(count.getInt()) : 1; };
  return {static_cast<int>(op.getRows()),
          static_cast<int>(op.getColumns()),
          written_by("llm-quantize", op.getPlanes()).vec(),
          op.getBias().has_value(),
          or_one(op.getCopiesAttr()),
          or_one(op.getActiveAttr())};
}

TileGrid grid_of(fabric::StageOp stage, const Architecture& arch) {
  const fabric::GridAttr grid = written_by("fabric-slice", stage.getGrid());
  return {grid.getRows(), grid.getColumns(), arch.tile.outputs};
}

KvCache kv_of(fabric::ChipOp chip) {
  const fabric::KvAttr kv = written_by("fabric-allocate", chip.getKv());
  return {kv.getLayers(), kv.getWidth(), kv.getBanks(), kv.getPageTokens(), kv.getPages(), kv.getLatent()};
}

std::vector<fabric::InstructionOp> instructions_of(fabric::ChipOp chip) {
  std::vector<fabric::InstructionOp> all;
  for (auto stage : chip.getOps<fabric::StageOp>()) llvm::append_range(all, stage.getOps<fabric::InstructionOp>());
  return all;
}

Split split_of(fabric::InstructionOp instruction) {
  const fabric::ShareAttr share = instruction.getShareAttr();
  if (!share) return Split::kNone;
  const auto* found = llvm::find(kSplitNames, share.getOf());
  if (found == std::end(kSplitNames) || share.getSize() < 1)
    throw InputError("a share must be of outputs, inputs or copies");
  return static_cast<Split>(found - kSplitNames);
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
  const int size = instruction.getShareAttr().getSize();
  if (split == Split::kCopies) {
    format.copies = size;
    format.active = instruction.getExpertsAttr() ? 1 : size;
  } else {
    (split == Split::kInputs || instruction.opcode() == Opcode::kEmbed ? format.columns : format.rows) = size;
  }
  return format;
}

AttentionShape held_shape(fabric::InstructionOp attention, int head_dim, int banks) {
  const auto width = [&](int operand) { return held_width(attention->getOperand(operand)); };
  if (attention.opcode() == Opcode::kAttention) return {width(0), width(1), head_dim, banks};
  return {width(0) + width(1), width(2) + width(3), width(2) + width(3), banks, /*latent=*/true};
}

int held_width(mlir::Value value) {
  fabric::InstructionOp writer = fabric::writer_of(value);
  const int width = fabric::width_of(value);
  const Split split = split_of(writer);
  const fabric::ExpertsAttr experts = writer.getExpertsAttr();
  if (split == Split::kOutputs) return writer.getShareAttr().getSize() * (experts ? experts.getActive() : 1);
  if (split != Split::kCopies || experts) return width;
  const mlir::Value input = writer->getOperand(0);  // A matrix for each head keeps its input's share.
  return static_cast<int>(int64_t{width} * held_width(input) / fabric::width_of(input));
}

void add_die(mlir::OpBuilder& builder, const Layout& layout) {
  const mlir::OpBuilder::InsertionGuard guard(builder);
  const mlir::Location at = builder.getUnknownLoc();
  builder.createBlock(&builder.create<fabric::DieOp>(at, layout.dies, layout.rom_patterns, nullptr).getParts());
  for (const Part& part : layout.parts) {
    const Contents& in = part.contents;
    builder.create<fabric::PartOp>(at, Part::kKindNames[static_cast<int>(part.kind)], part.stage, part.row, part.column,
                                   llvm::ArrayRef<int64_t>{in.rom_bits, in.sram_bits, in.gates, in.hbm_bits},
                                   llvm::ArrayRef<double>{in.rom_mm2, in.sram_mm2, in.logic_mm2}, nullptr);
  }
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
  return fabric::TimingAttr::get(context, timing.work, timing.per_kv_row, timing.pipeline, timing.wires, timing.busy,
                                 timing.fetch);
}

Timing timing_of(fabric::TimingAttr timing) {
  if (!timing) throw InputError("fabric-schedule must run first");
  return {timing.getWork(),  timing.getPerKvRow(), timing.getPipeline(),
          timing.getWires(), timing.getBusy(),     timing.getFetch()};
}

}  // namespace hardwire
