// The tiles' operations. Each returns how many results saturated.
#pragma once

#include <cstdint>
#include <span>

#include "models/numerics/format.h"
#include "models/numerics/kernels.h"
#include "models/numerics/rom.h"
#include "models/support/parallel.h"

namespace hardwire {

int64_t embed(const PackedMatrix& matrix, int row, std::span<Wide> output);

// One matrix on each of several tokens' vectors. The outputs are equally long, and may leave out the last rows.
int64_t linear(const PackedMatrix& matrix, std::span<const std::span<const Block>> inputs,
               std::span<const std::span<Wide>> outputs, const Kernels& kernels, ThreadPool& pool);

}  // namespace hardwire
