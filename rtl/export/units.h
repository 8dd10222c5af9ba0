// What makes each of a stage's units in rtl/units fit a design: its parameters and its ROM files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "models/image/design.h"

namespace hardwire {

class Rom;

// By the names that the module declares. They never depend on weight values.
using RtlParameters = std::map<std::string, int64_t>;

// Each throws an InputError, naming the setting, for a design that the RTL cannot be.
RtlParameters tile_unit_parameters(const Design& design, int stage);
RtlParameters vector_unit_parameters(const Design& design, int stage);
RtlParameters attention_unit_parameters(const Design& design, int stage);
RtlParameters sampler_unit_parameters(const Design& design, int stage);

// Files for $readmemh, each named as its rom_macro is.
void write_tile_unit_roms(const Design& design, const Rom& rom, int stage, const std::filesystem::path& folder);
void write_vector_unit_roms(const Design& design, const Rom& rom, int stage, const std::filesystem::path& folder);

}  // namespace hardwire
