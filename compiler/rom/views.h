// The files that describe a macro to other tools.
#pragma once

#include <filesystem>
#include <string>

#include "compiler/rom/contents.h"
#include "compiler/rom/drawing.h"

namespace hardwire::rom {

void write_gds(const std::string& name, const Drawing& macro, const std::filesystem::path& path);
std::string lef_of(const std::string& name, const Drawing& macro);
std::string spice_of(const std::string& name, const Drawing& macro);
std::string verilog_of(const Contents& contents);
std::string hex_of(const Contents& contents);  // A word on each line, as $readmemh reads them.

}  // namespace hardwire::rom
