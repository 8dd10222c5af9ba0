// The AVX-512 VNNI steps of multiply_panel. The including file supplies the intrinsics: the processor's, or, in the
// tests, an emulation.
#pragma once

#include "models/numerics/panel_simd.h"

namespace hardwire {

// `Tag` keeps the two builds apart.
template <typename Tag>
struct Vnni {
  using Words = uint32_t __attribute__((vector_size(64)));
  using Pairs = uint64_t __attribute__((vector_size(64)));
  static constexpr uint32_t kLevelOffset = 128;
  static constexpr int kTokensAtOnce = 8;

  HARDWIRE_SIMD static __m512i raw(Words words) { return reinterpret_cast<__m512i>(words); }
  HARDWIRE_SIMD static Words words(__m512i raw) { return reinterpret_cast<Words>(raw); }
  HARDWIRE_SIMD static __m128i load(const int8_t* first) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(first));
  }

  HARDWIRE_SIMD static Words table(const Levels& levels) { return words(_mm512_broadcast_i32x4(load(levels.data()))); }
  HARDWIRE_SIMD static Words look_up(Words table, Words codes) {
    return words(_mm512_shuffle_epi8(raw(table), raw(codes)));
  }
  HARDWIRE_SIMD static Words add_bytes(Words a, Words b) { return words(_mm512_add_epi8(raw(a), raw(b))); }
  HARDWIRE_SIMD static Words scales(const int8_t* first, int /*part*/) {
    return words(_mm512_cvtepi8_epi32(load(first)));
  }

  HARDWIRE_SIMD static Words start(const Operand& operand) { return Words{} + load_word(&operand.unsigned_start); }
  HARDWIRE_SIMD static Words add_quad(Words sum, Words weights, Words activations, Words /*scales*/) {
    return words(_mm512_dpbusd_epi32(raw(sum), raw(weights), raw(activations)));
  }
  HARDWIRE_SIMD static Words finish(Words sum, Words scales) { return sum * scales; }
  HARDWIRE_SIMD static Pairs widen(Words a, Words power) {
    return reinterpret_cast<Pairs>(_mm512_mul_epi32(raw(a), raw(power)));
  }
};

}  // namespace hardwire
