#include "compiler/interpret/network.h"

#include "compiler/interpret/derive.h"

namespace hardwire {

void CheckpointNetwork::read_rows(int matrix, int first_row, std::span<float> out) const {
  DerivedWeights(checkpoint_, graph().matrices[matrix]).read_rows(first_row, out);
}

Floats CheckpointNetwork::read_bias(int matrix) const { return derive_bias(checkpoint_, graph().matrices[matrix]); }

Floats CheckpointNetwork::read_gain(int gain) const { return derive_gain(checkpoint_, graph().gains[gain]); }

}  // namespace hardwire
