#include "compiler/import/import.h"

#include <fmt/core.h>

#include <cmath>

#include "compiler/dialect/convert.h"
#include "compiler/dialect/settings.h"
#include "models/isa/rules.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

class Importer {
 public:
  Importer(llm::NetworkOp network, const NetworkShape& shape)
      : shape_(shape), constants_(network), steps_(network.getContext()), at_(network.getLoc()) {
    steps_.createBlock(&network.getSteps());
  }

  void add_network() {
    rope_ = mlir::FlatSymbolRefAttr::get(constants_.create<llm::RopeTableOp>(at_, "rope", shape_.rope_frequencies));
    mlir::Value x = steps_.create<llm::EmbedOp>(at_, vector(shape_.width), matrix("embed", shape_.embedding(), {}));
    for (int layer = 0; layer < shape_.layers; ++layer) x = add_layer(x, layer);
    layer_ = nullptr;
    steps_.create<llm::SampleOp>(at_, linear(norm(x, "final_norm", shape_.final_gain()), "head", shape_.head(), {}));
  }

 private:
  // How many matrices of a size there are, and how many a token uses. Zeros stand for one.
  struct Copies {
    int stored, active;
  };

  mlir::Value add_layer(mlir::Value x, int layer) {
    layer_ = steps_.getI32IntegerAttr(layer);
    mlir::Value normed = norm(x, named("attention_norm"), shape_.gain(layer, Norm::kAttention));
    x = step<llm::AddOp>(x, shape_.latent.kv_rank > 0 ? latent_attention(normed) : attention(normed, layer));
    normed = norm(x, named("ffn_norm"), shape_.gain(layer, Norm::kFfn));
    return step<llm::AddOp>(x, shape_.has_experts(layer) ? mixture(normed) : feed_forward(normed));
  }

  mlir::Value attention(mlir::Value normed, int layer) {
    mlir::Value query = project(normed, Projection::kQ);
    mlir::Value key = project(normed, Projection::kK);
    const mlir::Value value = project(normed, Projection::kV);
    if (shape_.head_norms) {
      query = norm(query, named("q_norm"), shape_.gain(layer, Norm::kQ), /*per_head=*/true);
      key = norm(key, named("k_norm"), shape_.gain(layer, Norm::kK), /*per_head=*/true);
    }
    query = step<llm::RopeOp>(query, rope_, count(shape_.head_dim));
    key = step<llm::RopeOp>(key, rope_, count(shape_.head_dim));
    const mlir::FloatAttr scale = steps_.getF64FloatAttr(shape_.score_factor / std::sqrt(shape_.head_dim));
    return project(
        step<llm::AttentionOp>(query, key, value, count(shape_.head_dim), scale, count(shape_.window(layer))),
        Projection::kO);
  }

  // The matrix that would expand each cached latent acts on the query and on the result instead, a head at a time.
  mlir::Value latent_attention(mlir::Value normed) {
    const Latent& latent = shape_.latent;
    const int heads = shape_.heads;
    mlir::Value source = normed;
    if (latent.query_rank > 0) source = shaped(normed, "q_down", latent.query_rank);
    mlir::Value cached = shaped(normed, "latent", latent.kv_rank);
    mlir::Value rotated_key = shaped(normed, "k_rope", shape_.head_dim);
    if (latent.query_rank > 0) source = norm(source, named("q_norm"), {.columns = latent.query_rank});
    mlir::Value query = shaped(source, "q", heads * latent.key_dim);
    mlir::Value rotated_query = shaped(source, "q_rope", heads * shape_.head_dim);
    cached = norm(cached, named("latent_norm"), {.columns = latent.kv_rank}, /*per_head=*/true);
    rotated_key = step<llm::RopeOp>(rotated_key, rope_, count(shape_.head_dim));
    rotated_query = step<llm::RopeOp>(rotated_query, rope_, count(shape_.head_dim));
    query = shaped(query, "k_up", latent.kv_rank, latent.key_dim, {heads, heads});
    const mlir::Value mean = step<llm::LatentAttentionOp>(query, rotated_query, cached, rotated_key);
    return shaped(shaped(mean, "v_up", latent.value_dim, latent.kv_rank, {heads, heads}), "o", shape_.width);
  }

  mlir::Value feed_forward(mlir::Value normed) {
    const mlir::Value gate = project(normed, Projection::kGate);
    const mlir::Value up = project(normed, Projection::kUp);
    return project(step<llm::SwigluOp>(gate, up), Projection::kDown);
  }

