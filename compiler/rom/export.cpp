#include "compiler/rom/export.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "compiler/layout/placement.h"
#include "compiler/rom/array.h"
#include "compiler/rom/macro.h"
#include "compiler/rom/views.h"
#include "models/image/tile_roms.h"
#include "models/numerics/rom.h"
#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/hash.h"
#include "models/support/output.h"
#include "models/support/text.h"

namespace hardwire::rom {
namespace fs = std::filesystem;
namespace {

constexpr const char* kChecksums = "checksums.txt";

// One ROM of one tile.
struct Source {
  int stage = 0, row = 0, column = 0, rom = 0;
  std::vector<int> matrices;
  int64_t words = 0, bits = 0;
};

Source find_tile(const Design& design, const std::string& name) {
  std::string last;
  for (int stage = 0; stage < std::ssize(design.stages); ++stage) {
    const TileGrid grid = design.grid_of(stage);
    for (int tile = 0; tile < grid.tiles(); ++tile) {
      last = tile_name(stage, tile / grid.columns, tile % grid.columns);
      if (last == name) return {stage, tile / grid.columns, tile % grid.columns};
    }
  }
  throw InputError(fmt::format("--tiles names '{}', but the design has no such tile", name),
                   fmt::format("one name from {} to {}", tile_name(0, 0, 0), last));
}

Source find_source(const Design& design, const Selection& selection) {
  Source source = find_tile(design, selection.tile);
  const TileGrid grid = design.grid_of(source.stage);
  TileWords words{};
  for (const int index : design.constants_of(source.stage, ConstantKind::kMatrix)) {
    if (design.program.matrices[index].memory != Memory::kRom) continue;
    source.matrices.push_back(index);
    add_tile_words(words, design.program.matrices[index].format(), grid, source.row, source.column);
  }
  std::vector<std::string> names;
  for (; source.rom < kTileRoms; ++source.rom) {
    source.words = words[source.rom];
    source.bits = tile_word_bits(source.rom, grid.outputs);
    if (source.words == 0) continue;
    names.push_back(tile_rom_name(source.rom));
    if (names.back() == selection.rom) return source;
  }
  if (names.empty()) throw InputError(selection.tile + " holds no weights in ROM", "another tile, or another chip");
  throw InputError(fmt::format("--rom is '{}', but {} has no such ROM", selection.rom, selection.tile),
                   "one of " + join(names, ", "));
}

// How many words or bits to take, of the `size` that the ROM has. `unit` is "word" or "bit".
int count_from(const char* unit, int first, std::optional<int> asked, int limit, int64_t size) {
  if (first >= size) {
    throw InputError(fmt::format("--first-{0} is {1}, but the ROM has only {2} {0}s", unit, first, size),
                     fmt::format("--first-{} from 0 to {}", unit, size - 1));
  }
  const int most = static_cast<int>(std::min<int64_t>(size - first, limit));
  if (asked.value_or(most) > most) {
    throw InputError(fmt::format("--{0}s is {1}, but the ROM has only {2} from {0} {3} on", unit, *asked, most, first),
                     fmt::format("--{}s {}", unit, most));
  }
  return asked.value_or(most);
}

Contents read_contents(const Image& image, const Source& source, const Summary& part) {
  const Design& design = image.design;
  const Rom rom(image.rom_file(), design.program);
  Contents contents{part.name, {}};
  int64_t address = 0;
  const auto take = [&](int which, const Bits& word) {
    if (which != source.rom || address++ < part.first_word || contents.depth() == part.words) return;
    std::vector<bool>& bits = contents.words.emplace_back();
    for (int bit = part.first_bit; bit < part.first_bit + part.bits; ++bit) {
      bits.push_back((word.words()[bit / 32] >> bit % 32 & 1) != 0);
    }
  };
  for (const int index : source.matrices) {
    for (int copy = 0; copy < design.program.matrices[index].copies && contents.depth() < part.words; ++copy) {
      for_each_tile_word(rom.matrix(index, copy), design.grid_of(source.stage), source.row, source.column, take);
    }
  }
  return contents;
}

std::string checksum_line(const fs::path& file) {
  return fmt::format("{} {}\n", hash_file(file), file.filename().string());
}

std::string objection(const fs::path& path) {
  constexpr std::string_view kNotOurs = " is not from a ROM export, or was changed since";
  if (!fs::is_regular_file(path / kChecksums) || !fs::is_regular_file(path / "rom.gds"))
    return "it is not a ROM export";
  const std::string checksums = read_text(path / kChecksums);
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    const std::string name = entry.path().filename();
    if (name == kChecksums) continue;
    if (entry.is_symlink() || !entry.is_regular_file() || checksums.find(checksum_line(entry)) == std::string::npos)
      return name + std::string(kNotOurs);
  }
  return "";
}

void refuse_unless_etched(const Image& image) {
  if (image.provenance.weights == "none") {
    throw InputError("a ROM macro holds weights, but this design was compiled from a shape alone",
                     "a chip compiled from a checkpoint or with --weights random");
  }
  if (const int group = image.design.arch.die.group; group > 1) {
    throw InputError(fmt::format("die.group is {}, but --format rom supports only 1", group),
                     "a chip compiled with --set die.group=1");
  }
}

// Also fills in what the summary says of the drawing.
void write_macro(const Contents& contents, Summary& summary, const fs::path& folder) {
  const Drawing macro = draw_macro(contents);
  const Rect bounds = macro.bounds();
  constexpr double kF2 = kFeature * kFeature;
  summary.address_bits = contents.address_bits();
  summary.transistors = std::ssize(macro.transistors);
  summary.width_um = bounds.right / double{kNmPerUm};
  summary.height_um = bounds.top / double{kNmPerUm};
  summary.cell_f2 = kColumnPitch * kRowPitch / kF2;
  summary.macro_f2_per_bit = bounds.right / kF2 * bounds.top / (summary.words * summary.bits);

  write_gds(contents.name, macro, folder / "rom.gds");
  std::string checksums = checksum_line(folder / "rom.gds");
  for (const auto& [name, text] : {std::pair("rom.lef", lef_of(contents.name, macro)),
                                   {"rom.spice", spice_of(contents.name, macro)},
                                   {"rom.v", verilog_of(contents)},
                                   {"rom.hex", hex_of(contents)},
                                   {"rom.json", to_json(summary).dump(2) + "\n"}}) {
    write_file(folder / name, text);
    checksums += checksum_line(folder / name);
  }
  write_file(folder / kChecksums, checksums);
}

}  // namespace

