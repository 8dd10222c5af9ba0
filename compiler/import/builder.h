// Builds a network in the llm dialect, a step at a time. compiler/dialect/llm.td says what each step computes.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "models/isa/derivation.h"
#include "models/isa/router.h"

namespace mlir {
class Operation;
}

namespace hardwire {

// A vector that a step has made for the current token.
struct Value {
  int id = -1;
  int width = 0;
};

// A matrix, gain or RoPE table of the network. Several steps may share a constant.
struct Constant {
  int id = -1;
};

// Where a matrix is in the checkpoint. Derivation explains the fields.
struct MatrixSpec {
  std::string tensor;
  int rows = 0, columns = 0;
  std::string bias;                     // A tensor, or empty.
  int first_row = 0, first_column = 0;  // For a slice of a tensor, such as `k` in a fused `qkv`.
  int copies = 1, active = 1;           // For experts, or a matrix for each head: stored, and used by a token.
  RowPattern pattern;
  bool transposed = false, own_bias = false;
  std::vector<int64_t> extents;  // Of the whole tensor, if it has more than two dimensions.
};

// Where a gain is in the checkpoint.
struct GainSpec {
  std::string tensor;  // Empty for a gain of ones.
  int width = 0;
  double epsilon = 0;  // 0 for the factors of any other step than a norm.
  int first_column = 0;
  RowPattern pattern;
  Transform transform = Transform::kNone;
  std::vector<int64_t> extents;  // Of the whole tensor, if it has more than one dimension.
};

struct AttentionSpec {
  int head_dim = 0;
  double scale = 1;  // On the scores.
  int window = 0;    // 0 for full attention.
  Constant sinks;    // A score for each head, or none.
  double cap = 0;    // On the scaled scores; 0 for none.
  bool chunked = false;
};

struct LatentSpec {
  double scale = 1;
  Value selection;  // Of sparse attention, which reads `top_positions` positions.
  int top_positions = 0;
};

// `step` has a value for each head of the value, and `rates` a factor. The query and the key have heads of `head_dim`.
struct RecurrenceSpec {
  Value query, key, value, step;
  Constant rates;
  int head_dim = 0;
};

struct Routing {
  Value logits;
  int active = 0;
  Router router;
  Constant bias;  // Or none.
};

// Within a layer every name gains the layer's prefix: "q" becomes "layers.3.q". A step with a matrix or a gain takes
// that constant's name, and any other step is named after its op, as in "layers.3.add".
class NetworkBuilder {
 public:
  explicit NetworkBuilder(mlir::Operation* module);
  ~NetworkBuilder();

  // Only the residual stream may pass from one layer to the next, as the result of the layer's last step.
  void start_layer(int layer);
  void end_layers();
  int layer() const;  // -1 before and after the layers.

  Constant matrix(const std::string& name, const MatrixSpec& spec);
  Constant gain(const std::string& name, const GainSpec& spec);
  Constant rope_table(const std::string& name, std::span<const double> frequencies);

  Value embed(Constant table);
  Value linear(Value input, Constant weights);
  Value linear(Value input, const std::string& name, const MatrixSpec& spec) {
    return linear(input, matrix(name, spec));
  }
  Value norm(Value input, Constant weights);
  Value head_norm(Value input, Constant weights);
  Value rope(Value input, Constant table);
  Value attention(Value query, Value key, Value value, const AttentionSpec& spec);
  Value latent_attention(Value query, Value rotated_query, Value latent, Value rotated_key, const LatentSpec& spec);
  Value select_positions(Value query, Value key, Value weights);
  Value convolve(Value input, Constant taps);
  Value gated_delta(const RecurrenceSpec& spec, Value strength);
  Value state_space(const RecurrenceSpec& spec);
  Value route(Value input, const Routing& routing);
  Value combine(Value outputs, const Routing& routing, Value shared = {});
  Value swiglu(Value gate, Value up);
  Value geglu(Value gate, Value up);
  Value clamped_swiglu(Value gate, Value up, double limit);
  Value glu(Value gate, Value up);
  Value squared_relu(Value input);
  Value add(Value residual, Value update);
  void sample(Value logits, double cap = 0);

  // Multiplies the result of an embedding, a matrix, a norm or a mixture by a constant factor. The factor goes into the
  // step's weights, so it costs no silicon, and nothing may have used the result or shared the weights before.
  Value scale(Value value, double factor);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hardwire
