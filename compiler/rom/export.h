// Compiles a part of one of a tile's ROMs into a macro for SKY130. docs/rom.md describes the files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "models/image/image.h"
#include "models/support/json.h"

namespace hardwire::rom {

// The largest macro. Longer bit lines or word lines have not been simulated.
inline constexpr int kMaxWords = 1024, kMaxBits = 128;

struct Selection {
  std::string tile = "stage0_tile0_0", rom = "code0";
  int first_word = 0, first_bit = 0;
  std::optional<int> words, bits;  // Within the limits. By default, as many as are left and fit.
};

struct Summary {
  std::string name;
  int first_word = 0, words = 0, first_bit = 0, bits = 0, address_bits = 0;
  int64_t rom_words = 0, rom_bits = 0;  // Of the whole ROM that the macro is a part of.
  int64_t transistors = 0;
  double width_um = 0, height_um = 0, cell_f2 = 0, macro_f2_per_bit = 0;
};

Json to_json(const Summary& summary);

// Writes a folder. It replaces only an empty folder, or an earlier export that nobody changed.
Summary export_rom(const Image& image, const Selection& selection, const std::filesystem::path& path);

// The same files in a new folder, for the low `bits` of each word in one of an RTL export's ROM files, whose name the
// macro takes. The file must be within the limits.
void compile_hex_file(const std::filesystem::path& file, int bits, const std::filesystem::path& folder);

}  // namespace hardwire::rom
