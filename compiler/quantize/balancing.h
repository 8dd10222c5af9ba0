// Measures a Balance on a little text. docs/quantization.md explains each part.
#pragma once

#include <span>
#include <vector>

#include "compiler/interpret/network.h"
#include "models/support/parallel.h"

namespace hardwire {

// `network` has no balance yet. `tokens` are whole sequences of `length`. A chip that takes LoRA adapters must
// not move a bias through a matrix, since an adapter changes that matrix and has no bias of its own.
Balance measure_balance(const CheckpointNetwork& network, std::span<const int> tokens, int length, ThreadPool& pool,
                        bool moves_biases = true);

}  // namespace hardwire
