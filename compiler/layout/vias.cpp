#include "compiler/layout/vias.h"

#include <fmt/core.h>

#include <algorithm>
#include <bitset>
#include <cmath>

#include "models/image/tile_roms.h"
#include "models/physical/macro.h"
#include "models/support/error.h"
#include "models/support/progress.h"

namespace hardwire {
namespace {

constexpr int kArrayLayer = 30, kViaLayer = 31;

// Eight sites in a row are one cell, which makes the file a ninth of the size.
constexpr int kRunSites = 8, kPatterns = 1 << kRunSites;

// One of a tile's ROMs.
struct Array {
  int64_t words = 0, word_bits = 0;
  int64_t first_row = 0, rows = 0;
};

// The arrays lie one above another, with an empty row between.
struct Arrays {
  int64_t row_runs = 0;
  std::array<Array, kTileRoms> roms;
  bool fit = false;
};

// The matrices on a stage's tiles whose weights are vias.
std::vector<int> etched_matrices(const Design& design, int stage) {
  std::vector<int> matrices = design.constants_of(stage, ConstantKind::kMatrix);
  std::erase_if(matrices, [&](int index) { return design.program.matrices[index].memory != Memory::kRom; });
  return matrices;
}

Arrays arrange(const Design& design, const ViaTile& tile, int pitch) {
  const Part& part = tile.macro->part;
  const TileGrid grid = design.grid_of(part.stage);
  TileWords words{};
  for (const int index : etched_matrices(design, part.stage)) {
    add_tile_words(words, design.program.matrices[index].format(), grid, part.row, part.column);
  }
  Arrays arrays{.row_runs = std::max(tile.rom.width / pitch / kRunSites, 1)};
  int64_t row = 0;
  for (int rom = 0; rom < kTileRoms; ++rom) {
    words[rom] = std::max<int64_t>(words[rom], std::llround(part.capacity(tile_words(rom))));
    const int word_bits = tile_word_bits(rom, grid.outputs);
    const int64_t rows = ceil_div(words[rom] * word_bits, arrays.row_runs * kRunSites);
    arrays.roms[rom] = {words[rom], word_bits, row, rows};
    if (rows > 0) row += rows + 1;
  }
  arrays.fit = row == 0 || (arrays.row_runs * kRunSites * pitch <= tile.rom.width && row * pitch <= tile.rom.height);
  return arrays;
}

// The side of the technology's ROM cell, or less if whole rows need the room.
int site_pitch(const Design& design, const std::vector<ViaTile>& tiles) {
  const double cell_um2 = rom_cell_um2(design.arch.technology);
  for (int pitch = std::max(static_cast<int>(std::sqrt(cell_um2) * kNmPerUm), 2); pitch >= 2; --pitch) {
    if (std::ranges::all_of(tiles, [&](const ViaTile& tile) { return arrange(design, tile, pitch).fit; })) return pitch;
  }
  throw InputError("a tile's ROM is too small to draw its vias on a grid of a nanometre", "other --tiles");
}

// Draws the bits of tiles' ROMs as they come.
class ViaWriter {
 public:
  ViaWriter(GdsFile& file, int pitch) : file_(file), pitch_(pitch) {
    for (int pattern = 0; pattern < kPatterns; ++pattern) names_[pattern] = fmt::format("v_{:02x}", pattern);
  }

  void begin(const ViaTile& tile, const Arrays& arrays) {
    row_runs_ = arrays.row_runs;
    file_.begin_cell(tile.macro->name);
    for (int rom = 0; rom < kTileRoms; ++rom) {
      const Array& array = arrays.roms[rom];
      const Box box{tile.rom.x, tile.rom.y + nm(array.first_row), nm(row_runs_ * kRunSites), nm(array.rows)};
      cursors_[rom] = {.x = box.x, .y = box.y};
      if (array.words == 0) continue;
      file_.box(kArrayLayer, box);
      file_.label(
          kArrayLayer, box.x, box.y,
          fmt::format("{} words={} bits={} pitch={}", tile_rom_name(rom), array.words, array.word_bits, pitch_));
    }
  }

  void add(int rom, const Bits& word) {
    Cursor& cursor = cursors_[rom];
    int left = word.size();
    for (const uint32_t bits : word.words()) {
      cursor.bits |= uint64_t{bits} << cursor.count;
      cursor.count += std::min(left, 32);
      left -= 32;
      while (cursor.count >= kRunSites) place_run(cursor);
    }
  }

  void end() {
    for (Cursor& cursor : cursors_) place_run(cursor);
    file_.end_cell();
  }

  void write_patterns() {
    const int side = pitch_ / 2, margin = pitch_ / 4;
    for (int pattern = 0; pattern < kPatterns; ++pattern) {
      if (!used_[pattern]) continue;
      file_.begin_cell(names_[pattern]);
      for (int site = 0; site < kRunSites; ++site) {
        if ((pattern >> site & 1) != 0) file_.box(kViaLayer, {nm(site) + margin, margin, side, side});
      }
      file_.end_cell();
    }
  }

 private:
  struct Cursor {
    int32_t x = 0, y = 0;  // The array's lower left corner.
    int64_t runs = 0;      // Runs of sites drawn so far.
    uint64_t bits = 0;     // Bits not yet drawn. The lowest is next.
    int count = 0;
  };

  int32_t nm(int64_t sites) const { return static_cast<int32_t>(sites * pitch_); }

  void place_run(Cursor& cursor) {
    if (const size_t pattern = cursor.bits % kPatterns; pattern != 0) {
      used_.set(pattern);
      file_.place(names_[pattern], cursor.x + nm(cursor.runs % row_runs_ * kRunSites),
                  cursor.y + nm(cursor.runs / row_runs_));
    }
    ++cursor.runs;
    cursor.bits >>= kRunSites;
    cursor.count -= kRunSites;
  }

  GdsFile& file_;
  int pitch_;
  int64_t row_runs_ = 0;
  std::array<Cursor, kTileRoms> cursors_;
  std::array<std::string, kPatterns> names_;
  std::bitset<kPatterns> used_;
};

}  // namespace

void write_vias(GdsFile& file, const Design& design, const Rom& rom, const std::vector<ViaTile>& tiles) {
  const int pitch = site_pitch(design, tiles);
  int64_t matrices = 0;
  for (const ViaTile& tile : tiles) matrices += std::ssize(etched_matrices(design, tile.macro->part.stage));
  Progress progress("drawing vias", matrices);

  ViaWriter writer(file, pitch);
  for (const ViaTile& tile : tiles) {
    const Part& part = tile.macro->part;
    writer.begin(tile, arrange(design, tile, pitch));
    for (const int index : etched_matrices(design, part.stage)) {
      for (int copy = 0; copy < design.program.matrices[index].copies; ++copy) {
        for_each_tile_word(rom.matrix(index, copy), design.grid_of(part.stage), part.row, part.column,
                           [&](int which, const Bits& word) { writer.add(which, word); });
      }
      progress.advance();
    }
    writer.end();
  }
  writer.write_patterns();
}

}  // namespace hardwire
