// A vector of floats as wide as the instruction set that the including file is built for. A kernel is a static function
// in a header, which NAME_avx2.cpp and NAME_avx512.cpp build again.
#pragma once

namespace hardwire {

#if defined(__AVX512F__)
static constexpr int kLanes = 16;
#elif defined(__AVX2__)
static constexpr int kLanes = 8;
#else
static constexpr int kLanes = 4;
#endif

using Lanes [[gnu::vector_size(kLanes * sizeof(float))]] = float;

// The widest build of a kernel that this processor runs.
template <typename Kernel>
Kernel* widest_kernel(Kernel* plain, [[maybe_unused]] Kernel* avx2, [[maybe_unused]] Kernel* avx512) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return avx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return avx2;
#endif
  return plain;
}

}  // namespace hardwire
