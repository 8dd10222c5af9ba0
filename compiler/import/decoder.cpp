#include "compiler/import/decoder.h"

#include <cmath>

#include "models/checkpoint/tensor_shape.h"

namespace hardwire {
namespace {

constexpr char kEmbeddingTensor[] = "model.embed_tokens.weight";

}  // namespace

void Decoder::build() {
  Value stream = embed();
  for (int index = 0; index < shape_.layers; ++index) {
    net_.start_layer(index);
    stream = layer(stream);
  }
  net_.end_layers();
  net_.sample(logits(stream));
}

Value Decoder::embed() { return net_.embed(net_.matrix("embed", {kEmbeddingTensor, shape_.vocabulary, shape_.width})); }

Value Decoder::layer(Value stream) {
  Value normed = net_.norm(stream, gain_at("attention_norm", "input_layernorm", shape_.width));
  stream = net_.add(stream, attention(normed));
  normed = net_.norm(stream, gain_at("ffn_norm", "post_attention_layernorm", shape_.width));
  return net_.add(stream, feed_forward(normed));
}

Value Decoder::attention(Value normed) {
  const int query_width = shape_.heads * shape_.head_dim, kv_width = shape_.kv_heads * shape_.head_dim;
  Value query = net_.linear(normed, "q", linear_at("self_attn.q_proj", query_width, shape_.width, shape_.qkv_bias));
  Value key = net_.linear(normed, "k", linear_at("self_attn.k_proj", kv_width, shape_.width, shape_.qkv_bias));
  const Value value = net_.linear(normed, "v", linear_at("self_attn.v_proj", kv_width, shape_.width, shape_.qkv_bias));
  if (shape_.head_norms) {
    query = net_.head_norm(query, gain_at("q_norm", "self_attn.q_norm", shape_.head_dim));
    key = net_.head_norm(key, gain_at("k_norm", "self_attn.k_norm", shape_.head_dim));
  }
  query = net_.rope(query, rope_);
  key = net_.rope(key, rope_);
  const Value attended = net_.attention(query, key, value, attention_spec());
  return net_.linear(attended, "o", linear_at("self_attn.o_proj", shape_.width, query_width, shape_.o_bias));
}

AttentionSpec Decoder::attention_spec() const {
  return {.head_dim = shape_.head_dim,
          .scale = shape_.score_factor / std::sqrt(shape_.head_dim),
          .window = shape_.window(net_.layer())};
}

Value Decoder::feed_forward(Value normed) { return mlp(normed, mlp_at("mlp", shape_.ffn_width)); }

// A tied head is a constant of its own all the same, since a chip stores the embedding and the head apart.
Value Decoder::logits(Value stream) {
  const Value normed =
      net_.norm(stream, net_.gain("final_norm", {"model.norm.weight", shape_.width, shape_.norm_epsilon}));
  return net_.linear(normed, "head",
                     {shape_.tied_head ? kEmbeddingTensor : kHeadTensor, shape_.vocabulary, shape_.width});
}

std::string Decoder::in_layer(const std::string& path) const {
  return "model.layers." + std::to_string(net_.layer()) + "." + path;
}

MatrixSpec Decoder::linear_at(const std::string& path, int rows, int columns, bool has_bias) const {
  const std::string module = in_layer(path);
  return {module + ".weight", rows, columns, has_bias ? module + ".bias" : ""};
}

Constant Decoder::gain_at(const std::string& name, const std::string& path, int width) {
  return net_.gain(name, {in_layer(path) + ".weight", width, shape_.norm_epsilon});
}

Decoder::Mlp Decoder::mlp_at(const std::string& path, int hidden_width) const {
  return {linear_at(path + ".gate_proj", hidden_width, shape_.width, shape_.ffn_bias),
          linear_at(path + ".up_proj", hidden_width, shape_.width, shape_.ffn_bias),
          linear_at(path + ".down_proj", shape_.width, hidden_width, shape_.ffn_bias)};
}

Value Decoder::mlp(Value input, const Mlp& matrices, const std::string& prefix) {
  const Value gate = net_.linear(input, prefix + "gate", matrices.gate);
  const Value up = net_.linear(input, prefix + "up", matrices.up);
  return net_.linear(net_.swiglu(gate, up), prefix + "down", matrices.down);
}

Value Decoder::mixture(Value input, const MatrixSpec& router, Mlp expert, const std::optional<Mlp>& shared) {
  for (MatrixSpec* matrix : {&expert.gate, &expert.up, &expert.down}) {
    matrix->copies = shape_.experts.count;
    matrix->active = shape_.experts.active;
  }
  const Value scores = net_.linear(input, "router", router);
  const Value shared_output = shared ? mlp(input, *shared, "shared_") : Value();
  const Value outputs = mlp(net_.route(input, scores, shape_.experts.active), expert, "expert_");
  return net_.combine(outputs, scores, input.width, shared_output);
}

}  // namespace hardwire
