// A stage's sequencer: it runs the stage's instructions on one wave at a time, then passes the wave on.
#pragma once

#include <tlm_utils/simple_initiator_socket.h>

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <systemc>
#include <utility>
#include <vector>

#include "models/timing/gpu_timer.h"
#include "models/timing/routing.h"
#include "sim/card/core.h"
#include "sim/card/unit.h"

namespace hardwire {

class StageModule : public sc_core::sc_module {
 public:
  StageModule(const sc_core::sc_module_name& name, const CoreContext& context, int index, int pipeline);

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

  // Where a token has got to, in cycles since reset.
  struct Path {
    int64_t ready = 0;                        // When its latest waiting instruction could start.
    int64_t done = 0;                         // When all its issued instructions are finished.
    std::array<int64_t, kUnitCount> clear{};  // When each unit would be free, if this were the only token.
  };

  void run();
  void run_gpu_step();
  void finish_at(int64_t end);
  void route(int layer);
  void issue_for_wave(int index);
  void issue(int index, WaveToken& token, Path& path);
  void barrier(const Instruction& instruction);
  void await_confirmation();
  void advance();
  void become_idle();
  void cross();
  void send();
  void return_to_dispatcher();
  void deliver();
  void charge_links(int64_t since, const Instruction* instruction);
  int64_t next_edge() const { return next_edge_of(context_.period.value()); }

  CoreContext context_;
  const Stage& stage_;
  const bool is_first_;
  const int first_die_;  // The first die of this stage's pipeline.
  StageModule* next_ = nullptr;
  std::function<void(Wave)> finished_;
  std::array<std::unique_ptr<UnitModule>, kUnitCount> units_;
  sc_core::sc_vector<tlm_utils::simple_initiator_socket<StageModule>> sockets_{"to_unit", kUnitCount};
  tlm::tlm_generic_payload payload_;
  Operation* operation_ = new Operation;  // The payload owns it.
  std::optional<GpuTimer> gpu_timer_;     // Takes the place of the units.
  int track_ = -1, links_track_ = -1;

  State state_ = State::kIdle;
  Wave wave_, escaped_;
  int64_t crossing_since_ = 0;
  std::vector<Path> paths_;
  int64_t begin_cycle_ = 0;
  int64_t confirmed_cycle_ = 0;        // When every die of the group knows that the latest collective has ended.
  int64_t returned_cycle_ = 0;         // When the dispatcher has the latest wave that came back over links.
  std::optional<int64_t> idle_since_;  // Empty before the first wave.
  std::deque<std::pair<int64_t, Wave>> returning_;  // Waves that have crossed back, each with its cycle of arrival.
  int next_instruction_ = 0;
  std::vector<int> expert_load_;
  int routed_layer_ = -1;  // The layer that expert_load_ describes.
  sc_core::sc_event step_done_, returned_;
  sc_core::sc_event became_idle_;
};

}  // namespace hardwire
