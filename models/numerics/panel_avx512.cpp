// multiply_panel for AVX-512 VNNI.
#ifdef __x86_64__
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"  // g++ 12 reports it in its own AVX-512 header.
#endif
#include <immintrin.h>

#define HARDWIRE_SIMD [[gnu::target("avx512f,avx512bw,avx512vnni")]]
#include "models/numerics/panel_avx512.h"

namespace hardwire::avx512 {

void multiply_panel(const PackedMatrix& matrix, int panel, const Operand* operands, std::span<PanelSums> sums) {
  multiply_panel_with<Vnni<struct Native>>(matrix, panel, operands, sums);
}

}  // namespace hardwire::avx512
#endif
