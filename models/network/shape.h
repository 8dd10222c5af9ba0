// The hyperparameters of a decoder-only transformer. compiler/import builds the network from them.
#pragma once

#include <any>
#include <string>
#include <vector>

#include "models/isa/router.h"

namespace hardwire {

// A mixture of experts: a router and `count` MLPs in place of a layer's one MLP.
struct Experts {
  int count = 0, active = 0;  // A token uses `active` of the experts.
  int width = 0;              // The hidden width of one expert.
  int shared_width = 0;       // The hidden width of all shared experts together. Every token uses them.
  std::vector<bool> in_layer;
  Router router;
  double scale = 1;  // On the sum of the routed experts.
};

// Multi-head latent attention, which caches one latent for all heads. The network's head_dim is then the rotated part
// of a head.
struct Latent {
  int kv_rank = 0;     // 0 in a network without latent attention.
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
  int vocabulary = 0;  // Rows of the embedding and the head. The tokenizer may know fewer tokens.
  int max_positions = 0;
  double norm_epsilon = 0;
  bool tied_head = false;
  bool qkv_bias = false, o_bias = false, ffn_bias = false;
  bool head_norms = false;     // An RMS norm on each head of the queries and keys.
  bool whole_norms = false;    // One on all the queries, and one on all the keys.
  bool gain_plus_one = false;  // The norms' gains are stored less one.
  std::vector<int> windows;    // Each layer's sliding window, in positions; 0 for full attention.
  // Radians per position, for each pair of a head's rotated channels. They come first in the head.
  std::vector<double> rope_frequencies;
  std::vector<double> local_rope_frequencies;  // For the layers with a window, if those have others.
  bool rope_interleaved = false;               // A pair is two neighbours, and not a channel from each half.
  double score_factor = 1;              // YaRN's or LongRoPE's factor on what the rotated channels add to a score.
  double score_cap = 0, logit_cap = 0;  // Soft caps; 0 for none.
  int bos_id = -1;                      // -1 if the model has no BOS token.
  std::vector<int> stop_ids;            // Ascending.
  Experts experts;
  Latent latent;
  std::any extra;  // Hyperparameters of one family alone, in a struct that the family's file defines.
  // What the network has that can only be timed, such as "Mamba-2 layers". Empty if it has values.
  std::string timed_only;
  // Tensors whose names start so belong to no text model, such as a vision encoder's or a draft head's.
  std::vector<std::string> unread_tensors;

  bool has_values() const { return timed_only.empty(); }
  bool has_experts(int layer) const { return experts.count > 0 && experts.in_layer[layer]; }
  int window(int layer) const { return windows.empty() ? 0 : windows[layer]; }
};

// Refuses a network that can only be timed. `model` names the network in the error.
void require_values(const NetworkShape& shape, const std::string& model);

}  // namespace hardwire
