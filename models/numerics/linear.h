// The tiles' operations. Each returns how many results saturated.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/isa/format.h"
#include "models/numerics/kernels.h"
#include "models/numerics/rom.h"
#include "models/support/parallel.h"

namespace hardwire {

int64_t embed(const PackedMatrix& matrix, int row, std::span<Wide> output);

// One matrix on each of several tokens' vectors. The outputs are equally long, and may leave out the last rows.
int64_t linear(const PackedMatrix& matrix, std::span<const std::span<const Block>> inputs,
               std::span<const std::span<Wide>> outputs, const Kernels& kernels, ThreadPool& pool);

// The same in two steps, for a matrix whose columns lie on several dies: each row's sum over some of the blocks, and
// then the one rounding of all such sums added up.
std::vector<int64_t> partial_sums(const PackedMatrix& matrix, std::span<const Block> input, int first_block,
                                  int end_block, const Kernels& kernels);
int64_t round_sums(const PackedMatrix& matrix, std::span<const int64_t> sums, std::span<Wide> output);

}  // namespace hardwire
