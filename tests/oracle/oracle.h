// The chip's arithmetic, written from docs/arithmetic.md alone in plain 128-bit integers. It shares no code with
// models/numerics or sim/execute, and takes only the program and the request's settings from the product.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "models/isa/program.h"
#include "models/isa/sampling.h"

namespace hardwire::oracle {

__extension__ using Int = __int128;
using Values = std::vector<int64_t>;
using Counts = std::map<std::string, int64_t>;  // Saturations by kind. A kind with none is absent.

struct Shared {
  Values mantissas;
  int exponent = 0;
  bool operator==(const Shared&) const = default;
};
using Runs = std::vector<Shared>;  // Of any length, such as a head.
using Blocks = Runs;               // Of 32.

struct Scaler {
  int multiplier = 0, shift = 0;
};

struct Row {
  std::vector<int> weights;  // Sums of levels.
  std::vector<int> scales;
  Scaler factor;
  int64_t bias = 0;
};
using Rows = std::vector<Row>;  // The copies of a matrix lie one below another.

struct NormGain {
  std::vector<Scaler> factors;
  int64_t epsilon = 0;
};

struct Logit {
  int id = 0;
  int64_t value = 0;
};

// A layer's keys and values, by position and then KV head.
struct Cache {
  int head_dim = 0, bits = 0;
  bool clips = false;
  std::vector<Runs> keys, values;

  void append(const Values& key, const Values& value);
};

enum class Function { kExp2, kReciprocal, kRsqrt, kSigmoid, kSine, kGelu, kQuickGelu, kTanh, kLog1p };
int table(Function function, Int argument);
int64_t cap(int64_t x, int f, double limit);

Shared share(const Values& x, int bits);
Shared share_clipped(const Values& x, int bits);
Blocks quantize(const Values& x);
Blocks quantize(const Values& x, int run);  // Each run starts a block.
Values embed(const Row& row, Counts& counts);
Values linear(std::span<const Row> rows, std::span<const Shared> x, Counts& counts);
Values linear(const Rows& stacked, int rows, const std::vector<int>& copies, const Blocks& x, Counts& counts);

// The rows have 8-bit weights and no scales.
Values adapt(const Rows& down, const Rows& up, const Blocks& x, Values y, Counts& counts);

Values head_norm(const NormGain& gain, const Values& x, Counts& counts);
Values rope(const std::vector<double>& frequencies, int position, const Values& x, Counts& counts);
Values swiglu(const Values& gate, const Values& up, Counts& counts);
Values geglu(const Values& gate, const Values& up, Counts& counts);
Values clamped_swiglu(const Values& gate, const Values& up, double limit, Counts& counts);
Values glu(const Values& gate, const Values& up);
Values add(const Values& a, const Values& b, Counts& counts);

// `offsets` may be empty.
Values rotated_key(const Values& key, int head_dim, const std::vector<Scaler>& offsets, Counts& counts);
Values rotated_query(const Values& query, int head_dim, Counts& counts);

struct AttentionOptions {
  double limit = 0;           // 0 for no cap.
  std::vector<Scaler> sinks;  // One for each query head, or none.
  int channels = 0;           // How many of each head's are output. 0 for all.
};
Values attention(const Cache& cache, const Values& query, int position, int window, Counts& counts,
                 const AttentionOptions& options = {});
// Adds the next position to the cache, and attends from it.
Values latent_attention(Cache& cache, const Values& query, const Values& rope_query, const Values& latent,
                        const Values& rope_key, int window, Counts& counts);

std::vector<int> all_copies(int count);
// `gain` and `shared` may be empty.
std::vector<int> route(const Values& logits, const std::vector<Scaler>& gain, const Router& router, int active);
Values expert_weights(const Values& logits, const std::vector<int>& experts, const Router& router);
Values combine(const Values& outputs, const Values& weights, const Values& shared, Counts& counts);

// `x` holds the inputs at all positions up to the token's own.
Values convolve(const std::vector<Scaler>& gain, const std::vector<Values>& x, Counts& counts);

struct DeltaInputs {
  Values query, key, value, step, strength;
};
using HeadState = std::vector<Values>;  // A row for each key channel.
// `states` is empty before position 0.
Values gated_delta(std::vector<HeadState>& states, const std::vector<Scaler>& gain, int head_dim, const DeltaInputs& in,
                   Counts& counts);

std::vector<Logit> best(const Values& logits, int count);
int sample(std::vector<Logit> candidates, const Sampling& sampling, int position);

struct Constants {
  std::vector<Rows> matrices;
  std::vector<NormGain> gains;
};
Constants read_rom(const std::filesystem::path& file, const Program& program);

// One user's sequence on a whole chip.
class Chip {
 public:
  Chip(Program program, const std::filesystem::path& rom_file, int kv_bits, int candidates);

  struct Result {
    Values wide;  // Or all the logits, for a buffer of candidates.
    Blocks blocks;
    std::vector<int> experts;  // Of the latest `route`.
  };
  struct Step {
    Values logits;  // After any cap.
    int token = -1;
    std::map<int, Result> results;  // By instruction.
  };
  // Takes the sequence's next token. Unless it `samples`, the instructions that only serve the sampler are left out.
  Step step(int token, bool samples, const Sampling& sampling);

  const Counts& counts() const { return counts_; }

 private:
  Result run(const Instruction& op, int token);

  Program program_;
  Constants constants_;
  int kv_bits_, candidates_;
  int position_ = 0;
  std::map<int, Result> buffers_;
  std::vector<int> experts_;
  // By the instruction's state:
  std::map<int, Cache> caches_;
  std::map<int, std::vector<Values>> inputs_;
  std::map<int, std::vector<HeadState>> states_;
  Counts counts_;
};

}  // namespace hardwire::oracle