  mlir::Value mixture(mlir::Value normed) {
    const Experts& experts = shape_.experts;
    const auto block = [&](mlir::Value input, const std::string& kind, int inner, Copies copies) {
      const mlir::Value gate = shaped(input, kind + "_gate", inner, shape_.width, copies, shape_.ffn_bias);
      const mlir::Value up = shaped(input, kind + "_up", inner, shape_.width, copies, shape_.ffn_bias);
      return shaped(step<llm::SwigluOp>(gate, up), kind + "_down", shape_.width, inner, copies, shape_.ffn_bias);
    };
    const mlir::Value logits = shaped(normed, "router", experts.count, shape_.width, {}, experts.router_bias);
    const mlir::Value shared = experts.shared_width > 0 ? block(normed, "shared", experts.shared_width, {}) : nullptr;
    const mlir::Value routed = step<llm::RouteOp>(normed, logits, count(experts.active));
    const mlir::Value outputs = block(routed, "expert", experts.width, {experts.count, experts.active});
    return steps_.create<llm::CombineOp>(at_, normed.getType(), outputs, logits, shared, layer_);
  }

  std::string named(const std::string& name) const { return "layers." + std::to_string(layer_.getInt()) + "." + name; }

  mlir::Value project(mlir::Value input, Projection projection) {
    const auto layer = static_cast<int>(layer_.getInt());
    return linear(input, named(short_name(projection)), shape_.matrix(layer, projection),
                  shape_.bias(layer, projection));
  }

  // A matrix of a network that has only a shape, so that its own name stands for its tensors.
  mlir::Value shaped(mlir::Value input, const std::string& name, int rows, int columns = 0, Copies copies = {},
                     bool has_bias = false) {
    const TensorShape weights{named(name), rows, columns > 0 ? columns : llm::width_of(input)};
    return linear(input, weights.name, weights, has_bias ? weights : TensorShape{}, copies);
  }

  // A step whose result is as wide as its first operand.
  template <typename Op, typename... Rest>
  mlir::Value step(mlir::Value first, Rest... rest) {
    return steps_.create<Op>(at_, first.getType(), first, rest..., layer_);
  }

  mlir::Value linear(mlir::Value input, const std::string& name, const TensorShape& weights, const TensorShape& bias,
                     Copies copies = {}) {
    const int64_t width = int64_t{weights.rows} * std::max(copies.active, 1);
    if (width > kMaxVectorWidth) {
      throw InputError(fmt::format("{} gives {} values for a token, and a vector holds at most {}", name,
                                   with_commas(width), with_commas(kMaxVectorWidth)),
                       "check the sizes in the model's config");
    }
    return steps_.create<llm::LinearOp>(at_, vector(width), input, matrix(name, weights, bias, copies), layer_);
  }

  mlir::Value norm(mlir::Value input, const std::string& name, const TensorShape& gain, bool per_head = false) {
    auto constant = constants_.create<llm::GainOp>(at_, text(name), count(gain.columns),
                                                   constants_.getF64FloatAttr(shape_.norm_epsilon), text(gain.name),
                                                   nullptr, nullptr, nullptr);
    return step<llm::NormOp>(input, mlir::FlatSymbolRefAttr::get(constant), per_head ? steps_.getUnitAttr() : nullptr);
  }

  mlir::FlatSymbolRefAttr matrix(const std::string& name, const TensorShape& weights, const TensorShape& bias,
                                 Copies copies = {}) {
    auto constant = constants_.create<llm::MatrixOp>(
        at_, text(name), count(weights.rows), count(weights.columns), text(weights.name), text(bias.name), nullptr,
        nullptr, nullptr, nullptr, nullptr, count(copies.stored), count(copies.active), nullptr, nullptr, nullptr);
    return mlir::FlatSymbolRefAttr::get(constant);
  }

  // An empty text or a count of zero leaves an optional attribute out.
  mlir::StringAttr text(const std::string& value) { return value.empty() ? nullptr : steps_.getStringAttr(value); }
  mlir::IntegerAttr count(int value) { return value == 0 ? nullptr : steps_.getI32IntegerAttr(value); }
  mlir::Type vector(int64_t width) { return mlir::RankedTensorType::get({width}, steps_.getF32Type()); }

  const NetworkShape& shape_;
  mlir::OpBuilder constants_;
  mlir::OpBuilder steps_;
  mlir::Location at_;
  mlir::IntegerAttr layer_;
  mlir::FlatSymbolRefAttr rope_;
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
                               std::min(known_tokens, shape.vocabulary), shape.max_positions, shape.stop_ids);
  Importer(builder.create<llm::NetworkOp>(at), shape).add_network();
  return module;
}

}  // namespace hardwire
