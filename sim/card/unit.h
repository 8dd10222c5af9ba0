// One of a stage's units, as a TLM target. A transaction is one instruction for one token.
#pragma once

#include <tlm_utils/passthrough_target_socket.h>

#include <cstdint>
#include <systemc>
#include <tlm>

#include "models/image/design.h"
#include "models/timing/instruction_cost.h"
#include "models/timing/performance.h"
#include "sim/card/timeline.h"
#include "sim/card/unit_checker.h"
#include "sim/card/wave.h"

namespace hardwire {

class DieLinks;
class Executor;
class ExpertPlacement;
class RoutingSource;
class SegmentMemo;

// What the modules of a core share.
struct CoreContext {
  const Design& design;
  Executor* executor;    // Null without values.
  Timeline* timeline;    // May be null.
  UnitChecker* checker;  // May be null.
  SegmentMemo* memo;     // Null if every instruction must be issued.
  Activity& activity;
  DieLinks& links;
  RoutingSource& routing;
  const ExpertPlacement& expert_placement;
  sc_core::sc_time period;
  KvStream kv_stream;

  int64_t cycles_in(const sc_core::sc_time& time) const { return static_cast<int64_t>(time.value() / period.value()); }
  sc_core::sc_time time_of(int64_t cycles) const { return sc_core::sc_time::from_value(cycles * period.value()); }
  double microseconds(int64_t cycles) const { return static_cast<double>(cycles) * period.to_seconds() * 1e6; }
};

// The extension of a transaction whose address is the instruction's index.
struct Operation : tlm::tlm_extension<Operation> {
  const WaveToken* token = nullptr;
  int experts = 0;  // Of the token, on the busiest die.
  // The unit's response:
  InstructionCost<int64_t> cost;
  int64_t start_cycle = 0;
  double kv_memory_bytes = 0;

  tlm_extension_base* clone() const override { return new Operation(*this); }
  void copy_from(const tlm_extension_base& other) override { *this = static_cast<const Operation&>(other); }
};

// Takes transactions in the order that they come. The annotated delay goes in as the time at which the operands are
// ready, and comes back as the time at which the result is ready.
class UnitModule : public sc_core::sc_module {
 public:
  UnitModule(const sc_core::sc_module_name& name, const CoreContext& context, const std::string& stage_name);

  tlm_utils::passthrough_target_socket<UnitModule> socket{"socket"};
  int64_t free_cycle = 0;  // When it can start another. A replay moves this on.

 private:
  void transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay);

  CoreContext context_;
  int track_;
};

}  // namespace hardwire
