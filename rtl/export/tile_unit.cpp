// The parameters and ROM files of rtl/units/tiles. docs/rtl-units.md gives the files' layout.
#include <algorithm>
#include <string>
#include <vector>

#include "models/image/tile_roms.h"
#include "models/isa/slicing.h"
#include "models/support/error.h"
#include "models/support/parallel.h"
#include "rtl/export/command.h"
#include "rtl/export/hex_file.h"
#include "rtl/export/units.h"

namespace hardwire {
namespace {

// A stage's matrices, and the sizes that follow from them.
struct TileLoad {
  struct Entry {
    int index = 0;  // Into the program's matrices.
    MatrixFormat format;
    int64_t level_word = 0, factor_word = 0, bias_word = 0;
  };

  std::string name;
  TileGrid grid;
  int sums = 0, lanes = 0;  // Of a pass, and of a word of factors or biases.
  std::vector<Entry> matrices;
  int code_bits = 0, max_blocks = 0, max_groups = 0;
  int64_t level_words = 0, factor_words = 0, bias_words = 0;
  TileWords tile_words{};  // Of tile (0, 0), which is the fullest.

  TileLoad(const Design& design, int stage)
      : name("stage" + std::to_string(stage)),
        grid{design.stages[stage].tile_rows, design.stages[stage].tile_columns, design.arch.tile.outputs},
        sums(grid.columns * grid.outputs),
        lanes(std::min(sums, design.arch.vector.width)),
        max_blocks(grid.rows),
        max_groups(grid.columns) {
    for (const int index : design.constants_of(stage, ConstantKind::kMatrix))
      add(index, design.program.matrices[index]);
    for (const Entry& entry : matrices) {
      const std::vector<int>& planes = entry.format.planes;
      if (std::any_of(planes.begin(), planes.end() - 1, [&](int bits) { return bits != code_bits; })) {
        throw InputError(design.program.matrices[entry.index].name +
                         ": the RTL needs every plane but the last to have " + std::to_string(code_bits) + " bits");
      }
    }
  }

