// weigh_values for AVX2. Lanes are positions while it scores, and channels while it sums values.
#ifdef __x86_64__
#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <memory>
#include <vector>

#include "models/numerics/kernels.h"
#include "models/numerics/tables.h"

#define HARDWIRE_SIMD [[gnu::target("avx2")]]

namespace hardwire::avx2 {
namespace {

using Ints = int32_t __attribute__((vector_size(32)));
constexpr int kLanes = 8;
constexpr int kSlots = KvTile::kSlots;
constexpr int32_t kUnseen = INT32_MIN;  // The score of a slot outside the context: lower than any other.

HARDWIRE_SIMD __m256i raw(Ints ints) { return reinterpret_cast<__m256i>(ints); }
HARDWIRE_SIMD Ints ints(__m256i raw) { return reinterpret_cast<Ints>(raw); }
HARDWIRE_SIMD Ints load(const void* first) { return ints(_mm256_loadu_si256(static_cast<const __m256i*>(first))); }
HARDWIRE_SIMD void store(void* first, Ints ints) { _mm256_storeu_si256(static_cast<__m256i*>(first), raw(ints)); }
HARDWIRE_SIMD Ints max(Ints a, Ints b) { return ints(_mm256_max_epi32(raw(a), raw(b))); }
HARDWIRE_SIMD __m128i half(Ints ints, int which) {
  return which == 0 ? _mm256_castsi256_si128(raw(ints)) : _mm256_extracti128_si256(raw(ints), 1);
}

HARDWIRE_SIMD int highest_lane(Ints ints) {
  int highest = ints[0];
  for (int lane = 1; lane < kLanes; ++lane) highest = std::max(highest, ints[lane]);
  return highest;
}

// round_shift() of values that are not negative.
HARDWIRE_SIMD Ints round_lanes(Ints values, Ints shifts) {
  return (ints(_mm256_srlv_epi32(raw(values + values), raw(shifts))) + 1) >> 1;
}

// Each lane's pair of `pairs` times the one pair at `pair`.
HARDWIRE_SIMD Ints multiply_pairs(const int16_t* pairs, const int16_t* pair) {
  int32_t word = 0;
  std::memcpy(&word, pair, sizeof word);
  return ints(_mm256_madd_epi16(raw(load(pairs)), _mm256_set1_epi32(word)));
}

HARDWIRE_SIMD void add_widened(int64_t* sums, Ints terms) {
  for (int which = 0; which < 2; ++which) {
    store(sums + 4 * which, ints(raw(load(sums + 4 * which)) + _mm256_cvtepi32_epi64(half(terms, which))));
  }
}

// How many results of multiply_pairs() a 32-bit lane can add.
int safe_pairs(int kv_bits) { return 1 << (32 - kQueryBits - kv_bits); }

// Writes a tile's scores, and returns a bit for each that saturated. Doubles hold every step exactly: a dot product
// has at most 41 bits, and is scaled by a power of two.
HARDWIRE_SIMD unsigned score_tile(const HeadQuery& query, const KvTile& tile, int32_t* scores) {
  const int pairs = static_cast<int>(query.values.size() / 2), step = safe_pairs(query.kv_bits);
  __m256d dots[4] = {};
  for (int first = 0; first < pairs; first += step) {
    Ints low{}, high{};
#pragma GCC unroll 4
    for (int pair = first, end = std::min(pairs, first + step); pair < end; ++pair) {
      const int16_t* keys = &tile.keys[2 * kSlots * pair];
      low += multiply_pairs(keys, &query.values[2 * pair]);
      high += multiply_pairs(keys + 2 * kLanes, &query.values[2 * pair]);
    }
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) dots[i] += _mm256_cvtepi32_pd(half(i < 2 ? low : high, i % 2));
  }
  const __m256d limit = _mm256_set1_pd(INT32_MAX);
  unsigned saturated = 0;
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const __m256i exponents = _mm256_cvtepi32_epi64(half(load(&tile.key_exponents[i / 2 * kLanes]), i % 2));
    const __m256d power = _mm256_castsi256_pd((exponents + (1023 - query.score_shift())) << 52);
    const __m256d score = _mm256_floor_pd(dots[i] * power + 0.5);
    const __m256d clamped = _mm256_min_pd(_mm256_max_pd(score, -limit), limit);
    saturated |= _mm256_movemask_pd(_mm256_cmp_pd(score, clamped, _CMP_NEQ_OQ)) << 4 * i;
    _mm_storeu_si128(reinterpret_cast<__m128i*>(scores + 4 * i), _mm256_cvtpd_epi32(clamped));
  }
  return saturated;
}

