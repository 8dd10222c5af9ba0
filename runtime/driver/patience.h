// How long a working card can be silent.
#pragma once

#include <cstdint>

#include "models/image/design.h"
#include "runtime/bus/bus.h"

namespace hardwire {

class Patience {
 public:
  // Throws InputError if the design is too slow for the bus's clock.
  explicit Patience(const Design& design);

  // With this many prompt tokens still to run.
  BusTime with(int64_t prompt_tokens) const;

 private:
  double least_s_ = 0, token_s_ = 0;
};

}  // namespace hardwire
