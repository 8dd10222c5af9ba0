// The real values that a ROM constant stands for: the checkpoint's, after its Derivation.
#pragma once

#include <span>
#include <vector>

#include "compiler/interpret/rotation.h"
#include "models/checkpoint/checkpoint.h"
#include "models/isa/program.h"

namespace hardwire {

// Rows are read when they are asked for, so an embedding or a head is never whole in memory. Threads may share one.
class DerivedWeights {
 public:
  // Both must outlive it.
  DerivedWeights(const Checkpoint& checkpoint, const Matrix& matrix);

  const Matrix& matrix() const { return matrix_; }
  std::vector<float> rows(int first, int count) const;
  std::vector<float> bias() const;  // Empty for none.

 private:
  std::vector<float> read_rows(int first, int count) const;

  const Checkpoint& checkpoint_;
  const Matrix& matrix_;
  std::vector<float> column_factors_;
  Rotation input_rotation_;
  std::vector<float> mixed_;  // The whole matrix, if a rotation mixes its rows.
};

std::vector<float> derive_gain(const Checkpoint& checkpoint, const Gain& gain);

}  // namespace hardwire
