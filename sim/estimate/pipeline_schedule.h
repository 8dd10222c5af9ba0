// The stages as a blocking pipeline with no buffers: a wave holds its stage until the next stage is idle.
#pragma once

#include <vector>

#include "sim/estimate/wave_timer.h"

namespace hardwire {

// Each stage's time for a wave, and the least time between waves that any group's links allow.
struct StageTimes {
  StageTimes(const Design& design, WaveTimer& timer, WaveShape wave);

  double on(Cause cause) const;

  int tokens;
  std::vector<WaveTime> stages;
  double link_cycles = 0;
};

class PipelineSchedule {
 public:
  explicit PipelineSchedule(const Design& design) : idle_at_(design.stages.size() + 1) {}

  double first_stage_idle_at() const { return idle_at_[0]; }
  double links_free_at() const { return links_free_at_; }

  // Returns the cycle at which the wave is back at the dispatcher. `start` must not precede either time above.
  double add_wave(const StageTimes& times, double start);

 private:
  std::vector<double> idle_at_;  // When each stage is idle, as the stage before sees it.
  double links_free_at_ = 0;
};

}  // namespace hardwire
