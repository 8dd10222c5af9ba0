// The compute side of the card: the stages in a row, each running its part of the program, and the links between their
// dies. With die.separate_prefill, a second pipeline runs the prompts.
#pragma once

#include <functional>
#include <memory>
#include <systemc>
#include <vector>

#include "models/image/design.h"
#include "models/timing/performance.h"
#include "models/timing/routing.h"
#include "models/timing/segments.h"
#include "sim/card/die_links.h"
#include "sim/card/instruction_counts.h"
#include "sim/card/routing_source.h"
#include "sim/card/segment_memo.h"
#include "sim/card/timeline.h"
#include "sim/card/wave.h"

namespace hardwire {

class Executor;
class StageModule;
class UnitChecker;

// What a caller may plug into the card. Each may be null, and must otherwise outlive the card.
struct CardHooks {
  Executor* executor = nullptr;  // Computes the values.
  Timeline* timeline = nullptr;
  UnitChecker* checker = nullptr;
  RoutingSource* routing = nullptr;  // Replaces CardRouting.
};

// The clock period, rounded to the kernel's resolution.
sc_core::sc_time clock_period(const Design& design);

// The first cycle, counted from reset, that does not start before now.
inline int64_t next_edge_of(uint64_t period_ticks) {
  return static_cast<int64_t>((sc_core::sc_time_stamp().value() + period_ticks - 1) / period_ticks);
}

class Core : public sc_core::sc_module {
 public:
  // `finished` gets each wave back, in order, from a SystemC method.
  Core(const sc_core::sc_module_name& name, const Design& design, const CardHooks& hooks,
       const std::function<void(Wave)>& finished);
  ~Core() override;

  int pipelines() const { return static_cast<int>(pipelines_.size()); }

  // Whether a pipeline's first stage can take a wave, and the event that fires when the stage becomes ready. In a
  // one-stage chip the event follows the call to `finished` in the same cycle.
  bool ready(int pipeline) const;
  const sc_core::sc_event& became_ready(int pipeline) const;

  // Starts a wave at the next clock edge, or at once on an edge. Needs ready().
  void start(int pipeline, Wave wave);

  DieLinks& links() { return links_; }

  // The card's running counters, to which the System adds the PCIe bytes. Only counted() has the instructions'.
  Activity& activity() { return activity_; }
  Activity counted() const;

 private:
  const bool is_gpu_;
  Activity activity_;
  InstructionCounts instruction_counts_;
  const std::vector<std::vector<Segment>> segments_;
  SegmentMemo memo_;
  DieLinks links_;
  CardRouting own_routing_;
  ExpertPlacement expert_placement_;
  std::vector<std::vector<std::unique_ptr<StageModule>>> pipelines_;
};

}  // namespace hardwire
