// The whole chip as RTL.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "rtl/export/units.h"

namespace hardwire {

// The top level: hardwire_chip, or hardwire_pair for two dies.
std::string chip_module(const Design& design);

// The top level's source with a design's parameters, which never depend on weight values. Throws an InputError for a
// design beyond the RTL's limits.
std::string chip_top_level(const Design& design);
// The same from another copy of that source. An exported copy already holds a design, and is returned as it is.
std::string chip_top_level(const Design& design, std::string source);

// Every ROM's contents. If `rom` is null, only the programs and the identity.
void write_chip_roms(const Design& design, const Rom* rom, const std::filesystem::path& folder);

// Writes a self-contained folder. To protect a user's edits, it replaces only an empty folder or an unchanged export.
// `add_files` is given the folder once the RTL is in it.
void export_rtl(const Design& design, const Rom* rom, const std::filesystem::path& path,
                const std::function<void(const std::filesystem::path&)>& add_files = {});

}  // namespace hardwire
