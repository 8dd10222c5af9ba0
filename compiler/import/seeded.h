// Models with seeded random weights, for tests and benchmarks. Their outputs are far from uniform and depend on the
// context. A test that needs text must add a tokenizer.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "compiler/import/model.h"

namespace hardwire {

struct SeededOptions {
  uint64_t seed = 1;
  std::string dtype = "F32";               // Or "F16" or "BF16".
  int64_t shard_bytes = int64_t{5} << 30;  // A larger checkpoint is cut into shards, with an index.
  // As in trained Llamas: from the first layer's output on, a few residual channels are far above the median, and
  // thousands of times so on the BOS token, which belongs at position 0. The later norms' gains suppress them.
  bool massive_activations = false;
};

// The text of a small config.json: 2 layers, width 64, FFN 160, 4 heads over 2 KV heads, 256 tokens, BOS 1, EOS 2.
// `family` is llama, llama3 (scaled RoPE, tied head), mistral (a window of 8), qwen2 or qwen3 (head_dim 32).
// `changes` is a JSON object whose keys replace these, such as R"({"num_hidden_layers": 4})".
std::string tiny_config(const std::string& family = "llama", const std::string& changes = "{}");

// A model whose weights are in memory, and have the values that write_seeded_checkpoint would store.
Model seeded_model(const std::string& config, const SeededOptions& options = {});

// Writes `config` and its weights into `folder`, which is created, a few megabytes at a time.
//   Model model = write_seeded_checkpoint(folder, tiny_config("qwen3"));
Model write_seeded_checkpoint(const std::filesystem::path& folder, const std::string& config,
                              const SeededOptions& options = {});

}  // namespace hardwire
