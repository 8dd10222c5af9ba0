// A chip image on a simulated card that computes its values, with an engine to drive it.
#pragma once

#include <string>

#include "models/image/image.h"
#include "runtime/engine/engine.h"
#include "sim/execute/chip_values.h"
#include "sim/system/system.h"

namespace hardwire {

struct SimulatedCard {
  // Throws InputError unless the image has weights and a tokenizer. 0 threads takes all usable cores.
  SimulatedCard(Image opened, int threads);

  const Image image;
  ChipValues values;
  System system;
  Engine engine;
};

}  // namespace hardwire
