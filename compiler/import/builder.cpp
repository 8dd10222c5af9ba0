#include "compiler/import/builder.h"

#include <fmt/core.h>
#include <llvm/ADT/DenseMap.h>

#include <cstdint>
#include <stdexcept>
#include <vector>

#include "compiler/dialect/llm.h"
#include "compiler/dialect/op_error.h"
#include "models/isa/rules.h"
#include "models/support/text.h"

namespace hardwire {

struct NetworkBuilder::State {
  struct Symbol {
    mlir::Operation* op;
    mlir::FlatSymbolRefAttr reference;
    int readers = 0;
  };
  struct Result {
    mlir::Value value;
    int symbol = -1;  // Of the step's weights.
  };

  explicit State(llm::NetworkOp network) : constants(network), steps(network.getContext()) {
    steps.createBlock(&network.getSteps());
  }

  mlir::StringAttr named(llvm::StringRef name) { return steps.getStringAttr(llvm::Twine(prefix) + name); }

  // An empty text, or a number with its default value, leaves an optional attribute out.
  mlir::StringAttr text(const std::string& value) { return value.empty() ? nullptr : steps.getStringAttr(value); }
  mlir::IntegerAttr number(int value, int absent = 0) {
    if (value == absent) return nullptr;
    mlir::IntegerAttr& known = numbers[value];
    return known ? known : known = steps.getI32IntegerAttr(value);
  }
  mlir::Type vector(int64_t width) {
    mlir::Type& known = vectors[width];
    return known ? known : known = mlir::RankedTensorType::get({width}, steps.getF32Type());
  }

  mlir::Value operator[](Value value) const { return results.at(value.id).value; }

  template <typename Op, typename... Attributes>
  Constant add_constant(const std::string& name, Attributes... attributes) {
    const mlir::StringAttr symbol = named(name);
    symbols.push_back({constants.create<Op>(mlir::NameLoc::get(symbol), symbol, attributes...),
                       mlir::FlatSymbolRefAttr::get(symbol)});
    return {static_cast<int>(symbols.size()) - 1};
  }

  Value keep(mlir::Value value, int symbol = -1) {
    results.push_back({value, symbol});
    return {static_cast<int>(results.size()) - 1, llm::width_of(value)};
  }

  template <typename Op>
  mlir::Location location_of() {
    return mlir::NameLoc::get(named(Op::getOperationName().split('.').second));
  }

  // A step without weights, whose result is as wide as its first operand.
  template <typename Op, typename... Rest>
  Value add_step(mlir::Value first, Rest... rest) {
    return keep(steps.create<Op>(location_of<Op>(), first.getType(), first, rest..., layer));
  }

  Value add_norm(Value input, Constant weights, mlir::UnitAttr per_head) {
    const Symbol& symbol = read(weights);
    const mlir::Value operand = (*this)[input];
    return keep(
        steps.create<llm::NormOp>(symbol.op->getLoc(), operand.getType(), operand, symbol.reference, per_head, layer),
        weights.id);
  }

  const Symbol& read(Constant constant) {
    Symbol& symbol = symbols.at(constant.id);
    ++symbol.readers;
    return symbol;
  }

