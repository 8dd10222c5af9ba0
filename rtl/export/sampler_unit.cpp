// The parameters of rtl/units/sampler.
#include "rtl/export/command.h"
#include "rtl/export/units.h"

namespace hardwire {

RtlParameters sampler_unit_parameters(const Design& design, int stage) {
  return {{"Width", design.arch.vector.width},
          {"Candidates", design.arch.sampler.candidates},
          {"Cap", fixed_limit(design, stage, Opcode::kSample, kWideFractionBits)}};
}

}  // namespace hardwire
