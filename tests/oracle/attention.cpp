// Attention over a KV cache, and over a cache of latents.
#include "tests/oracle/notation.h"

namespace hardwire::oracle {

void Cache::append(const Values& key, const Values& value) {
  keys.push_back(share_runs(key, head_dim, bits));
  values.push_back(share_runs(value, head_dim, bits));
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

Values latent_attention(Cache& cache, const Values& query, const Values& rotated_query, const Values& latent,
                        const Values& rotated_key, int window, Counts& counts) {
  Values key = latent, heads;
  extend(key, rotated_key);
  cache.head_dim = static_cast<int>(key.size());
  cache.append(key, key);
  for (size_t h = 0; h < query.size() / latent.size(); ++h) {
    extend(heads, run_of(query, h, latent.size()));
    extend(heads, run_of(rotated_query, h, rotated_key.size()));
  }
  const int position = static_cast<int>(cache.keys.size()) - 1;
  return attention(cache, heads, position, window, counts, {.channels = static_cast<int>(latent.size())});
}

}  // namespace hardwire::oracle
