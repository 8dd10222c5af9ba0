// A stage runs its instructions on one wave at a time, waits for the links where they need them, and passes the wave
// on.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <systemc>
#include <utility>
#include <vector>

#include "models/timing/gpu_timer.h"
#include "sim/card/core.h"
#include "sim/card/sequencer.h"

namespace hardwire {

class StageModule : public sc_core::sc_module {
 public:
  StageModule(const sc_core::sc_module_name& name, const CoreContext& context, int index, int pipeline,
              const std::vector<Segment>& segments);

  // A finished wave goes to the next stage once that stage is idle, or from the last stage to a function.
  void send_to(StageModule& next) { next_ = &next; }
  void send_to(std::function<void(Wave)> finished) { finished_ = std::move(finished); }

  bool idle() const { return state_ == State::kIdle; }
  const sc_core::sc_event& became_idle() const { return became_idle_; }

  // Starts at the next clock edge, or at once on an edge. The first stage then waits for the dispatcher's cycles.
  void start(Wave wave);

 private:
  SC_HAS_PROCESS(StageModule);
  enum class State { kIdle, kReceiving, kRunning, kGathering, kCrossing, kSending, kAwaitingNotice };

  void run();
  void run_gpu_step();
  void finish_at(int64_t end);
  void advance();
  void become_idle();
  void cross();
  void send();
  void return_to_dispatcher();
  void deliver();
  void charge_links(int64_t since, const Instruction* instruction);
  const Instruction& next_instruction() const {
    return context_.design.program.instructions[segments_[next_segment_].first];
  }
  int64_t next_edge() const { return next_edge_of(context_.period.value()); }

  CoreContext context_;
  const Stage& stage_;
  const std::vector<Segment>& segments_;
  const bool is_first_;
  const int first_die_;  // The first die of this stage's pipeline.
  const int64_t notice_cycles_, confirm_cycles_;
  StageModule* next_ = nullptr;
  std::function<void(Wave)> finished_;
  std::optional<GpuTimer> gpu_timer_;  // Takes the place of the units.
  const int track_, links_track_;

  State state_ = State::kIdle;
  Wave wave_, escaped_;
  Sequencer sequencer_;
  int64_t crossing_since_ = 0;
  int64_t begin_cycle_ = 0;
  int64_t confirmed_cycle_ = 0;        // When every die of the group knows that the latest collective has ended.
  int64_t returned_cycle_ = 0;         // When the dispatcher has the latest wave that came back over links.
  std::optional<int64_t> idle_since_;  // Empty before the first wave.
  std::deque<std::pair<int64_t, Wave>> returning_;  // Waves that have crossed back, each with its cycle of arrival.
  size_t next_segment_ = 0;
  sc_core::sc_event step_done_, returned_;
  sc_core::sc_event became_idle_;
};

}  // namespace hardwire
