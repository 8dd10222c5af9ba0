// Llama's decoder, with the tensor names that `transformers` gives it. A family overrides the parts in which it
// differs.
#pragma once

#include <optional>
#include <string>

#include "compiler/import/builder.h"
#include "models/network/shape.h"

namespace hardwire {

class Decoder {
 public:
  Decoder(NetworkBuilder& net, const NetworkShape& shape)
      : net_(net), shape_(shape), rope_(net.rope_table("rope", shape.rope_frequencies)) {}
  virtual ~Decoder() = default;

  void build();

 protected:
  virtual Value embed();
  virtual Value layer(Value stream);  // Pre-norm: attention, then the feed-forward network.
  virtual Value attention(Value normed);
  virtual AttentionSpec attention_spec() const;
  virtual Value feed_forward(Value normed);
  virtual Value logits(Value stream);

  // The checkpoint's name for a part of the current layer: "mlp" gives "model.layers.3.mlp".
  std::string in_layer(const std::string& path) const;

  // The matrix of a torch.nn.Linear, and the gain of an RMS norm, at `path` in the current layer.
  MatrixSpec linear_at(const std::string& path, int rows, int columns, bool has_bias = false) const;
  Constant gain_at(const std::string& name, const std::string& path, int width);

  struct Mlp {
    MatrixSpec gate, up, down;
  };
  // gate_proj, up_proj and down_proj under `path`.
  Mlp mlp_at(const std::string& path, int hidden_width) const;
  // A SwiGLU MLP. Its matrices' names start with `prefix`.
  Value mlp(Value input, const Mlp& matrices, const std::string& prefix = "");
  // The shape's mixture of experts. `expert` describes one expert, with {} for its number in the tensors' names.
  Value mixture(Value input, const MatrixSpec& router, Mlp expert, const std::optional<Mlp>& shared = {});

  NetworkBuilder& net_;
  const NetworkShape& shape_;
  const Constant rope_;
};

// A Family's `build` for Decoder or a class derived from it.
template <typename Network>
void build_decoder(NetworkBuilder& net, const NetworkShape& shape) {
  Network(net, shape).build();
}

}  // namespace hardwire
