// What lies where on the die. Coordinates start at its lower left corner.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "models/image/capacity.h"

namespace hardwire {

struct Rect {
  double x_mm = 0, y_mm = 0, width_mm = 0, height_mm = 0;

  double area_mm2() const { return width_mm * height_mm; }
  double centre_x_mm() const { return x_mm + width_mm / 2; }
  double centre_y_mm() const { return y_mm + height_mm / 2; }
};

// What a part is made of.
struct Contents {
  int64_t rom_bits = 0, sram_bits = 0, gates = 0;
  double rom_mm2 = 0, sram_mm2 = 0, logic_mm2 = 0;
  int64_t hbm_bits = 0;  // Beside the die.

  double area_mm2() const { return rom_mm2 + sram_mm2 + logic_mm2; }
  // One for a ROM bit, six for an SRAM bit, four for a NAND2 gate. Macro periphery and the PHY are not counted.
  int64_t transistors() const { return rom_bits + 6 * sram_bits + 4 * gates; }
  Contents& operator+=(const Contents& more);
};

struct Part {
  enum class Kind { kTile, kKvBank, kVector, kSampler, kEmbedding, kHost, kLinks, kKvMemory, kAdapters };
  static constexpr const char* kKindNames[] = {"tile", "kv_bank", "vector",    "sampler", "embedding",
                                               "host", "links",   "kv_memory", "adapters"};

  Kind kind = Kind::kTile;
  int stage = 0;  // Counted over the whole design.
  int row = 0,
      column = 0;  // A tile's place in its stage's grid. `column` also numbers a bank, and counts ports or devices.
  Contents contents;
  Rect rect;
  Capacity capacity;  // A design leaves it out if its dies hold just what its own program needs.

  // The interfaces to the host, to other dies and to memory. They wake the rest, so only their PHYs ever sleep.
  bool has_phy() const { return kind == Kind::kHost || kind == Kind::kLinks || kind == Kind::kKvMemory; }
  // Dies that share a base all have a host interface, and only the first die's is connected.
  bool serves_host() const { return kind == Kind::kHost && stage == 0; }
};

// The floorplan of one die, or of each die of a group.
struct Layout {
  double width_mm = 0, height_mm = 0;
  std::vector<Part> parts;  // Wiring channels fill the gaps between them.
  int dies = 1;             // How many dies are built to this floorplan.
  int rom_patterns = 1;     // How many of those dies differ in their ROM; 0 if they hold no weights.

  double area_mm2() const { return width_mm * height_mm; }
  Contents contents() const;
  int memory_devices() const;  // That hold one die's KV.
  int first_stage() const;
};

}  // namespace hardwire
