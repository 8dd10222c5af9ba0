// The shape of a decoder-only transformer, and the checkpoint tensors that it implies.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hardwire {

// A layer's matrices, in the order that it applies them.
enum class Projection { kQ, kK, kV, kO, kGate, kUp, kDown };
inline constexpr Projection kProjections[] = {Projection::kQ,    Projection::kK,  Projection::kV,   Projection::kO,
                                              Projection::kGate, Projection::kUp, Projection::kDown};

// A layer's RMS norms. kQ and kK act on each head.
enum class Norm { kAttention, kFfn, kQ, kK };

// Row-major, with a row for each output. A gain or a bias is one row.
struct TensorShape {
  enum class Kind { kMatrix, kBias, kGain };
  std::string name;  // In the checkpoint. Empty if this network has no such tensor.
  int rows = 0, columns = 0;
  Kind kind = Kind::kMatrix;

  int64_t elements() const { return int64_t{rows} * columns; }
};

// A layer with experts has a router and these in place of one feed-forward block.
struct Experts {
  int count = 0, active = 0;
  int width = 0;         // Inside one expert.
  int shared_width = 0;  // Inside the experts that every token uses, together.
  bool router_bias = false;
  std::vector<bool> in_layer;
};

// DeepSeek's attention, which caches one latent for all heads. The network's head_dim is then the rotated part of a
// head.
struct Latent {
  int kv_rank = 0;     // 0 in a network without it.
  int query_rank = 0;  // 0 if queries come straight from the residual stream.
  int key_dim = 0;     // The part of a head that is not rotated.
  int value_dim = 0;
};

struct NetworkShape {
  std::string family = "llama";  // The config's model_type.
  int layers = 0;
  int width = 0;
  int ffn_width = 0;
  int heads = 0, kv_heads = 0, head_dim = 0;
  int vocabulary = 0;  // Rows of the embedding and the head. The tokenizer may know fewer.
  int max_positions = 0;
  double norm_epsilon = 0;
  bool tied_head = false;
  bool qkv_bias = false, o_bias = false, ffn_bias = false;
  bool head_norms = false;
  std::vector<int> windows;              // For each layer, the latest positions that it sees, its own too; 0 for all.
  std::vector<double> rope_frequencies;  // Radians per position, for each of head_dim / 2 pairs.
  double score_factor = 1;               // On attention's scores, besides the usual 1 / sqrt(head_dim).
  int bos_id = -1;                       // -1 if there is none.
  std::vector<int> stop_ids;             // Ascending.
  Experts experts;
  Latent latent;
  bool sinks = false;  // Each head's softmax has one more, learned, logit.

  // Only a dense network has values, and the tensors below.
  bool is_dense() const { return experts.count == 0 && latent.kv_rank == 0 && !sinks; }
  bool has_experts(int layer) const { return experts.count > 0 && experts.in_layer[layer]; }
  int query_width() const { return heads * head_dim; }
  int kv_width() const { return kv_heads * head_dim; }
  int window(int layer) const { return windows.empty() ? 0 : windows[layer]; }

  TensorShape embedding() const;
  TensorShape matrix(int layer, Projection projection) const;
  TensorShape bias(int layer, Projection projection) const;
  TensorShape gain(int layer, Norm norm) const;
  TensorShape final_gain() const;
  TensorShape head() const;  // The embedding, if tied.

  // All of the above that exist, each once, layer by layer.
  std::vector<TensorShape> tensors() const;

  int64_t parameters() const;      // A tied matrix counts once.
  int64_t macs_per_token() const;  // Of the layers' matrices, with the active experts only, and the head.
};

// Refuses a network that is not dense. `model` names it in the error.
void require_values(const NetworkShape& shape, const std::string& model);

// "q", "k", "v", "o", "gate", "up" or "down".
std::string short_name(Projection projection);

}  // namespace hardwire
