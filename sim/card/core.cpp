#include "sim/card/core.h"

#include <utility>

#include "models/timing/traffic.h"
#include "sim/card/stage.h"
#include "sim/kernel/kernel.h"

namespace hardwire {

sc_core::sc_time clock_period(const Design& design) { return {1 / design.arch.clock_mhz, sc_core::SC_US}; }

Core::Core(const sc_core::sc_module_name& name, const Design& design, const CardHooks& hooks,
           const std::function<void(Wave)>& finished)
    : sc_module(name),
      is_gpu_(design.arch.is_gpu()),
      instruction_counts_(design.program),
      segments_(segments_of(design)),
      memo_(design.arch.fabric.wave_tokens),
      links_(design, hooks.executor, activity_),
      own_routing_(design, hooks.executor),
      expert_placement_(design),
      pipelines_(pipeline_count(design)) {
  const bool is_watched = hooks.executor != nullptr || hooks.timeline != nullptr || hooks.checker != nullptr;
  SegmentMemo* memo = is_watched || Kernel::is_plain() ? nullptr : &memo_;
  RoutingSource& routing = hooks.routing != nullptr ? *hooks.routing : own_routing_;
  const CoreContext context{design,  hooks.executor,    hooks.timeline,       hooks.checker,   memo, activity_, links_,
                            routing, expert_placement_, clock_period(design), KvStream(design)};
  for (int pipeline = 0; pipeline < pipelines(); ++pipeline) {
    std::vector<std::unique_ptr<StageModule>>& stages = pipelines_[pipeline];
    for (int index = 0; index < std::ssize(design.stages); ++index) {
      stages.push_back(std::make_unique<StageModule>(sc_core::sc_gen_unique_name("stage"), context, index, pipeline,
                                                     segments_[index]));
      if (index > 0) stages[index - 1]->send_to(*stages[index]);
    }
    stages.back()->send_to(finished);
  }
}

Core::~Core() = default;

bool Core::ready(int pipeline) const { return pipelines_[pipeline].front()->idle(); }
const sc_core::sc_event& Core::became_ready(int pipeline) const { return pipelines_[pipeline].front()->became_idle(); }

Activity Core::counted() const {
  Activity all = activity_;
  all.instructions = instruction_counts_.by_instruction();
  return all;
}

void Core::start(int pipeline, Wave wave) {
  ++activity_.waves;
  if (!is_gpu_) instruction_counts_.add(wave);
  pipelines_[pipeline].front()->start(std::move(wave));
}

}  // namespace hardwire
