#include "models/network/shape.h"

#include <fmt/core.h>

namespace hardwire {
namespace {

std::string module_name(int layer, Projection projection) {
  const char* block = projection <= Projection::kO ? "self_attn" : "mlp";
  return fmt::format("model.layers.{}.{}.{}_proj", layer, block, short_name(projection));
}

}  // namespace

std::string short_name(Projection projection) {
  constexpr const char* kNames[] = {"q", "k", "v", "o", "gate", "up", "down"};
  return kNames[static_cast<int>(projection)];
}

TensorShape NetworkShape::embedding() const { return {"model.embed_tokens.weight", vocabulary, width}; }
TensorShape NetworkShape::final_gain() const { return {"model.norm.weight", 1, width, TensorShape::Kind::kGain}; }
TensorShape NetworkShape::head() const {
  return tied_head ? embedding() : TensorShape{"lm_head.weight", vocabulary, width};
}

TensorShape NetworkShape::matrix(int layer, Projection projection) const {
  const std::string name = module_name(layer, projection) + ".weight";
  switch (projection) {
    case Projection::kQ: return {name, query_width(), width};
    case Projection::kK:
    case Projection::kV: return {name, kv_width(), width};
    case Projection::kO: return {name, width, query_width()};
    case Projection::kGate:
    case Projection::kUp: return {name, ffn_width, width};
    case Projection::kDown: return {name, width, ffn_width};
  }
  return {};
}

TensorShape NetworkShape::bias(int layer, Projection projection) const {
  const bool present = projection < Projection::kO ? qkv_bias : projection == Projection::kO ? o_bias : ffn_bias;
  if (!present) return {};
  return {module_name(layer, projection) + ".bias", 1, matrix(layer, projection).rows, TensorShape::Kind::kBias};
}

TensorShape NetworkShape::gain(int layer, Norm norm) const {
  constexpr const char* kNames[] = {"input_layernorm", "post_attention_layernorm", "self_attn.q_norm",
                                    "self_attn.k_norm"};
  const bool per_head = norm == Norm::kQ || norm == Norm::kK;
  if (per_head && !head_norms) return {};
  return {fmt::format("model.layers.{}.{}.weight", layer, kNames[static_cast<int>(norm)]), 1,
          per_head ? head_dim : width, TensorShape::Kind::kGain};
}

std::vector<TensorShape> NetworkShape::tensors() const {
  std::vector<TensorShape> all = {embedding()};
  for (int layer = 0; layer < layers; ++layer) {
    for (const Norm norm : {Norm::kAttention, Norm::kFfn, Norm::kQ, Norm::kK}) all.push_back(gain(layer, norm));
    for (const Projection projection : kProjections) {
      all.push_back(matrix(layer, projection));
      all.push_back(bias(layer, projection));
    }
  }
  all.push_back(final_gain());
  if (!tied_head) all.push_back(head());
  std::erase_if(all, [](const TensorShape& tensor) { return tensor.name.empty(); });
  return all;
}

int64_t NetworkShape::parameters() const {
  int64_t count = 0;
  for (const TensorShape& tensor : tensors()) count += tensor.elements();
  return count;
}

int64_t NetworkShape::macs_per_token() const {
  int64_t per_layer = 0;
  for (const Projection projection : kProjections) per_layer += matrix(0, projection).elements();
  return layers * per_layer + head().elements();
}

}  // namespace hardwire
