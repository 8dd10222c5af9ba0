// Times each shape of wave at few loads, however many waves there are.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "sim/estimate/wave_timer.h"

namespace hardwire {

// Loads fall into cells, which are √2 wide for each kind of attention. Within a cell, a stage's time is taken to be
// linear in the load, about that of the first wave there.
class WaveTable {
 public:
  explicit WaveTable(const Design& design) : timer(design) {}

  // The result lasts until the next call. Its causes are those of the cell's first wave.
  const WaveTime& time(WaveShape wave, const KvLoad& load);

  WaveTimer timer;

 private:
  struct Cell {
    WaveTime time;
    std::vector<double> load;                 // The cycles of each kind, at which `time` now holds.
    std::vector<std::vector<double>> slopes;  // By kind and stage.
  };

  Cell make_cell(WaveShape wave, const KvLoad& load);

  std::map<std::vector<int>, Cell> cells_;
  std::vector<int> key_;
};

}  // namespace hardwire
