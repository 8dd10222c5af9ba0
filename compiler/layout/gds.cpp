// Draws the floorplans as GDSII.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "compiler/layout/export.h"
#include "compiler/layout/vias.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

constexpr int kDieLayer = 1;
constexpr int kFirstPartLayer = 10;      // In the order of Part::Kind.
constexpr int kFirstContentsLayer = 20;  // In the order of strips().

// A macro's ROM, SRAM and logic, side by side in proportion to their areas.
std::array<Box, 3> strips(const Macro& macro) {
  const Contents& contents = macro.part.contents;
  const Box& box = macro.box;
  const auto width = [&](double mm2) { return static_cast<int32_t>(box.width * (mm2 / contents.area_mm2())); };
  const int32_t rom = width(contents.rom_mm2), memory = width(contents.rom_mm2 + contents.sram_mm2);
  return {{{box.x, box.y, rom, box.height},
           {box.x + rom, box.y, memory - rom, box.height},
           {box.x + memory, box.y, box.width - memory, box.height}}};
}

std::vector<ViaTile> choose_tiles(const std::vector<Die>& dies, const std::vector<std::string>& names) {
  std::vector<ViaTile> tiles;
  for (const Die& die : dies) {
    for (const Macro& macro : die.macros) {
      if (macro.part.kind == Part::Kind::kTile) tiles.push_back({&macro, strips(macro)[0]});
    }
  }
  for (const std::string& name : names) {
    if (name == "all" || std::ranges::any_of(tiles, [&](const ViaTile& tile) { return tile.macro->name == name; }))
      continue;
    throw InputError(fmt::format("--tiles names '{}', but the design has no such tile", name),
                     fmt::format("all, or names from {} to {}", tiles.at(0).macro->name, tiles.back().macro->name));
  }
  if (std::ranges::count(names, "all") == 0) {
    std::erase_if(tiles, [&](const ViaTile& tile) { return std::ranges::count(names, tile.macro->name) == 0; });
  }
  return tiles;
}

void write_die(GdsFile& file, const Die& die, const std::vector<ViaTile>& with_vias) {
  file.begin_cell(die.name);
  file.box(kDieLayer, die.box);
  for (const Macro& macro : die.macros) {
    const int layer = kFirstPartLayer + static_cast<int>(macro.part.kind);
    file.box(layer, macro.box);
    file.label(layer, macro.box.x, macro.box.y, macro.name);
    for (int contents_layer = kFirstContentsLayer; const Box& strip : strips(macro)) {
      if (strip.width > 0) file.box(contents_layer, strip);
      ++contents_layer;
    }
    if (std::ranges::count(with_vias, &macro, &ViaTile::macro) > 0) file.place(macro.name, 0, 0);
  }
  file.end_cell();
}

}  // namespace

void export_gds(const Image& image, const std::vector<std::string>& tiles, const std::filesystem::path& path) {
  const Design& design = image.design;
  if (!tiles.empty() && image.provenance.weights == "none") {
    throw InputError("--tiles draws the weights, but this design was compiled from a shape alone",
                     "no --tiles, or a chip compiled from a checkpoint or with --weights random");
  }
  if (!tiles.empty() && design.arch.die.group > 1) {
    throw InputError(fmt::format("die.group is {}, but --tiles supports only 1: dies that share matrices are not drawn",
                                 design.arch.die.group),
                     "no --tiles, or a chip compiled with --set die.group=1");
  }
  const std::vector<Die> dies = dies_of(design);
  const std::vector<ViaTile> with_vias = choose_tiles(dies, tiles);

  GdsFile file(path);
  if (!with_vias.empty()) write_vias(file, design, Rom(image.rom_file(), design.program), with_vias);
  for (const Die& die : dies) write_die(file, die, with_vias);
  file.finish();
}

}  // namespace hardwire
