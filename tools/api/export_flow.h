// hardwire export --format flow: an RTL export, with what tools/route needs to place and route its blocks.
#pragma once

#include <filesystem>
#include <string>

#include "models/image/image.h"

namespace hardwire::api {

// `pdk` is "asap7" or "sky130". The folder replaces only what an RTL export would.
void export_flow(const Image& image, const std::string& pdk, const std::filesystem::path& path);

}  // namespace hardwire::api
