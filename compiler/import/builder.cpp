#include "compiler/import/builder.h"

#include <fmt/core.h>
#include <llvm/ADT/DenseMap.h>

#include <array>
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
    std::array<int, 2> symbols;  // The weights that a factor on the result would go into. -1 for none.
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
  mlir::FloatAttr real(double value) { return value == 0 ? nullptr : steps.getF64FloatAttr(value); }
  mlir::UnitAttr flag(bool value) { return value ? steps.getUnitAttr() : nullptr; }
  template <typename Item>
  mlir::detail::DenseArrayAttrImpl<Item> list(const std::vector<Item>& items) {
    using Array = mlir::detail::DenseArrayAttrImpl<Item>;
    return items.empty() ? Array() : Array::get(steps.getContext(), items);
  }
  mlir::Type vector(int64_t width) {
    mlir::Type& known = vectors[width];
    return known ? known : known = mlir::RankedTensorType::get({width}, steps.getF32Type());
  }

  mlir::Value operator[](Value value) const { return value.id < 0 ? nullptr : results.at(value.id).value; }

  template <typename Op, typename... Attributes>
  Constant add_constant(const std::string& name, Attributes... attributes) {
    const mlir::StringAttr symbol = named(name);
    symbols.push_back({constants.create<Op>(mlir::NameLoc::get(symbol), symbol, attributes...),
                       mlir::FlatSymbolRefAttr::get(symbol)});
    return {static_cast<int>(symbols.size()) - 1};
  }

  Value keep(mlir::Value value, int symbol = -1, int other_symbol = -1) {
    results.push_back({value, {symbol, other_symbol}});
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

  // A step whose gain is not a norm's.
  template <typename Op, typename... Rest>
  Value add_with_gain(Constant gain, int width, Rest... rest) {
    return keep(steps.create<Op>(symbols.at(gain.id).op->getLoc(), vector(width), rest..., layer));
  }

  mlir::FlatSymbolRefAttr reference(Constant constant) { return constant.id < 0 ? nullptr : read(constant).reference; }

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
  return s.add_constant<llm::MatrixOp>(
      name, s.number(spec.rows), s.number(spec.columns), s.text(spec.tensor), s.text(spec.bias), /*scale=*/nullptr,
      /*input_gain=*/nullptr,
      /*rotate_inputs=*/nullptr, /*rotate_outputs=*/nullptr, /*planes=*/nullptr, s.number(spec.copies, 1),
      s.number(spec.active, 1), s.number(spec.first_row), s.number(spec.first_column), /*memory=*/nullptr,
      s.flag(spec.transposed), s.flag(spec.own_bias), /*trellis=*/nullptr, s.list(spec.pattern.offsets),
      s.number(spec.pattern.period), s.list(spec.pattern.scales), /*transform=*/nullptr, s.list(spec.extents));
}

Constant NetworkBuilder::gain(const std::string& name, const GainSpec& spec) {
  State& s = *state_;
  const char* transform = spec.transform == Transform::kNone ? "" : kTransformNames[static_cast<int>(spec.transform)];
  return s.add_constant<llm::GainOp>(name, s.number(spec.width), s.real(spec.epsilon), s.text(spec.tensor),
                                     /*scale=*/nullptr, s.number(spec.first_column), /*memory=*/nullptr,
                                     s.list(spec.pattern.offsets), s.number(spec.pattern.period),
                                     s.list(spec.pattern.scales), s.text(transform), s.list(spec.extents));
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
                                      s.steps.getF64FloatAttr(spec.scale), s.number(spec.window),
                                      s.reference(spec.sinks), s.real(spec.cap), s.flag(spec.chunked));
}

Value NetworkBuilder::latent_attention(Value query, Value rotated_query, Value latent, Value rotated_key,
                                       const LatentSpec& spec) {
  State& s = *state_;
  return s.add_step<llm::LatentAttentionOp>(s[query], s[rotated_query], s[latent], s[rotated_key], s[spec.selection],
                                            s.real(spec.scale), s.number(spec.top_positions));
}

Value NetworkBuilder::select_positions(Value query, Value key, Value weights) {
  State& s = *state_;
  return s.keep(s.steps.create<llm::SelectPositionsOp>(s.location_of<llm::SelectPositionsOp>(), s.vector(1), s[query],
                                                       s[key], s[weights], s.layer));
}

