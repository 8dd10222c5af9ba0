// The parameters and ROM files of rtl/units/tiles. docs/rtl-units.md gives the files' layout.
#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "models/image/tile_roms.h"
#include "models/isa/slicing.h"
#include "models/support/parallel.h"
#include "rtl/export/command.h"
#include "rtl/export/hex_file.h"
#include "rtl/export/limits.h"
#include "rtl/export/units.h"

namespace hardwire {
namespace {

// A stage's matrices, and the sizes that follow from them.
struct TileContents {
  // One copy of a matrix.
  struct Entry {
    int index = 0, copy = 0;  // The index is into the program's matrices.
    MatrixFormat format;
    bool own_input = false;  // Each copy that a token runs reads its own part of the input.
    int64_t level_word = 0, factor_word = 0, bias_word = 0;
  };

  std::string name;
  TileGrid grid;
  int sums = 0, lanes = 0;  // The sums of one pass, and the rows in one word of factors or biases.
  std::vector<Entry> matrices;
  int code_bits = 0, max_blocks = 0, max_groups = 0;
  int64_t level_words = 0, factor_words = 0, bias_words = 0;
  TileWords tile_words{};  // The ROM depths of tile (0, 0), which is the fullest.

  TileContents(const Design& design, int stage)
      : name("stage" + std::to_string(stage)),
        grid{design.stages[stage].tile_rows, design.stages[stage].tile_columns, design.arch.tile.outputs},
        sums(grid.columns * grid.outputs),
        lanes(std::min(sums, design.arch.vector.width)),
        max_blocks(grid.rows),
        max_groups(grid.columns) {
    const Program& program = design.program;
    std::set<int> with_own_inputs;
    for (const Instruction& step : design.instructions_of(stage)) {
      if (step.opcode == Opcode::kLinear &&
          program.buffers[step.inputs[0]].width > program.matrices[step.constant].columns)
        with_own_inputs.insert(step.constant);
    }
    for (const int index : design.constants_of(stage, ConstantKind::kMatrix)) {
      const Matrix& matrix = program.matrices[index];
      for (int copy = 0; copy < matrix.copies; ++copy) add(index, copy, matrix, with_own_inputs.contains(index));
      level_words += std::ssize(matrix.planes);
    }
  }

