// The part of eval's result that --rom-faults adds.
#pragma once

#include <functional>

#include "models/image/design.h"
#include "models/numerics/rom.h"
#include "tools/api/eval.h"
#include "tools/measure/result.h"

namespace hardwire::api {

// `kl_of` measures a ROM, and gives `sound_kl` for the chip's own.
void add_rom_faults(Result& result, const EvalOptions& options, const Design& design, const Rom& rom, double sound_kl,
                    const std::function<double(const Rom&)>& kl_of);

}  // namespace hardwire::api