Value NetworkBuilder::convolve(Value input, Constant taps) {
  State& s = *state_;
  const auto factors = static_cast<int>(mlir::cast<llm::GainOp>(s.symbols.at(taps.id).op).getWidth());
  return s.add_with_gain<llm::ConvolveOp>(taps, input.width, s[input], s.reference(taps),
                                          s.number(factors / input.width));
}

Value NetworkBuilder::gated_delta(const RecurrenceSpec& spec, Value strength) {
  State& s = *state_;
  return s.add_with_gain<llm::GatedDeltaOp>(spec.rates, spec.value.width, s[spec.query], s[spec.key], s[spec.value],
                                            s[spec.step], s[strength], s.reference(spec.rates),
                                            s.number(spec.head_dim));
}

Value NetworkBuilder::state_space(const RecurrenceSpec& spec) {
  State& s = *state_;
  return s.add_with_gain<llm::StateSpaceOp>(spec.rates, spec.value.width, s[spec.query], s[spec.key], s[spec.value],
                                            s[spec.step], s.reference(spec.rates), s.number(spec.head_dim));
}

Value NetworkBuilder::route(Value input, const Routing& routing) {
  State& s = *state_;
  const Router& router = routing.router;
  return s.add_step<llm::RouteOp>(s[input], s[routing.logits], s.number(routing.active), s.reference(routing.bias),
                                  s.flag(router.sigmoid), s.flag(router.normalize), s.number(router.groups, 1),
                                  s.number(router.kept_groups, 1));
}

Value NetworkBuilder::combine(Value outputs, const Routing& routing, Value shared) {
  State& s = *state_;
  const Router& router = routing.router;
  auto sum = s.steps.create<llm::CombineOp>(s.location_of<llm::CombineOp>(), s.vector(outputs.width / routing.active),
                                            s[outputs], s[routing.logits], s[shared], s.flag(router.sigmoid),
                                            s.flag(router.normalize), s.number(router.groups, 1),
                                            s.number(router.kept_groups, 1), s.layer);
  const auto weights_of = [&](Value term) { return term.id < 0 ? -1 : s.results.at(term.id).symbols[0]; };
  const bool can_scale = shared.id < 0 || weights_of(shared) >= 0;
  return can_scale ? s.keep(sum, weights_of(outputs), weights_of(shared)) : s.keep(sum);
}

Value NetworkBuilder::geglu(Value gate, Value up) {
  State& s = *state_;
  return s.add_step<llm::GegluOp>(s[gate], s[up]);
}

Value NetworkBuilder::clamped_swiglu(Value gate, Value up, double limit) {
  State& s = *state_;
  return s.add_step<llm::ClampedSwigluOp>(s[gate], s[up], s.real(limit));
}

Value NetworkBuilder::glu(Value gate, Value up) {
  State& s = *state_;
  return s.keep(s.steps.create<llm::GluOp>(s.location_of<llm::GluOp>(), s[up].getType(), s[gate], s[up], s.layer));
}

Value NetworkBuilder::squared_relu(Value input) { return state_->add_step<llm::SquaredReluOp>((*state_)[input]); }

Value NetworkBuilder::swiglu(Value gate, Value up) {
  State& s = *state_;
  return s.add_step<llm::SwigluOp>(s[gate], s[up]);
}

Value NetworkBuilder::add(Value residual, Value update) {
  State& s = *state_;
  return s.add_step<llm::AddOp>(s[residual], s[update]);
}

void NetworkBuilder::sample(Value logits, double cap) {
  State& s = *state_;
  s.steps.create<llm::SampleOp>(s.location_of<llm::SampleOp>(), s[logits], s.real(cap));
}

Value NetworkBuilder::scale(Value value, double factor) {
  const State::Result& result = state_->results.at(value.id);
  const auto is_shared = [&](int symbol) { return symbol >= 0 && state_->symbols[symbol].readers > 1; };
  if (result.symbols[0] < 0 || llvm::any_of(result.symbols, is_shared) || !result.value.use_empty()) {
    throw std::logic_error(name_of(result.value.getDefiningOp()) +
                           ": only an unused result of unshared weights can be scaled");
  }
  for (const int symbol : result.symbols) {
    if (symbol >= 0 && factor != 1) llm::scale_constant(state_->symbols[symbol].op, factor);
  }
  return value;
}

}  // namespace hardwire