  void add(int index, int copy, const Matrix& matrix, bool own_input) {
    MatrixFormat format = matrix.format();
    format.copies = format.active = 1;
    matrices.push_back({index, copy, format, own_input, level_words, factor_words, format.has_bias ? bias_words : 0});
    code_bits = std::max(code_bits, std::ranges::max(format.planes));
    max_blocks = std::max(max_blocks, block_count(format.columns));
    max_groups = std::max(max_groups, group_count(format, grid));
    const int64_t row_words = format.rows / sums * ceil_div(sums, lanes) + ceil_div(format.rows % sums, lanes);
    factor_words += row_words;
    if (format.has_bias) bias_words += row_words;
    add_tile_words(tile_words, format, grid, 0, 0);
  }
};

void write_directory(const TileContents& contents, const RomSink& sink) {
  HexFile file(sink, contents.name + "_tiles_directory");
  for (const TileContents::Entry& entry : contents.matrices) {
    file.add(group_count(entry.format, contents.grid), ceil_log2(contents.max_groups + 1))
        .add(entry.level_word, index_bits(contents.level_words))
        .add(entry.factor_word, index_bits(contents.factor_words))
        .add(entry.bias_word, index_bits(contents.bias_words))
        .add(entry.format.has_bias ? 1 : 0, 1)
        .add(entry.own_input ? 1 : 0, 1)
        .end_word();
  }
  file.finish();
}

// A narrow plane's levels repeat, so that the bits which its codes lack select nothing. Copies share their levels.
void write_levels(const TileContents& contents, const Rom& rom, const RomSink& sink) {
  HexFile file(sink, contents.name + "_tiles_levels");
  for (const TileContents::Entry& entry : contents.matrices) {
    if (entry.copy > 0) continue;
    const PackedMatrix& matrix = rom.matrix(entry.index);
    for (size_t plane = 0; plane < matrix.planes.size(); ++plane) {
      for (int code = 0; code < 1 << contents.code_bits; ++code) {
        file.add(static_cast<uint8_t>(matrix.levels[plane][code % (1 << matrix.planes[plane])]), kLevelBits);
      }
      file.end_word();
    }
  }
  file.finish();
}

// A word for each chunk of each pass that has rows. `field` gives a row's bits.
template <typename Field>
void write_rows(HexFile& file, const TileContents& contents, int rows, int bits, const Field& field) {
  for (int pass = 0; pass < rows; pass += contents.sums) {
    const int end = std::min(rows, pass + contents.sums);
    for (int chunk = pass; chunk < end; chunk += contents.lanes) {
      for (int row = chunk; row < chunk + contents.lanes; ++row) file.add(row < end ? field(row) : 0, bits);
      file.end_word();
    }
  }
}

void write_factors(const TileContents& contents, const Rom& rom, const RomSink& sink) {
  HexFile file(sink, contents.name + "_tiles_factors");
  for (const TileContents::Entry& entry : contents.matrices) {
    const std::span<const Factor> factors = rom.matrix(entry.index, entry.copy).factors;
    write_rows(file, contents, entry.format.rows, kFactorBits, [&](int row) {
      return factors[row].shift << kMultiplierBits | static_cast<uint16_t>(factors[row].multiplier);
    });
  }
  file.finish();
}

void write_biases(const TileContents& contents, const Rom& rom, const RomSink& sink) {
  HexFile file(sink, contents.name + "_tiles_biases");
  for (const TileContents::Entry& entry : contents.matrices) {
    const std::span<const Wide> biases = rom.matrix(entry.index, entry.copy).biases;
    write_rows(file, contents, static_cast<int>(biases.size()), kBiasBits, [&](int row) { return biases[row]; });
  }
  file.finish();
}

void write_tile(const TileContents& contents, const Rom& rom, int stage, int row, int column, const RomSink& sink) {
  const std::string name = tile_name(stage, row, column);
  HexFile directory(sink, name + "_directory");
  std::vector<HexFile> files;
  files.reserve(kTileRoms);
  for (int i = 0; i <= contents.code_bits; ++i) files.emplace_back(sink, name + "_" + tile_rom_name(i));

  TileWords starts{};
  for (const TileContents::Entry& entry : contents.matrices) {
    for (size_t i = 0; i < files.size(); ++i) directory.add(starts[i], index_bits(contents.tile_words[i]));
    directory.end_word();
    add_tile_words(starts, entry.format, contents.grid, row, column);
    for_each_tile_word(rom.matrix(entry.index, entry.copy), contents.grid, row, column,
                       [&](int i, const Bits& word) { files[i].add(word).end_word(); });
  }
  directory.finish();
  for (HexFile& file : files) file.finish();
}

}  // namespace

RtlParameters tile_unit_parameters(const Design& design, int stage) {
  check_tile_unit(design, stage);
  const Architecture& arch = design.arch;
  const TileContents contents(design, stage);
  const bool has_head = first_with(design, stage, Opcode::kHead) != nullptr;
  int wires = 0;
  for (const Instruction& instruction : design.instructions_of(stage)) {
    if (instruction.unit == Unit::kTiles) wires = instruction.timing.wires / 2;
  }
  RtlParameters parameters = {{"Stage", stage},
                              {"Width", arch.vector.width},
                              {"Rows", contents.grid.rows},
                              {"Columns", contents.grid.columns},
                              {"Outputs", contents.grid.outputs},
                              {"Wires", wires},
                              {"Sorters", has_head ? std::min(arch.sampler.width, arch.vector.width) : 0},
                              {"Candidates", arch.sampler.candidates},
                              {"Matrices", std::ssize(contents.matrices)},
                              {"CodeBits", contents.code_bits},
                              {"Trellis", arch.weights.trellis},
                              {"MaxBlocks", contents.max_blocks},
                              {"MaxGroups", contents.max_groups},
                              {"LevelWords", contents.level_words},
                              {"FactorWords", contents.factor_words},
                              {"BiasWords", contents.bias_words},
                              {"ScaleWords", contents.tile_words[0]},
                              {"Code0Words", contents.tile_words[1]},
                              {"Code1Words", contents.tile_words[2]},
                              {"Code2Words", contents.tile_words[3]},
                              {"Code3Words", contents.tile_words[4]}};
  parameters.merge(expert_parameters(design, stage));
  return parameters;
}

void write_tile_unit_roms(const Design& design, const Rom& rom, int stage, const RomSink& sink) {
  const TileContents contents(design, stage);
  write_directory(contents, sink);
  write_levels(contents, rom, sink);
  write_factors(contents, rom, sink);
  if (contents.bias_words > 0) write_biases(contents, rom, sink);
  ThreadPool().parallel_for(contents.grid.tiles(), [&](int64_t tile) {
    write_tile(contents, rom, stage, static_cast<int>(tile / contents.grid.columns),
               static_cast<int>(tile % contents.grid.columns), sink);
  });
}

}  // namespace hardwire
