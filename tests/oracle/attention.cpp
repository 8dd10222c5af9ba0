// Attention over a KV cache, and over a cache of latents.
#include <bit>

#include "tests/oracle/notation.h"

namespace hardwire::oracle {
namespace {

Values hadamard(const Values& x, int head_dim, bool is_key, const std::vector<Scaler>& offsets, Counts& counts) {
  int levels = 0;
  while (head_dim % (2 << levels) == 0) ++levels;
  const size_t n = size_t{1} << levels;
  Values y;
  for (size_t i = 0; i < x.size(); ++i) {
    Int sum = 0;
    for (size_t j = 0; j < n; ++j) sum += (std::popcount(i % n & j) % 2 == 0 ? 1 : -1) * Int{x[i - i % n + j]};
    const Int offset = offsets.empty() ? 0 : round(Int{offsets[i].multiplier} * 65536, offsets[i].shift);
    y.push_back(sat(round(sum, (levels + (is_key ? 1 : 0)) / 2) - offset, counts, "attention"));
  }
  return y;
}

}  // namespace

Values rotated_key(const Values& key, int head_dim, const std::vector<Scaler>& offsets, Counts& counts) {
  return hadamard(key, head_dim, true, offsets, counts);
}

Values rotated_query(const Values& query, int head_dim, Counts& counts) {
  return hadamard(query, head_dim, false, {}, counts);
}

void Cache::append(const Values& key, const Values& value) {
  for (auto [cached, x] : {std::pair(&keys, &key), {&values, &value}}) {
    Runs& heads = cached->emplace_back();
    for (size_t h = 0; h < x->size() / head_dim; ++h)
      heads.push_back((clips ? share_clipped : share)(run_of(*x, h, head_dim), bits));
  }
}

Values attention(const Cache& cache, const Values& query, int position, int window, Counts& counts,
                 const AttentionOptions& options) {
  const Runs heads = share_runs(query, cache.head_dim, 16);
  const int first = window == 0 ? 0 : std::max(0, position + 1 - window);
  const int channels = options.channels == 0 ? cache.head_dim : options.channels;
  Values y;
  for (size_t h = 0; h < heads.size(); ++h) {
    const size_t kv_head = h / (heads.size() / cache.keys[0].size());
    std::vector<Int> s(position + 1), numerators(channels);
    Int top = -power(100), value_top = top, denominator = 0;
    for (int p = first; p <= position; ++p) {
      const Shared& key = cache.keys[p][kv_head];
      Int dot = 0;
      for (int i = 0; i < cache.head_dim; ++i) dot += Int{heads[h].mantissas[i]} * key.mantissas[i];
      s[p] = sat(round(dot, 20 - heads[h].exponent - key.exponent), counts, "score", 31);
      if (options.limit != 0) s[p] = cap(static_cast<int64_t>(s[p]), 12, options.limit);
      top = std::max(top, whole(s[p]));
      value_top = std::max(value_top, whole(s[p]) + cache.values[p][kv_head].exponent);
    }
    for (int p = first; p <= position; ++p) {
      const Shared& value = cache.values[p][kv_head];
      denominator += term(s[p], top);
      const Int weight = round(mantissa(s[p]), value_top - whole(s[p]) - value.exponent);
      require(length(weight) <= 15, "a weight is u15");
      for (int i = 0; i < channels; ++i) numerators[i] += weight * value.mantissas[i];
    }
    if (!options.sinks.empty()) {
      const Scaler& factor = options.sinks.at(h);
      const Int sink = clamp(round(Int{factor.multiplier} * 4096, factor.shift), power(31) - 1);
      const Int rise = std::max<Int>(whole(sink) - top, 0);
      top += rise;
      denominator = round(denominator, rise) + term(sink, top);
    }
    const int n = length(denominator), r = table(Function::kReciprocal, denominator >> (n - 16));
    const Int shift = n + 6 - (value_top - top);
    require(n >= 24 && shift >= -2, "D is at least 2^23, and the shift at least -2");
    for (const Int numerator : numerators) y.push_back(sat(round(numerator * r, shift), counts, "attention"));
  }
  return y;
}

Values latent_attention(Cache& cache, const Values& query, const Values& rope_query, const Values& latent,
                        const Values& rope_key, int window, Counts& counts) {
  Values key = latent, heads;
  extend(key, rope_key);
  cache.head_dim = static_cast<int>(key.size());
  cache.append(key, key);
  for (size_t h = 0; h < query.size() / latent.size(); ++h) {
    extend(heads, run_of(query, h, latent.size()));
    extend(heads, run_of(rope_query, h, rope_key.size()));
  }
  const int position = static_cast<int>(cache.keys.size()) - 1;
  return attention(cache, heads, position, window, counts, {.channels = static_cast<int>(latent.size())});
}

}  // namespace hardwire::oracle
