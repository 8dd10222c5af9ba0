// The whole chip as RTL.
#pragma once

#include <filesystem>
#include <string>

#include "rtl/export/units.h"

namespace hardwire {

inline constexpr const char* kChipModule = "hardwire_chip";

// The source of the top level, which never depends on weight values. Throws an InputError, naming the setting, for a
// design that the RTL cannot be.
std::string chip_top_level(const Design& design);

// Every ROM's contents. If `rom` is null, only the programs and the identity.
void write_chip_roms(const Design& design, const Rom* rom, const std::filesystem::path& folder);

// Writes a folder that needs nothing else. It replaces only an empty folder, or an earlier export that nobody changed.
void export_rtl(const Design& design, const Rom* rom, const std::filesystem::path& path);

}  // namespace hardwire
