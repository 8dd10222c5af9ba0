// What makes rtl/chip/stage.sv fit a design: its parameters, and a program ROM for each unit.
#pragma once

#include <filesystem>

#include "rtl/export/units.h"

namespace hardwire {

// Throws an InputError for a stage that the RTL cannot be.
RtlParameters stage_parameters(const Design& design, int stage);

void write_stage_programs(const Design& design, int stage, const std::filesystem::path& folder);

}  // namespace hardwire
