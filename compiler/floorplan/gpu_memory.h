// A GPU is bought, not floorplanned: all that the compiler places is what its memory holds.
#pragma once

#include <functional>

#include "models/image/design.h"

namespace hardwire {

// Replaces the floorplans by the quoted die with its weights and KV. If kv.tokens is `auto`, first gives the cache all
// the memory that the weights leave on the fullest GPU, and at least one page. Before that, lowers host.slots to the
// requests whose recurrent states fit.
void fill_gpu_memory(Design& design);

// Compiles and fills the memory. die.group `auto` is all the GPUs, and die.count `auto` the fewest that hold the
// weights and kv.tokens, or with that `auto` too, one request of the model's whole context.
Design design_for_gpus(const Architecture& arch, const std::function<Design(const Architecture&)>& compile);

}  // namespace hardwire
