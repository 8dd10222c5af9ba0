// The parameters and ROM files that fit the units in rtl/units to one stage of a design.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "models/image/design.h"
#include "rtl/export/rom_sink.h"

namespace hardwire {

class Rom;

// A module's parameters, by the names that the module declares. Parameters never depend on weight values.
using RtlParameters = std::map<std::string, int64_t>;

// Each throws an InputError for a stage beyond that unit's limits, which limits.h checks.
RtlParameters tile_unit_parameters(const Design& design, int stage);
RtlParameters vector_unit_parameters(const Design& design, int stage);
RtlParameters attention_unit_parameters(const Design& design, int stage);
RtlParameters sampler_unit_parameters(const Design& design, int stage);

// The parts of those that concern experts: what the tile and vector units share, and the router's own.
RtlParameters expert_parameters(const Design& design, int stage);
RtlParameters router_parameters(const Design& design, int stage);

// Files for $readmemh, each named as its rom_macro is.
void write_tile_unit_roms(const Design& design, const Rom& rom, int stage, const RomSink& sink);
void write_vector_unit_roms(const Design& design, const Rom& rom, int stage, const RomSink& sink);
void write_router_rom(const Design& design, const Rom& rom, int stage, const RomSink& sink);
void write_attention_unit_roms(const Design& design, const Rom& rom, int stage, const RomSink& sink);

}  // namespace hardwire
