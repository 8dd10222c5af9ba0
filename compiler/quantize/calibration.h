// The calibrated method: what its two passes over the model share.
#pragma once

#include <vector>

#include "compiler/quantize/quantize.h"
#include "compiler/quantize/stream.h"
#include "compiler/quantize/work_folder.h"
#include "models/numerics/rom.h"

namespace hardwire {

struct Calibration {
  // Cuts or samples the text, unless the work folder has it.
  Calibration(const Model& model, const QuantizeOptions& options);

  const NetworkShape& shape() const { return checkpoint.shape(); }

  Checkpoint checkpoint;
  ThreadPool pool;
  WorkFolder work;
  StreamRunner runner;
  std::vector<int> tokens;
};

// The first pass quantises the model under each recipe with part of the text, and measures on another part.
Recipe try_recipes(Calibration& calibration, const Architecture& arch);

// The second writes every matrix of the program.
void write_calibrated_matrices(Calibration& calibration, const Program& program, RomWriter& rom);

// As the program names it: "layers.3.q".
std::string matrix_name(int layer, Projection projection);

}  // namespace hardwire
