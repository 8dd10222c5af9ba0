// hardwire export: writes a design as RTL, its layout as DEF or GDS, one of its ROMs as a macro, or its blocks for
// place and route. docs/rtl.md, docs/layout.md, docs/rom.md and docs/route.md are the manual.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/api/architecture.h"
#include "tools/api/command.h"
#include "tools/api/limits.h"

namespace hardwire::api {

extern const Choice kFormat, kPdk;
extern const CountRange kFirstWord, kWords, kFirstBit, kBits;

// For --format rom: which part of which ROM of a tile the macro holds.
struct RomOptions {
  std::optional<std::string> name;  // "scales", "code0" and so on.
  std::optional<int> first_word, words, first_bit, bits;
};

struct ExportOptions {
  std::string design;              // A chip image, or a model to compile from its shape.
  std::string format;              // kFormat.
  std::string output;              // A folder, or a file for gds.
  std::vector<std::string> tiles;  // For gds: the tiles whose ROM vias are drawn, or "all". For rom: one tile.
  std::optional<std::string> pdk;  // kPdk.
  RomOptions rom;
  ArchitectureOptions architecture;
};

// `export` is a C++ keyword.
CommandResult export_design(const ExportOptions& options, const Observer& observer = {});

}  // namespace hardwire::api
