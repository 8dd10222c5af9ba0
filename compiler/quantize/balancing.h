// Measures a Balance on a little text. docs/accuracy.md explains each part.
#pragma once

#include <span>
#include <vector>

#include "compiler/interpret/network.h"
#include "models/support/parallel.h"

namespace hardwire {

// `network` has no balance yet. `tokens` are whole sequences of `length`.
Balance measure_balance(const CheckpointNetwork& network, std::span<const int> tokens, int length, ThreadPool& pool);

}  // namespace hardwire