// Adds the weighted values of `Vectors` times 8 channels, from `channel` on.
template <int Vectors>
HARDWIRE_SIMD void sum_values(std::span<const KvRun> context, const int16_t* weights, int channel, int kv_bits,
                              std::span<int64_t> numerators) {
  const int pairs = static_cast<int>(context.size()) * kSlots / 2, step = safe_pairs(kv_bits);
  for (int pair = 0; pair < pairs;) {
    Ints sums[Vectors] = {};
    for (const int end = std::min(pairs, pair + step); pair < end;) {
      const KvTile& tile = *context[2 * pair / kSlots].tile;
      const int16_t* values = &tile.values[tile.value_index(2 * pair % kSlots, channel)];
      for (const int tile_end = std::min(end, pair + kSlots / 2); pair < tile_end; ++pair) {
#pragma GCC unroll 8
        for (int i = 0; i < Vectors; ++i) sums[i] += multiply_pairs(values + 2 * kLanes * i, weights + 2 * pair);
        values += 2 * numerators.size();
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < Vectors; ++i) add_widened(&numerators[channel + kLanes * i], sums[i]);
  }
}

const int32_t* exp_mantissas() {
  static const auto table = [] {
    std::array<int32_t, 1 << kScoreFractionBits> mantissas{};
    for (int fraction = 0; fraction < std::ssize(mantissas); ++fraction) mantissas[fraction] = exp_mantissa(fraction);
    return mantissas;
  }();
  return table.data();
}

HARDWIRE_SIMD SoftmaxSums weigh(const HeadQuery& query, std::span<const KvRun> context, std::span<int64_t> numerators) {
  const auto scores = std::make_unique_for_overwrite<int32_t[]>(context.size() * kSlots);
  const auto weights = std::make_unique_for_overwrite<int16_t[]>(context.size() * kSlots);
  SoftmaxSums sums;

  Ints tops = Ints{} + kUnseen, value_tops = tops;
  for (size_t run = 0; run < context.size(); ++run) {
    const auto& [tile, first, end] = context[run];
    const unsigned saturated = score_tile(query, *tile, &scores[run * kSlots]);
    sums.saturated_scores += std::popcount(saturated & ((1U << end) - (1U << first)));
    for (int slot = first; query.cap != nullptr && slot < end; ++slot)
      scores[run * kSlots + slot] = static_cast<int32_t>((*query.cap)(scores[run * kSlots + slot]));
    for (int slot = 0; slot < kSlots; slot += kLanes) {
      const Ints slots = Ints{0, 1, 2, 3, 4, 5, 6, 7} + slot, seen = (slots >= first) & (slots < end);
      const Ints score = seen ? load(&scores[run * kSlots + slot]) : kUnseen;
      store(&scores[run * kSlots + slot], score);
      tops = max(tops, score >> kScoreFractionBits);
      value_tops = max(value_tops, (score >> kScoreFractionBits) + (load(&tile->value_exponents[slot]) & seen));
    }
  }
  const int top = highest_lane(tops), value_top = highest_lane(value_tops);
  sums.exponent = value_top - top;
  sums.top = top;

  const int32_t* mantissas = exp_mantissas();
  std::array<int64_t, kLanes> denominators{};
  for (size_t run = 0; run < context.size(); ++run) {
    Ints terms{};
    for (int slot = 0; slot < kSlots; slot += kLanes) {
      const Ints score = load(&scores[run * kSlots + slot]), whole = score >> kScoreFractionBits;
      const Ints fraction = score & ((1 << kScoreFractionBits) - 1);
      const Ints mantissa = ints(_mm256_i32gather_epi32(mantissas, raw(fraction), 4)) & (score != kUnseen);
      terms += round_lanes(mantissa << kSumGuardBits, top - whole);
      const Ints weight = round_lanes(mantissa, value_top - whole - load(&context[run].tile->value_exponents[slot]));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(&weights[run * kSlots + slot]),
                       _mm_packs_epi32(half(weight, 0), half(weight, 1)));
    }
    add_widened(denominators.data(), terms);
  }
  for (const int64_t part : denominators) sums.denominator += part;

  int channel = 0;
  for (; channel + 8 * kLanes <= std::ssize(numerators); channel += 8 * kLanes) {
    sum_values<8>(context, weights.get(), channel, query.kv_bits, numerators);
  }
  for (; channel < std::ssize(numerators); channel += kLanes) {
    sum_values<1>(context, weights.get(), channel, query.kv_bits, numerators);
  }
  return sums;
}

}  // namespace

SoftmaxSums weigh_values(const HeadQuery& query, std::span<const KvRun> context, std::span<int64_t> numerators) {
  return weigh(query, context, numerators);
}

}  // namespace hardwire::avx2
#endif
