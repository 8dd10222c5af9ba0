// multiply_panel for AVX2.
#ifdef __x86_64__
#include <immintrin.h>

#define HARDWIRE_SIMD [[gnu::target("avx2")]]
#include "models/numerics/panel_simd.h"

namespace hardwire::avx2 {
namespace {

struct Vectors {
  using Words = uint32_t __attribute__((vector_size(32)));
  using Pairs = uint64_t __attribute__((vector_size(32)));

  HARDWIRE_SIMD static __m256i raw(Words words) { return reinterpret_cast<__m256i>(words); }
  HARDWIRE_SIMD static Words words(__m256i raw) { return reinterpret_cast<Words>(raw); }
  HARDWIRE_SIMD static __m256i broadcast(const void* word) { return _mm256_set1_epi32(load_word(word)); }

  HARDWIRE_SIMD static Words table(const Levels& levels) {
    return words(_mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(levels.data()))));
  }
  HARDWIRE_SIMD static Words look_up(Words table, Words codes) {
    return words(_mm256_shuffle_epi8(raw(table), raw(codes)));
  }
  HARDWIRE_SIMD static Words add_bytes(Words a, Words b) { return words(_mm256_add_epi8(raw(a), raw(b))); }

  // In both halves of each lane.
  HARDWIRE_SIMD static Words scales(const int8_t* first) {
    const __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(first));
    return words(_mm256_cvtepi8_epi16(_mm_unpacklo_epi8(bytes, bytes)));
  }
  HARDWIRE_SIMD static Pairs widen(Words a, Words power) {
    return reinterpret_cast<Pairs>(_mm256_mul_epi32(raw(a), raw(power)));
  }
};

// Half a group's products with narrow levels fit 16 bits, so a group needs only one widening.
struct Narrow : Vectors {
  static constexpr uint32_t kLevelOffset = kNarrowLevel;
  static_assert(kBlockSize / 2 * kNarrowLevel * INT8_MAX <= INT16_MAX);

  HARDWIRE_SIMD static Words dot(const Words* weights, Words scales, const Operand& operand) {
    __m256i sum = broadcast(&operand.narrow_start);
#pragma GCC unroll 8
    for (int quad = 0; quad < kQuads; ++quad) {
      sum = _mm256_add_epi16(sum, _mm256_maddubs_epi16(raw(weights[quad]), broadcast(&operand.values[4 * quad])));
    }
    return words(_mm256_madd_epi16(sum, raw(scales)));
  }
};

// With an offset of 128, maddubs would saturate. The weight's sign moves to the activation instead.
struct Full : Vectors {
  static constexpr uint32_t kLevelOffset = 0;

  HARDWIRE_SIMD static Words dot(const Words* weights, Words scales, const Operand& operand) {
    Words sum{};
#pragma GCC unroll 8
    for (int quad = 0; quad < kQuads; ++quad) {
      const __m256i weight = raw(weights[quad]);
      const __m256i activation = _mm256_sign_epi8(broadcast(&operand.values[4 * quad]), weight);
      sum += words(_mm256_madd_epi16(_mm256_maddubs_epi16(_mm256_abs_epi8(weight), activation), raw(scales)));
    }
    return sum;
  }
};

}  // namespace

void multiply_panel(const PackedMatrix& matrix, int panel, const Operand* operands, std::span<PanelSums> sums) {
  const auto [lowest, highest] = level_range(matrix.planes, matrix.levels);
  const bool narrow = lowest >= -kNarrowLevel && highest <= kNarrowLevel;
  (narrow ? multiply_panel_with<Narrow> : multiply_panel_with<Full>)(matrix, panel, operands, sums);
}

}  // namespace hardwire::avx2
#endif
