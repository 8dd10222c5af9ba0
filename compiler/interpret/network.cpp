#include "compiler/interpret/network.h"

namespace hardwire {

void CheckpointNetwork::read_rows(int matrix, int first_row, std::span<float> out) const {
  weights(graph().matrices[matrix]).read_rows(first_row, out);
}

Floats CheckpointNetwork::read_bias(int matrix) const { return weights(graph().matrices[matrix]).bias(); }

Floats CheckpointNetwork::read_gain(int gain) const { return derive_gain(checkpoint_, graph().gains[gain], balance_); }

}  // namespace hardwire
