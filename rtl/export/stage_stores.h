// Where a stage's buffers lie in its wide store and its block store.
#pragma once

#include <cstdint>
#include <map>

#include "models/image/design.h"

namespace hardwire {

// Each token of a wave has its own copy of every buffer. The copies of consecutive tokens lie one stride apart.
struct StageStores {
  // Throws an InputError if a store outgrows the RTL's addresses.
  StageStores(const Design& design, int stage);

  std::map<int, int64_t> addresses;  // By buffer: where the first token's copy starts.
  int64_t wide_stride = 0, block_stride = 0;
  int64_t block_lanes = 0;  // Blocks in a row of the block store.
  int received = -1;        // The buffer that the previous stage fills, or -1.
};

}  // namespace hardwire
