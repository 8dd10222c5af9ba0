// The chip's arithmetic, written from docs/arithmetic.md alone in plain 128-bit integers. It shares no code with
// models/numerics or sim/execute, and takes only the program and the request's settings from the product.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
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
using Rows = std::vector<Row>;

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
  std::vector<Runs> keys, values;

  void append(const Values& key, const Values& value);
};

enum class Function { kExp2, kReciprocal, kRsqrt, kSigmoid, kSine };
int table(Function function, Int argument);

Shared share(const Values& x, int bits);
Blocks quantize(const Values& x);
Values embed(const Row& row, Counts& counts);
Values linear(const Rows& rows, const Blocks& x, Counts& counts);
Values head_norm(const NormGain& gain, const Values& x, Counts& counts);
Values rope(const std::vector<double>& frequencies, int position, const Values& x, Counts& counts);
Values swiglu(const Values& gate, const Values& up, Counts& counts);
Values add(const Values& a, const Values& b, Counts& counts);
Values attention(const Cache& cache, const Values& query, int position, int window, Counts& counts);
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

  struct Step {
    Values logits;
    int token = -1;
  };
  // Takes the sequence's next token. Unless it `samples`, the instructions that only serve the sampler are left out.
  Step step(int token, bool samples, const Sampling& sampling);

  const Counts& counts() const { return counts_; }

 private:
  Program program_;
  Constants constants_;
  int kv_bits_, candidates_;
  int position_ = 0;
  std::map<int, Cache> caches_;
  Counts counts_;
};

}  // namespace hardwire::oracle
