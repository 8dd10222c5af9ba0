#include "sim/estimate/flow.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "models/timing/dispatch.h"

namespace hardwire {

Round::Round(const Design& design, WaveTimer& timer, WaveShape wave) : tokens(wave.tokens) {
  stages.reserve(design.stages.size());
  double on_group = 0;
  for (int die = 0; const Stage& stage : design.stages) {
    if (std::exchange(die, stage.die) != stage.die) on_group = 0;
    on_group += stages.emplace_back(timer.time(stage, wave)).link_cycles;
    link_cycles = std::max(link_cycles, on_group);
  }
}

double Round::on(Cause cause) const {
  return std::accumulate(stages.begin(), stages.end(), 0.0,
                         [&](double sum, const WaveTime& time) { return sum + time.causes[cause]; });
}

double Flow::pass(const Round& round, double start) {
  links_free_at_ = start + round.link_cycles;
  double time = start + static_cast<double>(dispatch_cycles(round.tokens));
  for (size_t stage = 0; stage < round.stages.size(); ++stage) {
    time = std::max(time + round.stages[stage].cycles, idle_at_[stage + 1]) + round.stages[stage].send_cycles;
    idle_at_[stage] = time;
  }
  return time + round.stages.back().home_cycles;
}

}  // namespace hardwire
