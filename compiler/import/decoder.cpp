#include "compiler/import/decoder.h"

#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "models/checkpoint/tensor_shape.h"

namespace hardwire {
namespace {

constexpr char kEmbeddingTensor[] = "model.embed_tokens.weight";

Transform transform_of(const NetworkShape& shape) {
  return shape.gain_plus_one ? Transform::kPlusOne : Transform::kNone;
}

}  // namespace

RowPattern runs_of(int count, int period) {
  RowPattern pattern{std::vector<int>(count), period};
  std::iota(pattern.offsets.begin(), pattern.offsets.end(), 0);
  return pattern;
}

Decoder::Decoder(NetworkBuilder& net, const NetworkShape& shape) : net_(net), shape_(shape) {
  const auto add_table = [&](const char* name, std::vector<double> frequencies) {
    if (frequencies.empty()) return Constant();
    frequencies.resize(shape.head_dim / 2);
    return net.rope_table(name, frequencies);
  };
  rope_ = add_table("rope", shape.rope_frequencies);
  local_rope_ = add_table("local_rope", shape.local_rope_frequencies);
}

void Decoder::build() {
  Value stream = embed();
  for (int index = 0; index < shape_.layers; ++index) {
    net_.start_layer(index);
    stream = layer(stream);
  }
  net_.end_layers();
  net_.sample(logits(stream), shape_.logit_cap);
}

Value Decoder::embed() { return net_.embed(net_.matrix("embed", {kEmbeddingTensor, shape_.vocabulary, shape_.width})); }

Value Decoder::layer(Value stream) {
  Value normed = net_.norm(stream, gain_at("attention_norm", "input_layernorm", shape_.width));
  stream = net_.add(stream, attention(normed));
  normed = net_.norm(stream, gain_at("ffn_norm", "post_attention_layernorm", shape_.width));
  return net_.add(stream, feed_forward(normed));
}

Value Decoder::attention(Value normed) { return project_out(attend(normed)); }

Value Decoder::project_out(Value attended) {
  return net_.linear(attended, "o", linear_at("self_attn.o_proj", shape_.width, attended.width, shape_.o_bias));
}

Decoder::Qkv Decoder::qkv() const {
  const int query_width = shape_.heads * shape_.head_dim, kv_width = shape_.kv_heads * shape_.head_dim;
  return {linear_at("self_attn.q_proj", query_width, shape_.width, shape_.qkv_bias),
          linear_at("self_attn.k_proj", kv_width, shape_.width, shape_.qkv_bias),
          linear_at("self_attn.v_proj", kv_width, shape_.width, shape_.qkv_bias)};
}

Value Decoder::attend(Value normed) {
  Qkv matrices = qkv();
  for (MatrixSpec* rotated : {&matrices.query, &matrices.key}) rotated->pattern = in_rope_order(rotated->pattern);
  const bool has_norms = shape_.head_norms || shape_.whole_norms;
  const RowPattern key_order = in_rope_order({});
  RowPattern query_order = key_order;
  // A factor on only the rotated channels goes into the last weights before RoPE.
  if (rotated() < shape_.head_dim && shape_.score_factor != 1) {
    for (const int channel : key_order.offsets)
      (has_norms ? query_order : matrices.query.pattern)
          .scales.push_back(channel < rotated() ? shape_.score_factor : 1);
  }
  Value query = net_.linear(normed, "q", matrices.query);
  Value key = net_.linear(normed, "k", matrices.key);
  const Value value = net_.linear(normed, "v", matrices.value);
  if (has_norms) {
    query = normalize(query, "q_norm", query_order);
    key = normalize(key, "k_norm", key_order);
  }
  query = net_.rope(query, rope_table());
  key = net_.rope(key, rope_table());
  return net_.attention(query, key, value, attention_spec());
}

Value Decoder::normalize(Value heads, const std::string& name, const RowPattern& order) {
  GainSpec spec = norm_at("self_attn." + name, shape_.head_norms ? shape_.head_dim : heads.width);
  spec.pattern = order;
  const Constant gain = net_.gain(name, spec);
  return shape_.head_norms ? net_.head_norm(heads, gain) : net_.norm(heads, gain);
}

RowPattern Decoder::in_rope_order(RowPattern heads) const {
  const int half = shape_.head_dim / 2, pairs = rotated() / 2;
  if (pairs == half && !shape_.rope_interleaved) return heads;
  RowPattern ordered{.period = heads.offsets.empty() ? shape_.head_dim : heads.period};
  for (int side = 0, unrotated = rotated(); side < 2; ++side) {
    for (int pair = 0; pair < half; ++pair) {
      const int paired = shape_.rope_interleaved ? 2 * pair + side : pair + side * pairs;
      ordered.offsets.push_back(heads.place_of(pair < pairs ? paired : unrotated++));
    }
  }
  return ordered;
}

bool Decoder::is_local() const { return local_rope_.id >= 0 && shape_.window(net_.layer()) > 0; }

Constant Decoder::rope_table() const { return is_local() ? local_rope_ : rope_; }

double Decoder::score_factor() const { return is_local() || rotated() < shape_.head_dim ? 1 : shape_.score_factor; }

AttentionSpec Decoder::attention_spec() const {
  return {.head_dim = shape_.head_dim,
          .scale = score_factor() / std::sqrt(shape_.head_dim),
          .window = shape_.window(net_.layer()),
          .cap = shape_.score_cap};
}

Value Decoder::feed_forward(Value normed) {
  if (!shape_.has_experts(net_.layer())) return mlp(normed, mlp_at("mlp", shape_.ffn_width));
  const Mixture matrices = mixture();
  const Routing choice = routing(normed, matrices);
  const Value shared = shared_experts(normed);
  const Mlp experts = {for_each_expert(matrices.expert.gate), for_each_expert(matrices.expert.up),
                       for_each_expert(matrices.expert.down)};
  const Value outputs = mlp(net_.route(normed, choice), experts, "expert_");
  return net_.combine(net_.scale(outputs, shape_.experts.scale), choice, shared);
}

Value Decoder::activate(Value gate, Value up) { return net_.swiglu(gate, up); }

Decoder::Mixture Decoder::mixture() const {
  const Experts& experts = shape_.experts;
  Mlp expert = mlp_at("mlp.experts.{}", experts.width);
  expert.gate.bias = expert.up.bias = expert.down.bias = "";
  return {linear_at("mlp.gate", experts.count, shape_.width), expert,
          experts.router.sigmoid ? in_layer("mlp.gate.e_score_correction_bias") : ""};
}

Value Decoder::shared_experts(Value normed) {
  const int width = shape_.experts.shared_width;
  return width > 0 ? mlp(normed, mlp_at("mlp.shared_experts", width), "shared_") : Value();
}

// Adding the same to every expert's bias changes no choice.
Routing Decoder::routing(Value input, const Mixture& matrices) {
  const Experts& experts = shape_.experts;
  Routing choice{net_.linear(input, "router", matrices.router), experts.active, experts.router};
  if (matrices.bias.empty()) return choice;
  choice.bias =
      net_.gain("router_bias", {.tensor = matrices.bias, .width = experts.count, .transform = Transform::kCentered});
  return choice;
}

MatrixSpec Decoder::for_each_expert(MatrixSpec one) const {
  one.copies = shape_.experts.count;
  one.active = shape_.experts.active;
  return one;
}

// A tied head is a constant of its own all the same, since a chip stores the embedding and the head apart.
Value Decoder::logits(Value stream) {
  GainSpec gain{"model.norm.weight", shape_.width, shape_.norm_epsilon};
  gain.transform = transform_of(shape_);
  const Value normed = net_.norm(stream, net_.gain("final_norm", gain));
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

GainSpec Decoder::norm_at(const std::string& path, int width) const {
  return {.tensor = in_layer(path) + ".weight",
          .width = width,
          .epsilon = shape_.norm_epsilon,
          .transform = transform_of(shape_)};
}

Constant Decoder::gain_at(const std::string& name, const std::string& path, int width) {
  return net_.gain(name, norm_at(path, width));
}

MatrixSpec Decoder::slice(MatrixSpec fused, int first_row, int rows, RowPattern pattern) {
  fused.first_row = first_row;
  fused.rows = rows;
  fused.pattern = std::move(pattern);
  return fused;
}

Decoder::Mlp Decoder::mlp_at(const std::string& path, int hidden_width) const {
  return {linear_at(path + ".gate_proj", hidden_width, shape_.width, shape_.ffn_bias),
          linear_at(path + ".up_proj", hidden_width, shape_.width, shape_.ffn_bias),
          linear_at(path + ".down_proj", shape_.width, hidden_width, shape_.ffn_bias)};
}

Value Decoder::mlp(Value input, const Mlp& matrices, const std::string& prefix) {
  const Value gate = net_.linear(input, prefix + "gate", matrices.gate);
  const Value up = net_.linear(input, prefix + "up", matrices.up);
  return net_.linear(activate(gate, up), prefix + "down", matrices.down);
}

}  // namespace hardwire
