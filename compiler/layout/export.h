// A design's floorplans in the formats of physical design. docs/layout.md describes the files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "models/image/image.h"

namespace hardwire {

// Writes a folder with one LEF file, and a DEF file for each floorplan. It replaces only an empty folder, or an earlier
// export that nobody changed.
void export_def(const Design& design, const std::filesystem::path& path);

// Writes one file, with a cell for each floorplan, and the vias of the tiles named, or of "all". It replaces only an
// empty file, or an earlier export.
void export_gds(const Image& image, const std::vector<std::string>& tiles, const std::filesystem::path& path);

}  // namespace hardwire
