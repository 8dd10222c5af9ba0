#include "tests/models/numerics/emulated_vnni.h"

#if __has_include(<simde/x86/avx512/dpbusd.h>)
#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_NATIVE
#include <simde/x86/avx512/add.h>
#include <simde/x86/avx512/broadcast.h>
#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/mul.h>
#include <simde/x86/avx512/shuffle.h>

#ifndef _mm512_cvtepi8_epi32  // Older versions lack it.
#define _mm512_cvtepi8_epi32 sign_extend
static __m512i sign_extend(__m128i bytes) {
  using Bytes = int8_t __attribute__((vector_size(16)));
  using Ints = int32_t __attribute__((vector_size(64)));
  return reinterpret_cast<__m512i>(__builtin_convertvector(reinterpret_cast<Bytes>(bytes), Ints));
}
#endif

#define HARDWIRE_SIMD
#include "models/numerics/panel_avx512.h"

hardwire::Kernels hardwire::testing::emulated_vnni_kernels() {
  return {multiply_panel_with<Vnni<struct Emulated>>, portable::weigh_values};
}
#else
hardwire::Kernels hardwire::testing::emulated_vnni_kernels() { return {}; }
#endif