Json to_json(const Summary& summary) {
  return {{"name", summary.name},
          {"pdk", "sky130"},
          {"first_word", summary.first_word},
          {"words", summary.words},
          {"first_bit", summary.first_bit},
          {"bits", summary.bits},
          {"address_bits", summary.address_bits},
          {"rom_words", summary.rom_words},
          {"rom_bits", summary.rom_bits},
          {"transistors", summary.transistors},
          {"width_um", summary.width_um},
          {"height_um", summary.height_um},
          {"cell_f2", summary.cell_f2},
          {"macro_f2_per_bit", summary.macro_f2_per_bit}};
}

Summary export_rom(const Image& image, const Selection& selection, const fs::path& path) {
  refuse_unless_etched(image);
  const Source source = find_source(image.design, selection);
  Summary summary{
      .name = fmt::format("{}_{}_w{}_b{}", selection.tile, selection.rom, selection.first_word, selection.first_bit),
      .first_word = selection.first_word,
      .words = count_from("word", selection.first_word, selection.words, kMaxWords, source.words),
      .first_bit = selection.first_bit,
      .bits = count_from("bit", selection.first_bit, selection.bits, kMaxBits, source.bits),
      .rom_words = source.words,
      .rom_bits = source.bits};
  DraftOutput draft(path, {.objection = objection, .is_folder = true});
  write_macro(read_contents(image, source, summary), summary, draft.path());
  draft.publish();
  return summary;
}

void compile_hex_file(const fs::path& file, int bits, const fs::path& folder) {
  Contents contents{file.stem(), {}};
  std::istringstream lines(read_text(file));
  for (std::string line; lines >> line;) {
    std::vector<bool>& word = contents.words.emplace_back();
    for (int bit = 0; bit < bits; ++bit)
      word.push_back((std::stoi(line.substr(line.size() - 1 - bit / 4, 1), nullptr, 16) >> bit % 4 & 1) != 0);
  }
  Summary summary{.name = contents.name, .words = contents.depth(), .bits = bits};
  summary.rom_words = summary.words;
  summary.rom_bits = bits;
  fs::create_directories(folder);
  write_macro(contents, summary, folder);
}

}  // namespace hardwire::rom
