#include "sim/estimate/pipeline_schedule.h"

#include <algorithm>

#include "models/timing/dispatch.h"

namespace hardwire {

double PipelineSchedule::add_wave(const WaveTime& wave, double start) {
  links_free_at_ = start + wave.link_cycles;
  double now = start + static_cast<double>(dispatch_cycles(wave.tokens));
  for (size_t stage = 0; stage < wave.stages.size(); ++stage) {
    now = std::max(now + wave.stages[stage].cycles, idle_at_[stage + 1]) + wave.stages[stage].send_cycles;
    idle_at_[stage] = now + wave.stages[stage].notice_cycles + (stage > 0 ? wave.stages[stage - 1].notice_cycles : 0);
  }
  return now + wave.return_cycles;
}

}  // namespace hardwire
