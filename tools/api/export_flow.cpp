#include "tools/api/export_flow.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler/rom/export.h"
#include "models/image/tile_roms.h"
#include "models/numerics/rom.h"
#include "models/support/error.h"
#include "models/support/file.h"

#include "rtl/export/chip.h"
#include "rtl/export/command.h"

namespace hardwire::api {
namespace fs = std::filesystem;
namespace {

constexpr int kSky130ClockMhz = 100;  // About ten times ASAP7's gate delay.

void write_flow(const fs::path& folder, const std::string& pdk, double clock_mhz, const RtlParameters& parameters,
                const std::vector<std::string>& macros) {
  const Json flow = {{"pdk", pdk}, {"clock_mhz", clock_mhz}, {"parameters", parameters}, {"macros", macros}};
  write_file(folder / "flow.json", flow.dump(2) + "\n");
}

void export_for_asap7(const Design& design, const fs::path& path) {
  const Architecture& arch = design.arch;
  export_rtl(design, nullptr, path, [&](const fs::path& folder) {
    write_flow(folder, "asap7", arch.technology.rated_clock_mhz,
               {{"CodeBits", arch.weights.code_bits}, {"Trellis", arch.weights.trellis}, {"KvBits", arch.kv.bits}}, {});
  });
}

// A slice of the first tile, with one output and bit 0 of the codes, and a macro for each of its ROMs.
void export_for_sky130(const Image& image, const fs::path& path) {
  if (image.provenance.weights == "none") {
    throw InputError("the tile on SKY130 has ROM macros, but this design was compiled from a shape alone",
                     "a chip compiled from a checkpoint or with --weights random; or --pdk asap7");
  }
  const Design& design = image.design;
  if (design.arch.weights.trellis)
    throw InputError("weights.trellis is true, but the tile on SKY130 has no decoder", "--set weights.trellis=false");
  chip_top_level(design);  // Refuses a design that the RTL cannot build.
  const RtlParameters unit = tile_unit_parameters(design, 0);
  RtlParameters slice = {{"Outputs", 1}, {"CodeBits", 1}, {"Trellis", 0}};
  for (const char* depth : {"Matrices", "ScaleWords", "Code0Words"}) slice[depth] = unit.at(depth);
  if (const int64_t words = std::max(slice["Code0Words"], slice["Matrices"]); words > rom::kMaxWords) {
    throw InputError(fmt::format("a ROM of {} has {} words, but a macro holds at most {}", tile_name(0, 0, 0), words,
                                 rom::kMaxWords),
                     "a smaller model, or more tiles by fabric.lanes");
  }

  const Rom weights(image.rom_file(), design.program);
  export_rtl(design, &weights, path, [&](const fs::path& folder) {
    const int address_bits = index_bits(slice["ScaleWords"]) + index_bits(slice["Code0Words"]);
    std::vector<std::string> macros;
    for (const auto& [rom, bits] :
         {std::pair("directory", address_bits), {"scales", kGroupScaleBits}, {"code0", kBlockSize}}) {
      const std::string& name = macros.emplace_back(tile_name(0, 0, 0) + "_" + rom);
      rom::compile_hex_file(folder / "rom" / (name + ".hex"), bits, folder / "macros" / name);
    }
    write_flow(folder, "sky130", kSky130ClockMhz, slice, macros);
  });
}

}  // namespace

void export_flow(const Image& image, const std::string& pdk, const fs::path& path) {
  if (pdk == "sky130") return export_for_sky130(image, path);
  export_for_asap7(image.design, path);
}

}  // namespace hardwire::api
