// Reads a network's llm IR into a Graph.
#include <llvm/ADT/DenseMap.h>

#include <numbers>
#include <utility>

#include "compiler/dialect/convert.h"
#include "compiler/dialect/llm_basis.h"
#include "compiler/import/import.h"
#include "compiler/interpret/graph.h"

namespace hardwire {
namespace {

class GraphReader {
 public:
  explicit GraphReader(mlir::ModuleOp module) : symbols_(module) {
    for (mlir::Operation& op : only_op<llm::NetworkOp>(module).getOps()) {
      if (mlir::isa<llm::SampleOp>(op)) {
        graph_.steps.back().limit = limit_of(&op);
      } else {
        add_step(&op);
      }
    }
  }

  Graph take() { return std::move(graph_); }

 private:
  void add_step(mlir::Operation* op) {
    const auto number = [&](const char* name, int absent) {
      return llm::int_or(op->getAttrOfType<mlir::IntegerAttr>(name), absent);
    };
    Step step{.opcode = llm::opcode_of(op),
              .name = name_of(op),
              .layer = number("layer", -1),
              .width = llm::width_of(op->getResult(0)),
              .head_dim = number("head_dim", 0),
              .window = number("window", 0),
              .limit = limit_of(op),
              .active_experts = number("active", 0),
              .router = router_of(op)};
    const OpInfo& info = op_info(step.opcode);
    if (const auto symbol = llm::constant_symbol(op)) step.constant = number_of(symbols_.lookup(symbol.getAttr()));
    for (mlir::OpOperand& operand : op->getOpOperands()) {
      const int input = steps_.lookup(operand.get());
      const bool takes_blocks = info.inputs[operand.getOperandNumber()] == OperandKind::kBlocks;
      step.inputs.push_back(takes_blocks ? quantized(input, step) : input);
    }
    if (step.opcode != Opcode::kRoute && !step.inputs.empty()) step.active_experts = experts_after(step.inputs.front());
    if (info.has_state) step.state = states_++;
    const auto scale = op->getAttrOfType<mlir::FloatAttr>("scale");
    step.score_scale = scale ? scale.getValueAsDouble() : std::numbers::ln2;
    step.score_unit = scale ? 1 : std::numbers::ln2;
    steps_[op->getResult(0)] = append(graph_.steps, std::move(step));
  }

  int experts_after(int input) const {
    const Step& source = graph_.steps[input];
    return source.opcode == Opcode::kCombine ? 0 : source.active_experts;
  }

  // A value is quantised once, however many matrices read it.
  int quantized(int input, const Step& reader) {
    if (!quantized_.contains(input)) {
      const Step& source = graph_.steps[input];
      Step step{Opcode::kQuantize, source.name, reader.layer, {input}, source.width};
      step.active_experts = experts_after(input);
      step.run = reader.has_matrix() ? graph_.matrices[reader.constant].columns : 0;
      quantized_[input] = append(graph_.steps, std::move(step));
    }
    return quantized_.lookup(input);
  }

  int number_of(mlir::Operation* constant) {
    const auto [entry, is_new] = constants_.try_emplace(constant);
    if (is_new) entry->second = append_constant(graph_, constant);
    return entry->second;
  }

  template <typename Item>
  static int append(std::vector<Item>& items, Item item) {
    items.push_back(std::move(item));
    return static_cast<int>(items.size()) - 1;
  }

  mlir::SymbolTable symbols_;
  Graph graph_;
  llvm::DenseMap<mlir::Value, int> steps_;
  llvm::DenseMap<int, int> quantized_;
  llvm::DenseMap<mlir::Operation*, int> constants_;
  int states_ = 0;
};

}  // namespace

Graph graph_of(const NetworkShape& shape) { return GraphReader(*ImportedModule(shape)).take(); }

std::optional<Graph> graph_of(const NetworkShape& shape, Basis basis) {
  const ImportedModule module(shape);
  if (basis.fold_gains && !llm::fold_gains(*module) && !basis.rotate) return std::nullopt;
  try {
    if (basis.rotate) llm::rotate_stream(*module);
  } catch (const OpError&) {
    return std::nullopt;
  }
  return GraphReader(*module).take();
}

}  // namespace hardwire
