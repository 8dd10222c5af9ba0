// The shape of a dense decoder-only transformer, and the checkpoint tensors that it implies.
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

struct NetworkShape {
  std::string family = "llama";  // llama, mistral, qwen2 or qwen3.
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
  int bos_id = -1;                       // -1 if there is none.
  std::vector<int> stop_ids;             // Ascending.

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
  int64_t macs_per_token() const;  // Of the layers' matrices and the head.
};

// "q", "k", "v", "o", "gate", "up" or "down".
std::string short_name(Projection projection);

}  // namespace hardwire
