#include "models/timing/link_format.h"

#include <algorithm>
#include <cstdint>

#include "models/isa/format.h"
#include "models/support/integers.h"

namespace hardwire {
namespace {

constexpr int kGpuBits = 16;  // BF16.

// Before growth with the matrix. Measured by tests/oracle/sum_width_test.cpp: no sum of stories260K needs more than 22.
// The margin is for larger models, whose activations spread further.
constexpr int kMeasuredSumBits = 22, kMarginBits = 4;

// The lowest and the highest bit in use, for each piece into which a collective may cut the vector.
int range_bytes(const Architecture& arch) { return arch.is_gpu() ? 0 : 2 * arch.die.group; }

// The sums of a LoRA update's projection travel with the matrix's, at full width.
int lora_bytes(const Architecture& arch) { return arch.has_lora() ? arch.lora.rank * kFullSumBits / 8 : 0; }

int gpu_bits(const Architecture& arch) { return arch.link.sum_bits == kAuto ? kGpuBits : arch.link.sum_bits; }

int64_t packed_bytes(int64_t words, int bits) { return ceil_div(words * bits, 8); }

}  // namespace

int link_value_bits(const Architecture& arch) {
  return arch.is_gpu() ? std::min(gpu_bits(arch), kWideBits) : kWideBits;
}

// A die's sum grows as the root of its columns, and the total is taken to be as large as all the dies' sums together.
int link_sum_bits(const Architecture& arch, int columns) {
  if (arch.is_gpu()) return gpu_bits(arch);
  const int growth = (ceil_log2(int64_t{columns} * arch.die.group) + 1) / 2;
  return std::max(arch.link.sum_bits, kMeasuredSumBits + kMarginBits + growth);
}

int link_sum_bytes(const Architecture& arch, int sums, int columns) {
  return static_cast<int>(std::min(packed_bytes(sums, link_sum_bits(arch, columns)) + range_bytes(arch),
                                   packed_bytes(sums, kFullSumBits))) +
         lora_bytes(arch);
}

int sum_bits_in(const Architecture& arch, int bytes, int sums) {
  bytes -= lora_bytes(arch);
  if (bytes >= packed_bytes(sums, kFullSumBits)) return kFullSumBits;
  return static_cast<int>(int64_t{8} * std::max(bytes - range_bytes(arch), 0) / sums);
}

}  // namespace hardwire
