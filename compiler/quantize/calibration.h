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

  CheckpointNetwork network;
  ThreadPool pool;
  WorkFolder work;
  StreamRunner runner;
  std::vector<int> tokens;
};

// The first pass quantises the model in each basis with part of the text, and measures the loss on another part.
Recipe search_recipes(Calibration& calibration, const Architecture& arch);

// The second pass writes every matrix of the program.
void write_calibrated_matrices(Calibration& calibration, const Program& program, RomWriter& rom);

}  // namespace hardwire
