// What one die of a group holds, as a design and a ROM of its own, which the units' exporters take like any other.
//
// Every die gets the shapes of the largest share, with zeros beyond its own, so all take the same cycles.
#pragma once

#include <optional>
#include <vector>

#include "models/image/design.h"
#include "models/numerics/rom.h"
#include "models/support/temp_folder.h"

namespace hardwire {

class DieShare {
 public:
  // A die in no group holds the whole. The arguments must outlive the share. Throws an InputError for a way of
  // dividing an instruction that the RTL lacks.
  DieShare(const Design& design, int rank, const Rom* rom = nullptr);

  const Design& design() const { return design_ ? *design_ : whole_design_; }
  const Rom& rom() const { return rom_ ? *rom_ : *whole_rom_; }

 private:
  struct Corner {
    int row = 0, column = 0;
  };

  void divide(Instruction& step, int rank);
  void divide_attention(const Instruction& step, int rank);
  void write_rom(const std::filesystem::path& path) const;

  const Design& whole_design_;
  const Rom* whole_rom_;
  std::optional<Design> design_;
  std::vector<Corner> corners_;      // Where each matrix starts in the whole one.
  std::vector<int> first_channels_;  // The same for each gain.
  std::optional<TempFolder> folder_;
  std::optional<Rom> rom_;
};

}  // namespace hardwire
