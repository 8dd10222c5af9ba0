// Llama's decoder, with the tensor names that `transformers` gives it, and the variations that NetworkShape describes.
// A family overrides the parts in which it differs further.
#pragma once

#include <string>

#include "compiler/import/builder.h"
#include "models/network/shape.h"

namespace hardwire {

// `count` consecutive rows in each `period`, such as one part of each head.
RowPattern runs_of(int count, int period);

class Decoder {
 public:
  Decoder(NetworkBuilder& net, const NetworkShape& shape);
  virtual ~Decoder() = default;

  void build();

 protected:
  struct Qkv {
    MatrixSpec query, key, value;
  };
  struct Mlp {
    MatrixSpec gate, up, down;
  };
  // `expert` describes one expert, as a matrix with copies does.
  struct Mixture {
    MatrixSpec router;
    Mlp expert;
    std::string bias;  // A tensor that steers the choice of experts, or empty.
  };

  virtual Value embed();
  virtual Value layer(Value stream);  // Pre-norm: attention, then the feed-forward network.
  virtual Value attention(Value normed);
  virtual Qkv qkv() const;
  virtual AttentionSpec attention_spec() const;
  virtual Value feed_forward(Value normed);
  virtual Value activate(Value gate, Value up);
  virtual Mixture mixture() const;
  virtual Value shared_experts(Value normed);  // Gives no value if there are none.
  virtual Value logits(Value stream);

  // The parts of attention before and after the heads' results.
  Value attend(Value normed);
  Value project_out(Value attended);

  // The checkpoint's name for a part of the current layer: "mlp" gives "model.layers.3.mlp".
  std::string in_layer(const std::string& path) const;

  // The matrix of a torch.nn.Linear, and the gain of an RMS norm, at `path` in the current layer.
  MatrixSpec linear_at(const std::string& path, int rows, int columns, bool has_bias = false) const;
  GainSpec norm_at(const std::string& path, int width) const;
  Constant gain_at(const std::string& name, const std::string& path, int width);
  // Some of a fused matrix's rows.
  static MatrixSpec slice(MatrixSpec fused, int first_row, int rows, RowPattern pattern = {});

  // gate_proj, up_proj and down_proj under `path`.
  Mlp mlp_at(const std::string& path, int hidden_width) const;
  // A gated MLP. Its matrices' names start with `prefix`.
  Value mlp(Value input, const Mlp& matrices, const std::string& prefix = "");
  // The router's logits, and all else that its choice rests on.
  Routing routing(Value input, const Mixture& matrices);
  MatrixSpec for_each_expert(MatrixSpec one) const;

  // The chip rotates channels i and i + head_dim / 2 of a whole head. Scores do not depend on the order of a head's
  // channels, so any other pairing is a reordering of `heads`, and a channel that is not rotated has the frequency 0.
  RowPattern in_rope_order(RowPattern heads) const;
  Constant rope_table() const;  // The current layer's.
  double score_factor() const;  // What the current layer's RoPE scaling multiplies every score by.

  NetworkBuilder& net_;
  const NetworkShape& shape_;

 private:
  int rotated() const { return 2 * static_cast<int>(shape_.rope_frequencies.size()); }
  bool is_local() const;
  Value normalize(Value heads, const std::string& name, const RowPattern& order);

  Constant rope_, local_rope_;
};

// A Family's `build` for Decoder or a class derived from it.
template <typename Network>
void build_decoder(NetworkBuilder& net, const NetworkShape& shape) {
  Network(net, shape).build();
}

}  // namespace hardwire
