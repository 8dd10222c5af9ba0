#include "compiler/import/import.h"

#include <cmath>

#include "compiler/dialect/convert.h"

namespace hardwire {
namespace {

class Importer {
 public:
  Importer(llm::NetworkOp network, const NetworkShape& shape)
      : shape_(shape), constants_(network), steps_(network.getContext()), at_(network.getLoc()) {
    steps_.createBlock(&network.getSteps());
  }

  void add_network() {
    mlir::Value x = steps_.create<llm::EmbedOp>(at_, vector(shape_.width), matrix("embed", shape_.embedding(), {}));
    for (int layer = 0; layer < shape_.layers; ++layer) x = add_layer(x, layer);
    layer_ = nullptr;
    steps_.create<llm::SampleOp>(at_, linear(norm(x, "final_norm", shape_.final_gain()), "head", shape_.head(), {}));
  }

 private:
  mlir::Value add_layer(mlir::Value x, int layer) {
    using enum Projection;
    layer_ = steps_.getI32IntegerAttr(layer);
    const std::string prefix = "layers." + std::to_string(layer) + ".";
    const auto project = [&](mlir::Value input, Projection projection) {
      return linear(input, prefix + short_name(projection), shape_.matrix(layer, projection),
                    shape_.bias(layer, projection));
    };

    mlir::Value normed = norm(x, prefix + "attention_norm", shape_.gain(layer, Norm::kAttention));
    mlir::Value query = project(normed, kQ);
    mlir::Value key = project(normed, kK);
    const mlir::Value value = project(normed, kV);
    if (shape_.head_norms) {
      query = norm(query, prefix + "q_norm", shape_.gain(layer, Norm::kQ), /*per_head=*/true);
      key = norm(key, prefix + "k_norm", shape_.gain(layer, Norm::kK), /*per_head=*/true);
    }
    query = step<llm::RopeOp>(query);
    key = step<llm::RopeOp>(key);
    const mlir::FloatAttr scale = steps_.getF64FloatAttr(1 / std::sqrt(shape_.head_dim));
    x = step<llm::AddOp>(x, project(step<llm::AttentionOp>(query, key, value, scale, count(shape_.window(layer))), kO));

    normed = norm(x, prefix + "ffn_norm", shape_.gain(layer, Norm::kFfn));
    const mlir::Value gate = project(normed, kGate);
    const mlir::Value up = project(normed, kUp);
    return step<llm::AddOp>(x, project(step<llm::SwigluOp>(gate, up), kDown));
  }

  // A step whose result is as wide as its first operand.
  template <typename Op, typename... Rest>
  mlir::Value step(mlir::Value first, Rest... rest) {
    return steps_.create<Op>(at_, first.getType(), first, rest..., layer_);
  }

  mlir::Value linear(mlir::Value input, const std::string& name, const TensorShape& weights, const TensorShape& bias) {
    return steps_.create<llm::LinearOp>(at_, vector(weights.rows), input, matrix(name, weights, bias), layer_);
  }

  mlir::Value norm(mlir::Value input, const std::string& name, const TensorShape& gain, bool per_head = false) {
    auto constant =
        constants_.create<llm::GainOp>(at_, text(name), count(gain.columns),
                                       constants_.getF64FloatAttr(shape_.norm_epsilon), text(gain.name), nullptr);
    return step<llm::NormOp>(input, mlir::FlatSymbolRefAttr::get(constant), per_head ? steps_.getUnitAttr() : nullptr);
  }

  mlir::FlatSymbolRefAttr matrix(const std::string& name, const TensorShape& weights, const TensorShape& bias) {
    auto constant = constants_.create<llm::MatrixOp>(at_, text(name), count(weights.rows), count(weights.columns),
                                                     text(weights.name), text(bias.name), nullptr, nullptr, nullptr,
                                                     nullptr, nullptr);
    return mlir::FlatSymbolRefAttr::get(constant);
  }

  // An empty text or a count of zero leaves an optional attribute out.
  mlir::StringAttr text(const std::string& value) { return value.empty() ? nullptr : steps_.getStringAttr(value); }
  mlir::IntegerAttr count(int value) { return value == 0 ? nullptr : steps_.getI32IntegerAttr(value); }
  mlir::Type vector(int width) { return mlir::RankedTensorType::get({width}, steps_.getF32Type()); }

  const NetworkShape& shape_;
  mlir::OpBuilder constants_;
  mlir::OpBuilder steps_;
  mlir::Location at_;
  mlir::IntegerAttr layer_;
};

}  // namespace

mlir::OwningOpRef<mlir::ModuleOp> import_model(mlir::MLIRContext& context, const Model& model, const Architecture& arch,
                                               int known_tokens) {
  context.loadDialect<llm::LlmDialect>();
  const mlir::Location at = mlir::UnknownLoc::get(&context);
  mlir::OwningOpRef<mlir::ModuleOp> module = mlir::ModuleOp::create(at);
  set_architecture(*module, arch);

  const NetworkShape& shape = model.shape;
  auto builder = mlir::OpBuilder::atBlockEnd(module->getBody());
  builder.create<llm::ModelOp>(at, model.name, shape.parameters(), shape.macs_per_token(),
                               std::min(known_tokens, shape.vocabulary), shape.max_positions, shape.stop_ids,
                               shape.rope_frequencies);
  Importer(builder.create<llm::NetworkOp>(at), shape).add_network();
  return module;
}

}  // namespace hardwire
