// The AVX-512 VNNI kernel's own source, built on SIMDe so that any processor can check its results.
#pragma once

#include "models/numerics/kernels.h"

namespace hardwire::testing {

// Its multiply_panel is null if SIMDe was not installed.
Kernels emulated_vnni_kernels();

}  // namespace hardwire::testing
