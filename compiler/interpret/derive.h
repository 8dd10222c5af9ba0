// The real values that a constant stands for: the checkpoint's values, after the constant's Derivation and any
// Rebalance.
#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "compiler/interpret/balance.h"
#include "compiler/interpret/rotation.h"
#include "models/checkpoint/checkpoint.h"
#include "models/isa/program.h"

namespace hardwire {

std::vector<float> derive_gain(const Checkpoint& checkpoint, const Gain& gain, const Balance& balance = {});

// The gain that is folded into the matrix's columns. Empty for none.
std::vector<float> read_input_gain(const Checkpoint& checkpoint, const Matrix& matrix);

// Rows are read on demand, so an embedding or a head is never whole in memory. Those of a matrix's copies are stacked.
// Threads may share one DerivedWeights.
class DerivedWeights {
 public:
  // The first two arguments must outlive this object.
  DerivedWeights(const Checkpoint& checkpoint, const Matrix& matrix, const Balance& balance = {});

  const Matrix& matrix() const { return matrix_; }
  void read_rows(int first, std::span<float> out) const;
  std::vector<float> rows(int first, int count) const;
  std::vector<float> bias() const;  // Empty for none.

 private:
  struct WholeCopy {
    std::once_flag is_read;
    std::vector<float> values;
  };

  void read_unmixed(int copy, int first, std::span<float> out) const;
  const std::vector<float>& whole_copy(int copy) const;

  const Checkpoint& checkpoint_;
  const Matrix& matrix_;
  Rebalance rebalance_;
  std::vector<float> column_factors_;  // Empty if all are 1.
  std::optional<Rotation> input_rotation_;
  // A copy is read whole, and kept, if it is transposed or a rotation mixes its rows.
  mutable std::vector<WholeCopy> whole_;
};

}  // namespace hardwire
