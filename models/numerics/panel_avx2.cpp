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
  static constexpr int kTokensAtOnce = 1;

  HARDWIRE_SIMD static __m256i raw(Words words) { return reinterpret_cast<__m256i>(words); }
  HARDWIRE_SIMD static Words words(__m256i raw) { return reinterpret_cast<Words>(raw); }
  // Stops the compiler from regrouping a chain of sums, which would need more registers than there are.
  HARDWIRE_SIMD static Words in_order(__m256i sum) {
    asm("" : "+x"(sum));
    return words(sum);
  }
  HARDWIRE_SIMD static __m256i in_both_halves(const int8_t* first) {
    return _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(first)));
  }

  HARDWIRE_SIMD static Words table(const Levels& levels) { return words(in_both_halves(levels.data())); }
  HARDWIRE_SIMD static Words look_up(Words table, Words codes) {
    return words(_mm256_shuffle_epi8(raw(table), raw(codes)));
  }
  HARDWIRE_SIMD static Words add_bytes(Words a, Words b) { return words(_mm256_add_epi8(raw(a), raw(b))); }

  // Each lane has its scale twice, in 16 bits.
  HARDWIRE_SIMD static Words scales(const int8_t* first, int part) {
    const Words rows = (Words{0, 1, 2, 3, 4, 5, 6, 7} + 8 * part) * 0x01010101;
    return words(_mm256_srai_epi16(_mm256_shuffle_epi8(in_both_halves(first), raw(rows)), 8));
  }
  HARDWIRE_SIMD static Pairs widen(Words a, Words power) {
    return reinterpret_cast<Pairs>(_mm256_mul_epi32(raw(a), raw(power)));
  }
};

// Half a group's products with narrow levels fit 16 bits, so a group needs only one widening.
struct Narrow : Vectors {
  static constexpr uint32_t kLevelOffset = kNarrowLevel;
  static_assert(kBlockSize / 2 * kNarrowLevel * INT8_MAX <= INT16_MAX);

  HARDWIRE_SIMD static Words start(const Operand& operand) { return Words{} + load_word(&operand.narrow_start); }
  HARDWIRE_SIMD static Words add_quad(Words sum, Words weights, Words activations, Words /*scales*/) {
    return in_order(_mm256_add_epi16(raw(sum), _mm256_maddubs_epi16(raw(weights), raw(activations))));
  }
  HARDWIRE_SIMD static Words finish(Words sum, Words scales) { return words(_mm256_madd_epi16(raw(sum), raw(scales))); }
};

// With an offset of 128, maddubs would saturate. The weight's sign moves to the activation instead.
struct Full : Vectors {
  static constexpr uint32_t kLevelOffset = 0;

  HARDWIRE_SIMD static Words start(const Operand& /*operand*/) { return Words{}; }
  HARDWIRE_SIMD static Words add_quad(Words sum, Words weights, Words activations, Words scales) {
    const __m256i pairs =
        _mm256_maddubs_epi16(_mm256_abs_epi8(raw(weights)), _mm256_sign_epi8(raw(activations), raw(weights)));
    return in_order(_mm256_add_epi32(raw(sum), _mm256_madd_epi16(pairs, raw(scales))));
  }
  HARDWIRE_SIMD static Words finish(Words sum, Words /*scales*/) { return sum; }
};

}  // namespace

void multiply_panel(const PackedMatrix& matrix, int panel, const Operand* operands, std::span<PanelSums> sums) {
  const auto [lowest, highest] = level_range(matrix.planes, matrix.levels);
  const bool narrow = lowest >= -kNarrowLevel && highest <= kNarrowLevel;
  (narrow ? multiply_panel_with<Narrow> : multiply_panel_with<Full>)(matrix, panel, operands, sums);
}

}  // namespace hardwire::avx2
#endif
