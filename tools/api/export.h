// hardwire export: writes a design as RTL, or its layout as DEF or GDS. docs/rtl.md and docs/layout.md are the manual.
#pragma once

#include <string>
#include <vector>

#include "tools/api/architecture.h"
#include "tools/api/command.h"
#include "tools/api/limits.h"

namespace hardwire::api {

extern const Choice kFormat;

struct ExportOptions {
  std::string design;              // A chip image, or a model to compile from its shape.
  std::string format;              // kFormat.
  std::string output;              // A folder, or a file for gds.
  std::vector<std::string> tiles;  // For gds: the tiles whose ROM vias are drawn, or "all".
  ArchitectureOptions architecture;
};

// `export` is a C++ keyword.
CommandResult export_design(const ExportOptions& options, const Observer& observer = {});

}  // namespace hardwire::api
