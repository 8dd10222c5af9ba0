// Tiny chips for the targets to start from.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>

#include "models/support/file.h"
#include "tests/sim/execute/small_chip.h"
#include "tests/support/files.h"

namespace hardwire::testing {

struct TinyChip {
  TinyChip(const std::filesystem::path& design_file, int image_version, bool has_rom)
      : version(image_version),
        text(read_text(source_dir() / design_file)),
        design(parse_design(text, design_file, version)) {
    if (has_rom) rom = seeded_rom(rom_file(), design.program);
  }
  std::filesystem::path rom_file() const { return folder / "rom.safetensors"; }

  int version;
  std::string text;
  Design design;
  TempFolder folder;
  std::optional<Rom> rom;
};

// One die; sixteen, in groups, with KV dies, a pipeline for prompts and a power cap; latent attention, experts and HBM.
inline const std::array<TinyChip, 3>& tiny_chips() {
  static const std::array<TinyChip, 3> chips = {{{"tests/end_to_end/version1.chip/design.json", 1, true},
                                                 {"tests/fuzz/designs/dies.json", 2, true},
                                                 {"tests/fuzz/designs/experts.json", 2, false}}};
  return chips;
}

}  // namespace hardwire::testing
