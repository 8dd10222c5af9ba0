#include "rtl/export/self_test.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "models/image/tile_roms.h"
#include "rtl/export/die_share.h"
#include "rtl/export/links.h"

namespace hardwire {
namespace {

constexpr int kHandOverCycles = 4;  // From the host's registers to the first word, and from the last slice back.

// A stage's ROMs in the order of the chain. A ROM that the stage lacks has no slices.
std::vector<RomSignature> stage_chain(const Design& design, const Rom& rom, int stage) {
  RomSignatures signatures;
  write_tile_unit_roms(design, rom, stage, RomSink(signatures));
  write_vector_unit_roms(design, rom, stage, RomSink(signatures));
  write_collective_rom(design, rom, stage, RomSink(signatures));

  std::vector<RomSignature> chain;
  const auto add = [&](const std::string& name) { chain.push_back(signatures.of(name)); };
  for (const char* name : {"tiles_directory", "tiles_levels"}) add(fmt::format("stage{}_{}", stage, name));
  for (int row = 0; row < design.stages[stage].tile_rows; ++row) {
    for (int column = 0; column < design.stages[stage].tile_columns; ++column) {
      add(tile_name(stage, row, column) + "_directory");
      for (int i = 0; i < kTileRoms; ++i) {
        add(tile_name(stage, row, column) + "_" + tile_rom_name(i));
        // Every tile's ROM is as deep as the first tile's, with zeros after its own words.
        const int64_t slices = signatures.of(tile_name(stage, 0, 0) + "_" + tile_rom_name(i)).slices;
        while (chain.back().slices < slices) chain.back().add(0);
      }
    }
  }
  for (const char* name : {"tiles_factors", "tiles_biases"}) add(fmt::format("stage{}_{}", stage, name));
  for (const char* name : {"embedding_weights", "embedding_factors", "embedding_levels"}) add(name);
  for (const char* name : {"gain_directory", "gains"}) add(fmt::format("stage{}_{}", stage, name));
  add("sum_factors");
  return chain;
}

}  // namespace

SelfTest expected_self_test(const Design& design, const Rom& rom) {
  SelfTest test;
  int64_t most_slices = 0;
  for (int rank = 0; rank < design.arch.die.group; ++rank) {
    const DieShare share(design, rank, &rom);
    uint32_t signature = 0;
    for (int stage = 0; stage < std::ssize(design.stages); ++stage) {
      for (RomSignature& own : stage_chain(share.design(), share.rom(), stage)) {
        if (own.slices == 0) continue;
        most_slices = std::max(most_slices, own.slices);
        own.add(signature);
        signature = own.value;
        ++test.roms;
      }
    }
    test.signature = std::rotl(test.signature, 1) ^ signature;  // Each die of a group has a chain of its own.
  }
  test.cycles = most_slices + test.roms + kHandOverCycles;
  if (design.arch.die.count > 1) test.cycles += 2 * wire_timing(design).sideband_cycles;
  return test;
}

}  // namespace hardwire
