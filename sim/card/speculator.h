// Proposes the tokens that a request's next step verifies: by a lookup in the request's own text, or with a draft model
// on a core of its own. docs/speculation.md describes both.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <systemc>
#include <vector>

#include "sim/card/core.h"
#include "sim/card/job.h"

namespace hardwire {

// The tokens that followed the latest earlier place where the text's last `length` tokens occur.
std::vector<int> look_up_ngram(std::span<const int> text, int length, int count);

class Speculator : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Speculator);

  using Done = std::function<void(std::vector<int> proposals)>;

  // `executor` is the target's, and may be null.
  Speculator(const sc_core::sc_module_name& name, const Design& design, Executor* executor);

  // Proposes up to `count` tokens to follow the job's. A draft model first runs every token that it has not seen, even
  // for a count of 0. `done` is called later, from a SystemC method. The job must last until then, or until stop().
  void propose(int slot, const Job& job, int count, int64_t running, Done done);

  // Hastens any `done` that is due for the slot.
  void stop(int slot);

  // Null without a draft model.
  const Core* draft_core() const { return draft_core_.get(); }

 private:
  struct Slot {
    const Job* job = nullptr;  // Set while the draft model has work for the slot.
    int next_position = 0, last_position = 0, count = 0, in_flight = 0;
    std::vector<int> proposals;
    Done done;
  };

  void dispatch();
  void take_tokens(int index, Wave& wave);
  void retire(const Wave& wave);
  void finish_at(int64_t cycle, int slot);
  void deliver();
  void notify_at(sc_core::sc_event& event, int64_t cycle) const;
  int64_t next_edge() const { return next_edge_of(period_ticks_); }

  const Design& design_;
  const bool has_values_;
  Executor* const draft_executor_;
  const uint64_t period_ticks_;
  std::unique_ptr<Core> draft_core_;
  std::vector<Slot> slots_;
  int turn_ = 0;
  int64_t running_ = 0;      // Requests on the card. Each keeps its hot positions, whether or not it is drafting.
  int64_t lookup_free_ = 0;  // The cycle at which the lookup can start on another text.
  std::multimap<int64_t, int> ready_;  // Slots, by the cycle at which their proposals reach the dispatcher.
  sc_core::sc_event work_, due_;
};

}  // namespace hardwire
