#include "sim/card/unit.h"

#include <algorithm>
#include <cmath>

#include "sim/execute/executor.h"
#include "sim/kernel/kernel.h"

namespace hardwire {

UnitModule::UnitModule(const sc_core::sc_module_name& name, const CoreContext& context, const std::string& stage_name)
    : sc_module(name),
      context_(context),
      track_(context.timeline != nullptr ? context.timeline->track(stage_name, basename()) : -1) {
  socket.register_b_transport(this, &UnitModule::transport);
}

void UnitModule::transport(tlm::tlm_generic_payload& payload, sc_core::sc_time& delay) {
  const auto index = static_cast<int>(payload.get_address());
  const Instruction& instruction = context_.design.program.instructions[index];
  Operation& operation = *payload.get_extension<Operation>();
  const WaveToken& token = *operation.token;
  const sc_core::sc_time& now = simcontext()->time_stamp();

  operation.kv_memory_bytes = 0;
  int64_t stream_cycles = 0;
  if (context_.kv_stream.serves(instruction)) {
    const Streamed streamed = streamed_by(instruction, token.position, token.reuse);
    operation.kv_memory_bytes = context_.kv_stream.bytes(instruction, streamed);
    stream_cycles = static_cast<int64_t>(std::ceil(context_.kv_stream.cycles(instruction, streamed)));
  }
  const InstructionCost<int64_t> cost =
      cost_at(context_.design.kv, instruction, token.position, operation.experts, stream_cycles);
  const int64_t start = std::max(context_.cycles_in(now + delay), free_cycle);
  const int64_t computed = start + cost.latency;
  free_cycle = start + cost.occupancy;
  operation.cost = cost;
  operation.start_cycle = start;
  delay = context_.time_of(computed) - now;
  payload.set_response_status(tlm::TLM_OK_RESPONSE);

  try {
    if (context_.checker != nullptr) {
      context_.checker->issue(index, token);
    } else if (context_.executor != nullptr) {
      context_.executor->issue(index, token.values);
    }
  } catch (...) {
    Kernel::fail();
  }
  if (context_.timeline != nullptr) {
    context_.timeline->span(track_, instruction.name, context_.microseconds(start),
                            context_.microseconds(free_cycle - start), token.slot, token.position);
  }
}

}  // namespace hardwire