  mlir::OpBuilder constants, steps;
  mlir::IntegerAttr layer;
  std::string prefix;
  std::vector<Symbol> symbols;
  std::vector<Result> results;
  // The same few sizes recur in every layer, and these are quicker to search than the context.
  llvm::SmallDenseMap<int64_t, mlir::IntegerAttr> numbers;
  llvm::SmallDenseMap<int64_t, mlir::Type> vectors;
};

NetworkBuilder::NetworkBuilder(mlir::Operation* module) {
  auto builder = mlir::OpBuilder::atBlockEnd(mlir::cast<mlir::ModuleOp>(module).getBody());
  state_ =
      std::make_unique<State>(builder.create<llm::NetworkOp>(mlir::NameLoc::get(builder.getStringAttr("network"))));
}

NetworkBuilder::~NetworkBuilder() = default;

void NetworkBuilder::start_layer(int layer) {
  state_->layer = state_->steps.getI32IntegerAttr(layer);
  state_->prefix = "layers." + std::to_string(layer) + ".";
}

void NetworkBuilder::end_layers() {
  state_->layer = nullptr;
  state_->prefix.clear();
}

int NetworkBuilder::layer() const { return state_->layer ? static_cast<int>(state_->layer.getInt()) : -1; }

Constant NetworkBuilder::matrix(const std::string& name, const MatrixSpec& spec) {
  State& s = *state_;
  return s.add_constant<llm::MatrixOp>(name, s.number(spec.rows), s.number(spec.columns), s.text(spec.tensor),
                                       s.text(spec.bias), /*scale=*/nullptr, /*input_gain=*/nullptr,
                                       /*rotate_inputs=*/nullptr, /*rotate_outputs=*/nullptr, /*planes=*/nullptr,
                                       s.number(spec.copies, 1), s.number(spec.active, 1), s.number(spec.first_row),
                                       s.number(spec.first_column), /*memory=*/nullptr);
}

Constant NetworkBuilder::gain(const std::string& name, const GainSpec& spec) {
  State& s = *state_;
  return s.add_constant<llm::GainOp>(name, s.number(spec.width), s.steps.getF64FloatAttr(spec.epsilon),
                                     s.text(spec.tensor), /*scale=*/nullptr, s.number(spec.first_column),
                                     /*memory=*/nullptr);
}

Constant NetworkBuilder::rope_table(const std::string& name, std::span<const double> frequencies) {
  return state_->add_constant<llm::RopeTableOp>(
      name, state_->steps.getDenseF64ArrayAttr({frequencies.data(), frequencies.size()}));
}

Value NetworkBuilder::embed(Constant table) {
  State& s = *state_;
  const State::Symbol& symbol = s.read(table);
  const mlir::Type type = s.vector(mlir::cast<llm::MatrixOp>(symbol.op).getColumns());
  return s.keep(s.steps.create<llm::EmbedOp>(symbol.op->getLoc(), type, symbol.reference), table.id);
}

Value NetworkBuilder::linear(Value input, Constant weights) {
  State& s = *state_;
  const State::Symbol& symbol = s.read(weights);
  auto op = mlir::cast<llm::MatrixOp>(symbol.op);
  const int64_t width = int64_t{op.getRows()} * llm::int_or(op.getActiveAttr(), 1);
  if (width > kMaxVectorWidth) {
    throw InputError(fmt::format("{} gives {} values for a token, and a vector holds at most {}", name_of(op),
                                 with_commas(width), with_commas(kMaxVectorWidth)),
                     "check the sizes in the model's config");
  }
  return s.keep(s.steps.create<llm::LinearOp>(op.getLoc(), s.vector(width), s[input], symbol.reference, s.layer),
                weights.id);
}

Value NetworkBuilder::norm(Value input, Constant weights) { return state_->add_norm(input, weights, nullptr); }

Value NetworkBuilder::head_norm(Value input, Constant weights) {
  return state_->add_norm(input, weights, state_->steps.getUnitAttr());
}

Value NetworkBuilder::rope(Value input, Constant table) {
  State& s = *state_;
  const State::Symbol& symbol = s.read(table);
  const auto head_dim = 2 * static_cast<int>(mlir::cast<llm::RopeTableOp>(symbol.op).getFrequencies().size());
  return s.add_step<llm::RopeOp>(s[input], symbol.reference, s.number(head_dim));
}

Value NetworkBuilder::attention(Value query, Value key, Value value, const AttentionSpec& spec) {
  State& s = *state_;
  return s.add_step<llm::AttentionOp>(s[query], s[key], s[value], s.number(spec.head_dim),
                                      s.steps.getF64FloatAttr(spec.scale), s.number(spec.window), s.text(spec.sinks));
}

Value NetworkBuilder::latent_attention(Value query, Value rotated_query, Value latent, Value rotated_key) {
  State& s = *state_;
  return s.add_step<llm::LatentAttentionOp>(s[query], s[rotated_query], s[latent], s[rotated_key]);
}

Value NetworkBuilder::route(Value input, Value logits, int active) {
  State& s = *state_;
  return s.add_step<llm::RouteOp>(s[input], s[logits], s.number(active));
}

Value NetworkBuilder::combine(Value outputs, Value logits, int width, Value shared) {
  State& s = *state_;
  return s.keep(s.steps.create<llm::CombineOp>(s.location_of<llm::CombineOp>(), s.vector(width), s[outputs], s[logits],
                                               shared.id < 0 ? nullptr : s[shared], s.layer));
}

Value NetworkBuilder::swiglu(Value gate, Value up) {
  State& s = *state_;
  return s.add_step<llm::SwigluOp>(s[gate], s[up]);
}

Value NetworkBuilder::add(Value residual, Value update) {
  State& s = *state_;
  return s.add_step<llm::AddOp>(s[residual], s[update]);
}

void NetworkBuilder::sample(Value logits) {
  State& s = *state_;
  s.steps.create<llm::SampleOp>(s.location_of<llm::SampleOp>(), s[logits]);
}

Value NetworkBuilder::scale(Value value, double factor) {
  const State::Result& result = state_->results.at(value.id);
  if (result.symbol < 0 || state_->symbols[result.symbol].readers > 1 || !result.value.use_empty()) {
    throw std::logic_error(name_of(result.value.getDefiningOp()) +
                           ": only an unused result of unshared weights can be scaled");
  }
  llm::scale_constant(state_->symbols[result.symbol].op, factor);
  return value;
}

}  // namespace hardwire
