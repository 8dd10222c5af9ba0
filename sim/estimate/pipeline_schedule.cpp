#include "sim/estimate/pipeline_schedule.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "models/timing/dispatch.h"

namespace hardwire {

StageTimes::StageTimes(const Design& design, WaveTimer& timer, WaveShape wave) : tokens(wave.tokens) {
  stages.reserve(design.stages.size());
  double on_group = 0, to_kv_die = 0;
  for (int die = 0; const Stage& stage : design.stages) {
    if (std::exchange(die, stage.die) != stage.die) on_group = to_kv_die = 0;
    on_group += stages.emplace_back(timer.time(stage, wave)).link_cycles;
    to_kv_die += stages.back().kv_link_cycles;
    link_cycles = std::max({link_cycles, on_group, to_kv_die});
  }
}

double StageTimes::on(Cause cause) const {
  return std::accumulate(stages.begin(), stages.end(), 0.0,
                         [&](double sum, const WaveTime& time) { return sum + time.causes[cause]; });
}

double PipelineSchedule::add_wave(const StageTimes& times, double start) {
  links_free_at_ = start + times.link_cycles;
  double time = start + static_cast<double>(dispatch_cycles(times.tokens));
  for (size_t stage = 0; stage < times.stages.size(); ++stage) {
    time = std::max(time + times.stages[stage].cycles, idle_at_[stage + 1]) + times.stages[stage].send_cycles;
    idle_at_[stage] =
        time + times.stages[stage].notice_cycles + (stage > 0 ? times.stages[stage - 1].notice_cycles : 0);
  }
  return time + times.stages.back().return_cycles;
}

}  // namespace hardwire
