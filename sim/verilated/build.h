// Builds a module into a shared library, with Verilator and the C++ compiler, unless the cache already holds it.
#pragma once

#include <filesystem>

#include "sim/verilated/model.h"

namespace hardwire {

struct BuildFeatures {
  bool waves = false, coverage = false;
};

// Any number of processes may ask at once. The library offers shim/instance.h.
std::filesystem::path verilated_library(const RtlModule& module, BuildFeatures features);

}  // namespace hardwire