  void add(int index, const Matrix& matrix) {
    const MatrixFormat format{matrix.rows, matrix.columns, matrix.planes, !matrix.from.bias.empty()};
    matrices.push_back({index, format, level_words, factor_words, format.has_bias ? bias_words : 0});
    code_bits = std::max(code_bits, std::ranges::max(format.planes));
    max_blocks = std::max(max_blocks, block_count(format.columns));
    max_groups = std::max(max_groups, group_count(format, grid));
    const int64_t row_words = format.rows / sums * ceil_div(sums, lanes) + ceil_div(format.rows % sums, lanes);
    level_words += std::ssize(format.planes);
    factor_words += row_words;
    if (format.has_bias) bias_words += row_words;
    add_tile_words(tile_words, format, grid, 0, 0);
  }
};

void write_directory(const TileLoad& load, const std::filesystem::path& folder) {
  HexFile file(folder, load.name + "_tiles_directory");
  for (const TileLoad::Entry& entry : load.matrices) {
    file.add(group_count(entry.format, load.grid), ceil_log2(load.max_groups + 1))
        .add(entry.level_word, index_bits(load.level_words))
        .add(entry.factor_word, index_bits(load.factor_words))
        .add(entry.bias_word, index_bits(load.bias_words))
        .add(entry.format.has_bias ? 1 : 0, 1)
        .end_word();
  }
  file.finish();
}

// A narrow plane's levels repeat, so that the bits which its codes lack select nothing.
void write_levels(const TileLoad& load, const Rom& rom, const std::filesystem::path& folder) {
  HexFile file(folder, load.name + "_tiles_levels");
  for (const TileLoad::Entry& entry : load.matrices) {
    const PackedMatrix& matrix = rom.matrix(entry.index);
    for (size_t plane = 0; plane < matrix.planes.size(); ++plane) {
      for (int code = 0; code < 1 << load.code_bits; ++code) {
        file.add(static_cast<uint8_t>(matrix.levels[plane][code % (1 << matrix.planes[plane])]), kLevelBits);
      }
      file.end_word();
    }
  }
  file.finish();
}

// A word for each chunk of each pass that has rows. `field` gives a row's bits.
template <typename Field>
void write_rows(HexFile& file, const TileLoad& load, int rows, int bits, const Field& field) {
  for (int pass = 0; pass < rows; pass += load.sums) {
    const int end = std::min(rows, pass + load.sums);
    for (int chunk = pass; chunk < end; chunk += load.lanes) {
      for (int row = chunk; row < chunk + load.lanes; ++row) file.add(row < end ? field(row) : 0, bits);
      file.end_word();
    }
  }
}

void write_factors(const TileLoad& load, const Rom& rom, const std::filesystem::path& folder) {
  HexFile file(folder, load.name + "_tiles_factors");
  for (const TileLoad::Entry& entry : load.matrices) {
    const std::span<const Factor> factors = rom.matrix(entry.index).factors;
    write_rows(file, load, entry.format.rows, kFactorBits, [&](int row) {
      return factors[row].shift << kMultiplierBits | static_cast<uint16_t>(factors[row].multiplier);
    });
  }
  file.finish();
}

void write_biases(const TileLoad& load, const Rom& rom, const std::filesystem::path& folder) {
  HexFile file(folder, load.name + "_tiles_biases");
  for (const TileLoad::Entry& entry : load.matrices) {
    const std::span<const Wide> biases = rom.matrix(entry.index).biases;
    write_rows(file, load, static_cast<int>(biases.size()), kBiasBits, [&](int row) { return biases[row]; });
  }
  file.finish();
}

void write_tile(const TileLoad& load, const Rom& rom, int stage, int row, int column,
                const std::filesystem::path& folder) {
  const std::string name = tile_name(stage, row, column);
  HexFile directory(folder, name + "_directory");
  std::vector<HexFile> files;
  files.reserve(kTileRoms);
  for (int i = 0; i <= load.code_bits; ++i) files.emplace_back(folder, name + "_" + tile_rom_name(i));

  TileWords starts{};
  for (const TileLoad::Entry& entry : load.matrices) {
    for (size_t i = 0; i < files.size(); ++i) directory.add(starts[i], index_bits(load.tile_words[i]));
    directory.end_word();
    add_tile_words(starts, entry.format, load.grid, row, column);
    for_each_tile_word(rom.matrix(entry.index), load.grid, row, column,
                       [&](int i, const Bits& word) { files[i].add(word).end_word(); });
  }
  directory.finish();
  for (HexFile& file : files) file.finish();
}

}  // namespace

RtlParameters tile_unit_parameters(const Design& design, int stage) {
  const Architecture& arch = design.arch;
  const TileLoad load(design, stage);
  const bool has_head = first_with(design, stage, Opcode::kHead) != nullptr;
  int wires = 0;
  for (const Instruction& instruction : design.instructions_of(stage)) {
    if (instruction.unit == Unit::kTiles) wires = instruction.timing.wires / 2;
  }
  return {{"Stage", stage},
          {"Width", arch.vector.width},
          {"Rows", load.grid.rows},
          {"Columns", load.grid.columns},
          {"Outputs", load.grid.outputs},
          {"Wires", wires},
          {"Sorters", has_head ? std::min(arch.sampler.width, arch.vector.width) : 0},
          {"Candidates", arch.sampler.candidates},
          {"Matrices", std::ssize(load.matrices)},
          {"CodeBits", load.code_bits},
          {"MaxBlocks", load.max_blocks},
          {"MaxGroups", load.max_groups},
          {"LevelWords", load.level_words},
          {"FactorWords", load.factor_words},
          {"BiasWords", load.bias_words},
          {"ScaleWords", load.tile_words[0]},
          {"Code0Words", load.tile_words[1]},
          {"Code1Words", load.tile_words[2]},
          {"Code2Words", load.tile_words[3]},
          {"Code3Words", load.tile_words[4]}};
}

void write_tile_unit_roms(const Design& design, const Rom& rom, int stage, const std::filesystem::path& folder) {
  const TileLoad load(design, stage);
  write_directory(load, folder);
  write_levels(load, rom, folder);
  write_factors(load, rom, folder);
  if (load.bias_words > 0) write_biases(load, rom, folder);
  ThreadPool().parallel_for(load.grid.tiles(), [&](int64_t tile) {
    write_tile(load, rom, stage, static_cast<int>(tile / load.grid.columns), static_cast<int>(tile % load.grid.columns),
               folder);
  });
}

}  // namespace hardwire
