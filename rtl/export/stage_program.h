// The parameters of rtl/chip/stage.sv for a design, and the program ROM of each of a stage's units.
#pragma once

#include "rtl/export/units.h"

namespace hardwire {

// Throws an InputError for a stage beyond the RTL's limits.
RtlParameters stage_parameters(const Design& design, int stage);

void write_stage_programs(const Design& design, int stage, const RomSink& sink);

}  // namespace hardwire
