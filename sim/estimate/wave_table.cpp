#include "sim/estimate/wave_table.h"

#include <cmath>

namespace hardwire {

WaveTable::Cell WaveTable::make_cell(WaveShape wave, const KvLoad& load) {
  constexpr double kGrowth = 0.2;  // Half of a cell.
  Cell cell{timer.time(wave, load, 1.0 / wave.tokens)};
  for (size_t kind = 0; kind < load.by_kind.size(); ++kind) {
    KvLoad heavier = load;
    const double more = kGrowth * load.by_kind[kind].stream + 1;
    heavier.by_kind[kind].stream += more;
    const WaveTime time = timer.time(wave, heavier, 1.0 / wave.tokens);
    std::vector<double>& slopes = cell.slopes.emplace_back();
    for (size_t stage = 0; stage < time.stages.size(); ++stage)
      slopes.push_back((time.stages[stage].cycles - cell.time.stages[stage].cycles) / more);
    cell.load.push_back(load.by_kind[kind].stream);
  }
  return cell;
}

const WaveTime& WaveTable::time(WaveShape wave, const KvLoad& load) {
  key_.assign({wave.tokens, wave.sampling});
  for (const CostContext<double>& kind : load.by_kind) key_.push_back(std::ilogb(kind.stream * kind.stream + 1));
  auto found = cells_.find(key_);
  if (found == cells_.end()) found = cells_.emplace(key_, make_cell(wave, load)).first;
  Cell& cell = found->second;
  for (size_t kind = 0; kind < cell.load.size(); ++kind) {
    const double more = load.by_kind[kind].stream - std::exchange(cell.load[kind], load.by_kind[kind].stream);
    for (size_t stage = 0; stage < cell.time.stages.size(); ++stage)
      cell.time.stages[stage].cycles += more * cell.slopes[kind][stage];
  }
  return cell.time;
}

}  // namespace hardwire
