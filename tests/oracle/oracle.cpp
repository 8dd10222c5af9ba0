// The manual's formulas, in its order and with its names. A width that it promises is checked as the value is made.
#include "tests/oracle/oracle.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "tests/oracle/promises.h"

namespace hardwire::oracle {
namespace {

Int magnitude(Int x) { return x < 0 ? -x : x; }
Int clamp(Int x, Int limit) { return std::clamp(x, -limit, limit); }

int length(Int x) {
  int bits = 0;
  while (x >= power(bits)) ++bits;
  return bits;
}

Int round(Int x, Int n) {
  if (n > 120) return 0;  // No operand is this long.
  return n > 0 ? (x + power(n - 1)) >> n : x * power(-n);
}

int64_t sat(Int x, Counts& counts, const char* kind, int bits = 35) {
  const Int held = clamp(x, power(bits) - 1);
  if (held != x) ++counts[kind];
  return static_cast<int64_t>(held);
}

// Cuts x into runs of `width`, the last padded with zeros, and shares each one's exponent.
Runs share_runs(Values x, int width, int bits) {
  while (x.size() % width != 0) x.push_back(0);
  Runs runs;
  for (auto run = x.begin(); run != x.end(); run += width) runs.push_back(share(Values(run, run + width), bits));
  return runs;
}

double real_function(Function function, double t) {
  if (function == Function::kExp2) return std::pow(2.0, t - 1);
  if (function == Function::kReciprocal) return 1 / (2 * std::max(t, 0.5));
  if (function == Function::kRsqrt) return 1 / (2 * std::sqrt(std::max(t, 0.25)));
  if (function == Function::kSigmoid) return 1 / (1 + std::exp(-16 * t));
  return std::sin(std::numbers::pi * t / 2);
}

int64_t finish_row(const Row& row, Int sum, Counts& counts) {
  require(fits(sum, 64), "a row's sum is s64");
  return sat(round(sum * row.factor.multiplier, row.factor.shift) + row.bias, counts, "matrix");
}

Int wave(Int phase) {
  const Int u = (phase >> 14) % 65536, quadrant = phase >> 30;
  const int sine = table(Function::kSine, quadrant % 2 == 0 ? u : 65536 - u);
  return quadrant < 2 ? sine : -sine;
}

Int whole(Int score) { return score >> 12; }
Int mantissa(Int score) { return table(Function::kExp2, (score - whole(score) * 4096) * 16) / 2; }
Int term(Int score, Int top) { return round(mantissa(score) * 512, top - whole(score)); }

uint32_t threefry(uint64_t seed, int position) {
  const auto low = static_cast<uint32_t>(seed), high = static_cast<uint32_t>(seed >> 32);
  const std::array<uint32_t, 3> key = {low, high, low ^ high ^ 0x1bd11bdaU};
  const std::array rotations = {13, 15, 26, 6, 17, 29, 16, 24};
  uint32_t x = position + key[0], y = key[1];
  for (uint32_t j = 0; j < 20; ++j) {
    x += y;
    y = std::rotl(y, rotations[j % 8]) ^ x;
    if (j % 4 != 3) continue;
    const uint32_t t = (j + 1) / 4;
    x += key[t % 3];
    y += key[(t + 1) % 3] + t;
  }
  return x;
}

}  // namespace

int table(Function function, Int argument) {
  require(argument >= 0 && argument <= 65536, "a table's argument is 0 to 65536");
  const auto entry = [&](Int i) -> Int {
    return std::lround(65536 * real_function(function, static_cast<int>(i) / 128.0));
  };
  const Int i = argument >> 9;
  return static_cast<int>(i == 128 ? entry(i) : entry(i) + round((entry(i + 1) - entry(i)) * (argument % 512), 9));
}

Shared share(const Values& x, int bits) {
  Int largest = 0;
  for (const int64_t value : x) largest = std::max(largest, magnitude(value));
  Shared shared{.exponent = std::max(0, length(largest) - (bits - 1))};
  for (const int64_t value : x)
    shared.mantissas.push_back(static_cast<int64_t>(clamp(round(value, shared.exponent), power(bits - 1) - 1)));
  return shared;
}

Blocks quantize(const Values& x) { return share_runs(x, 32, 8); }

Values embed(const Row& row, Counts& counts) {
  Values y;
  for (size_t c = 0; c < row.weights.size(); ++c)
    y.push_back(finish_row(row, Int{row.weights[c]} * row.scales[c / 32] * 65536, counts));
  return y;
}

Values linear(const Rows& rows, const Blocks& x, Counts& counts) {
  Values y;
  for (const Row& row : rows) {
    Int sum = 0;
    for (size_t g = 0; g < x.size(); ++g) {
      Int dot = 0;
      for (size_t c = 32 * g; c < std::min(32 * g + 32, row.weights.size()); ++c)
        dot += Int{row.weights[c]} * x[g].mantissas[c % 32];
      require(fits(dot, 20), "dot is s20");
      sum += dot * row.scales[g] * power(x[g].exponent);
    }
    y.push_back(finish_row(row, sum, counts));
  }
  return y;
}

Values head_norm(const NormGain& gain, const Values& x, Counts& counts) {
  Values y;
  const size_t width = gain.factors.size();
  for (size_t first = 0; first < x.size(); first += width) {
    Int total = gain.epsilon;
    for (size_t i = 0; i < width; ++i) total += Int{x[first + i]} * x[first + i];
    const int n = (length(total) + 1) / 2;
    const int root = table(Function::kRsqrt, (total << 16) >> (2 * n));
    for (size_t i = 0; i < width; ++i) {
      const Int k = round(Int{gain.factors[i].multiplier} * root, 15);
      require(length(total) <= 87 && fits(k, 18), "total is u87, and k s18");
      y.push_back(sat(round(x[first + i] * k, n + gain.factors[i].shift - 24), counts, "norm"));
    }
  }
  return y;
}

Values rope(const std::vector<double>& frequencies, int position, const Values& x, Counts& counts) {
  Values y(x.size());
  const size_t h = frequencies.size();
  for (size_t j = 0; j < h; ++j) {
    const double t = frequencies[j] / (2 * std::numbers::pi);
    const Int word = std::llround(std::ldexp(t - std::floor(t), 32)) % power(32);
    const Int phase = word * position % power(32);
    const Int sin = wave(phase), cos = wave((phase + power(30)) % power(32));
    for (size_t i = j; i < x.size(); i += 2 * h) {
      y[i] = sat(round(x[i] * cos - x[i + h] * sin, 16), counts, "rope");
      y[i + h] = sat(round(x[i + h] * cos + x[i] * sin, 16), counts, "rope");
    }
  }
  return y;
}

Values swiglu(const Values& gate, const Values& up, Counts& counts) {
  Values y;
  for (size_t i = 0; i < gate.size(); ++i) {
    const Int m = magnitude(gate[i]);
    const Int silu = std::min<Int>(gate[i], 0) + round(m * table(Function::kSigmoid, std::min<Int>(m >> 4, 65536)), 16);
    require(fits(silu, 36), "silu is s36");
    y.push_back(sat(round(silu * up[i], 16), counts, "swiglu"));
  }
  return y;
}

Values add(const Values& a, const Values& b, Counts& counts) {
  Values y;
  for (size_t i = 0; i < a.size(); ++i) y.push_back(sat(Int{a[i]} + b[i], counts, "add"));
  return y;
}

void Cache::append(const Values& key, const Values& value) {
  keys.push_back(share_runs(key, head_dim, bits));
  values.push_back(share_runs(value, head_dim, bits));
}

Values attention(const Cache& cache, const Values& query, int position, int window, Counts& counts) {
  const Runs heads = share_runs(query, cache.head_dim, 16);
  const int first = window == 0 ? 0 : std::max(0, position + 1 - window);
  Values y;
  for (size_t h = 0; h < heads.size(); ++h) {
    const size_t kv_head = h / (heads.size() / cache.keys[0].size());
    std::vector<Int> s(position + 1), numerators(cache.head_dim);
    Int top = -power(100), value_top = top, denominator = 0;
    for (int p = first; p <= position; ++p) {
      const Shared& key = cache.keys[p][kv_head];
      Int dot = 0;
      for (int i = 0; i < cache.head_dim; ++i) dot += Int{heads[h].mantissas[i]} * key.mantissas[i];
      s[p] = sat(round(dot, 20 - heads[h].exponent - key.exponent), counts, "score", 31);
      top = std::max(top, whole(s[p]));
      value_top = std::max(value_top, whole(s[p]) + cache.values[p][kv_head].exponent);
    }
    for (int p = first; p <= position; ++p) {
      const Shared& value = cache.values[p][kv_head];
      denominator += term(s[p], top);
      const Int weight = round(mantissa(s[p]), value_top - whole(s[p]) - value.exponent);
      require(length(weight) <= 15, "a weight is u15");
      for (int i = 0; i < cache.head_dim; ++i) numerators[i] += weight * value.mantissas[i];
    }
    const int n = length(denominator), r = table(Function::kReciprocal, denominator >> (n - 16));
    const Int shift = n + 6 - (value_top - top);
    require(n >= 24 && shift >= -2, "D is at least 2^23, and the shift at least -2");
    for (const Int numerator : numerators) y.push_back(sat(round(numerator * r, shift), counts, "attention"));
  }
  return y;
}

std::vector<Logit> best(const Values& logits, int count) {
  std::vector<Logit> all(logits.size());
  for (int id = 0; id < std::ssize(logits); ++id) all[id] = {id, logits[id]};
  std::ranges::sort(all, {}, [](const Logit& logit) { return std::pair(-logit.value, logit.id); });
  if (std::ssize(all) > count) all.resize(count);
  return all;
}

int sample(std::vector<Logit> candidates, const Sampling& sampling, int position) {
  if (sampling.inverse_temperature == 0) return candidates[0].id;
  if (sampling.top_k != 0 && candidates.size() > sampling.top_k) candidates.resize(sampling.top_k);
  const Int slope = round(Int{sampling.inverse_temperature} * 94548, 16);
  std::vector<Int> c;
  Int total = 0;
  for (const Logit& logit : candidates) {
    total += term(clamp(round((logit.value - candidates[0].value) * slope, 20), power(31) - 1), 0);
    c.push_back(total);
  }
  size_t kept = 0, chosen = 0;
  while (c.at(kept) * 65536 < std::min<Int>(sampling.top_p, 65536) * total) ++kept;
  const Int draw = c[kept] * threefry(sampling.seed, position) >> 32;
  while (c.at(chosen) <= draw) ++chosen;
  return candidates[chosen].id;
}

Chip::Chip(Program program, const std::filesystem::path& rom_file, int kv_bits, int candidates)
    : program_(std::move(program)),
      constants_(read_rom(rom_file, program_)),
      kv_bits_(kv_bits),
      candidates_(candidates) {}

Chip::Step Chip::step(int token, bool samples, const Sampling& sampling) {
  std::map<int, Values> wide;
  std::map<int, Blocks> blocks;
  Step step;
  for (const Instruction& op : program_.instructions) {
    if (op.only_to_sample && !samples) continue;
    const auto in = [&](int i) -> const Values& { return wide.at(op.inputs[i]); };
    const auto give = [&](const Values& values) {
      if (program_.buffers[op.output].kind == Buffer::Kind::kBlocks) {
        blocks[op.output] = quantize(values);
      } else {
        wide[op.output] = values;
      }
    };
    switch (op.opcode) {
      case Opcode::kEmbed: wide[op.output] = embed(constants_.matrices[op.constant][token], counts_); break;
      case Opcode::kNorm: give(head_norm(constants_.gains[op.constant], in(0), counts_)); break;
      case Opcode::kHeadNorm: wide[op.output] = head_norm(constants_.gains[op.constant], in(0), counts_); break;
      case Opcode::kLinear:
        wide[op.output] = linear(constants_.matrices[op.constant], blocks.at(op.inputs[0]), counts_);
        break;
      case Opcode::kRope:
        wide[op.output] = rope(program_.rope_tables[op.constant].frequencies, position_, in(0), counts_);
        break;
      case Opcode::kAttention: {
        Cache& cache = caches_.try_emplace(op.state, Cache{op.head_dim, kv_bits_}).first->second;
        cache.append(in(1), in(2));
        wide[op.output] = attention(cache, in(0), position_, op.window, counts_);
        break;
      }
      case Opcode::kQuantize: blocks[op.output] = quantize(in(0)); break;
      case Opcode::kSwiglu: give(swiglu(in(0), in(1), counts_)); break;
      case Opcode::kAdd: wide[op.output] = add(in(0), in(1), counts_); break;
      case Opcode::kHead: {
        const auto first = constants_.matrices[op.constant].begin();
        step.logits = linear(Rows(first, first + program_.vocabulary), blocks.at(op.inputs[0]), counts_);
        break;
      }
      case Opcode::kSample: step.token = sample(best(step.logits, candidates_), sampling, position_); break;
      case Opcode::kAllReduce:
      case Opcode::kAllGather:
      case Opcode::kExchange: wide[op.output] = in(0); break;  // A link changes no value.
      case Opcode::kLatentAttention:
      case Opcode::kRoute:
      case Opcode::kCombine:
      case Opcode::kAllToAll: throw std::logic_error("the specification gives no values for " + op.name);
    }
  }
  ++position_;
  return step;
}

}  // namespace hardwire::oracle
