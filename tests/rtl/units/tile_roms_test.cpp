// Reads the tile unit's ROM files as docs/rtl-units.md lays them out, sharing no code with their writer.
#include <gmock/gmock.h>

#include <deque>
#include <utility>

#include "tests/rtl/seed.h"
#include "tests/rtl/units/rom_file.h"
#include "tests/rtl/units/tile_chip.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

int bits_to_index(int64_t count) {
  int bits = 1;
  while (int64_t{1} << bits < count) ++bits;
  return bits;
}

// Every word must be read, so a file can hold no padding.
struct Words : RomFile {
  Words(const std::filesystem::path& folder, const std::string& rom)
      : RomFile(folder / ("stage0_" + rom + ".hex")), name(rom) {}
  Words(const Words&) = delete;
  Words& operator=(const Words&) = delete;
  ~Words() { EXPECT_EQ(unread_words(), 0) << name; }

  std::string name;
};

struct Decoder {
  std::filesystem::path folder;
  RtlParameters parameters;
  std::vector<QuantizedMatrix> matrices;

  int get(const std::string& name) const { return static_cast<int>(parameters.at(name)); }

  void read_unit() {
    Words directory(folder, "tiles_directory");
    Words levels(folder, "tiles_levels");
    Words factors(folder, "tiles_factors");
    Words biases(folder, "tiles_biases");
    EXPECT_EQ(levels.words(), get("LevelWords"));
    EXPECT_EQ(factors.words(), get("FactorWords"));
    EXPECT_EQ(biases.words(), get("BiasWords"));
    const int sums = get("Columns") * get("Outputs");
    const int lanes = std::min(sums, get("Width"));
    for (int index = 0; index < std::ssize(matrices); ++index) {
      QuantizedMatrix& matrix = matrices[index];
      const std::vector<int64_t> entry =
          directory.seek(index).take_each({bits_to_index(get("MaxGroups") + 1), bits_to_index(levels.words()),
                                           bits_to_index(factors.words()), bits_to_index(biases.words()), 1});
      EXPECT_EQ(entry[0], (matrix.rows - 1) / get("Outputs") + 1);
      for (int plane = 0; plane < std::ssize(matrix.planes); ++plane) {
        for (int code = 0; code < 1 << matrix.planes[plane]; ++code) {
          matrix.levels[plane][code] = static_cast<int8_t>(levels.seek(entry[1] + plane, 8 * code).take_signed(8));
        }
      }
      matrix.biases.clear();
      for (int row = 0; row < matrix.rows; ++row) {
        const int word = row / sums * ((sums - 1) / lanes + 1) + row % sums / lanes;
        const int lane = row % sums % lanes;
        matrix.factors[row] = factors.seek(entry[2] + word, 22 * lane).take_factor();
        if (entry[4] == 1) matrix.biases.push_back(biases.seek(entry[3] + word, 36 * lane).take_signed(36));
      }
    }
  }

  void read_tile(int row, int column) {
    const std::string name = "tile" + std::to_string(row) + "_" + std::to_string(column) + "_";
    Words directory(folder, name + "directory");
    std::deque<Words> roms;
    roms.emplace_back(folder, name + "scales");
    std::vector<int> address_bits = {bits_to_index(get("ScaleWords"))};
    for (int bit = 0; bit < get("CodeBits"); ++bit) {
      const int depth = get("Code" + std::to_string(bit) + "Words");
      EXPECT_LE(roms.emplace_back(folder, name + "code" + std::to_string(bit)).words(), depth);
      address_bits.push_back(bits_to_index(depth));
    }
    const int outputs = get("Outputs");
    for (int index = 0; index < std::ssize(matrices); ++index) {
      QuantizedMatrix& matrix = matrices[index];
      std::vector<int64_t> next = directory.seek(index).take_each(address_bits);
      for (int first = column * outputs; first < matrix.rows; first += get("Columns") * outputs) {
        for (int block = row; 32 * block < matrix.columns; block += get("Rows")) {
          read_pair(roms, next, matrix, first, block);
        }
      }
    }
  }

  void read_pair(std::deque<Words>& roms, std::vector<int64_t>& next, QuantizedMatrix& matrix, int first,
                 int block) const {
    const int rows = std::min(get("Outputs"), matrix.rows - first);
    for (int i = 0; i < rows; ++i) {
      matrix.scales[(first + i) * matrix.groups() + block] =
          static_cast<int8_t>(roms[0].seek(next[0], 6 * i).take_signed(6));
    }
    ++next[0];
    int code_bit = 0;
    for (const int bits : matrix.planes) {
      for (int rom = 1; rom <= bits; ++next[rom++], ++code_bit) {
        for (int lane = 0; lane < 32 * rows; ++lane) {
          if (const int column = 32 * block + lane % 32; column < matrix.columns) {
            matrix.codes[(first + lane / 32) * matrix.columns + column] |= roms[rom].seek(next[rom], lane).take(1)
                                                                           << code_bit;
          }
        }
      }
    }
  }
};

using RtlTileRoms = RtlTest;

TEST_F(RtlTileRoms, DecodeBackToTheImagesWeights) {
  for (const TileGeometry& geometry : awkward_tile_geometries()) {
    SCOPED_TRACE(geometry.name);
    const TempFolder files;
    const TileChip chip(geometry, random, files.path());
    Decoder decoder{files.path(), tile_unit_parameters(chip.design, 0)};
    std::vector<QuantizedMatrix> copies;
    for (int index = 0; index < std::ssize(chip.matrices); ++index) {
      Matrix shape = chip.design.program.matrices[index];
      for (int copy = 0, count = std::exchange(shape.copies, 1); copy < count; ++copy) {
        decoder.matrices.emplace_back(shape);
        copies.push_back(chip.rom.matrix(index, copy).unpack());
      }
    }
    decoder.read_unit();
    for (int row = 0; row < geometry.rows; ++row) {
      for (int column = 0; column < geometry.columns; ++column) decoder.read_tile(row, column);
    }
    for (int index = 0; index < std::ssize(copies); ++index) {
      QuantizedMatrix& expected = copies[index];
      for (size_t plane = 0; plane < expected.planes.size(); ++plane) {
        std::fill(expected.levels[plane].begin() + (1 << expected.planes[plane]), expected.levels[plane].end(), 0);
      }
      EXPECT_TRUE(decoder.matrices[index] == expected) << "matrix " << index;
    }
  }
}

TEST_F(RtlTileRoms, RefusePlanesThatTheWeightsWidthDoesNotImply) {
  const Design design = tile_design({.matrices = {{4, 32, {2, 3}}}});
  EXPECT_THAT(refusal([&] { tile_unit_parameters(design, 0); }),
              ::testing::HasSubstr("plane 0 of matrix matrix0 has 2 bits, but the RTL supports only 3"));
}

}  // namespace
}  // namespace hardwire::testing
