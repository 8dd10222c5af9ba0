// The calibrated method. All that it measures is kept in the work folder and is independent of the bit widths, so
// another compile of the same model only rounds again.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/interpret/network.h"
#include "compiler/quantize/quantize.h"
#include "compiler/quantize/work_folder.h"
#include "models/numerics/rom.h"
#include "models/support/parallel.h"

namespace hardwire {

class Curvature;

class Calibration {
 public:
  // Cuts or samples the text, unless the work folder has it.
  Calibration(const Model& model, const QuantizeOptions& options);

  Recipe choose_recipe(const Architecture& arch);

  // The balanced network in a basis. Nothing if the model has no such basis.
  std::optional<CheckpointNetwork> network_in(Basis basis);

  // Writes every matrix of the program, which is in the network's basis.
  void write_matrices(const CheckpointNetwork& network, const Program& program, RomWriter& rom);

 private:
  Basis choose_basis(int bits);
  // Measures each section's Curvature, and gives the expected loss of each matrix.
  std::vector<double> measure(const CheckpointNetwork& network);
  Floats stream_before(const CheckpointNetwork& network, int section);
  Floats backpropagate(const CheckpointNetwork& network, int section, Floats gradient, Curvature& curvature);

  Checkpoint checkpoint_;
  int length_;  // Of each sequence.
  uint64_t seed_;
  bool moves_biases_;
  ThreadPool pool_;
  WorkFolder work_;
  std::vector<int> tokens_;
};

}  // namespace hardwire
