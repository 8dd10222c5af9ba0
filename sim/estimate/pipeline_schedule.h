// The stages as a blocking pipeline with no buffers: a wave holds its stage until the next stage is idle.
#pragma once

#include <vector>

#include "sim/estimate/wave_timer.h"

namespace hardwire {

class PipelineSchedule {
 public:
  explicit PipelineSchedule(const Design& design) : idle_at_(design.stages.size() + 1) {}

  double first_stage_idle_at() const { return idle_at_[0]; }
  double links_free_at() const { return links_free_at_; }

  // Returns the cycle at which the wave is back at the dispatcher. `start` must not precede either time above.
  double add_wave(const WaveTime& wave, double start);

 private:
  std::vector<double> idle_at_;  // When each stage is idle, as the stage before sees it.
  double links_free_at_ = 0;
};

}  // namespace hardwire
