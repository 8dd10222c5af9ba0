// Carries waves over the links between dies. With an executor the tokens' values really make the trip, and
// steer time in one way: partial sums that do not fit their words cross again.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include "models/image/design.h"
#include "models/timing/performance.h"
#include "sim/card/wave.h"

namespace hardwire {

class Executor;
struct LinkTransfer;

// Each call starts now, and calls `done` from a SystemC method. The wave must stay where it is until then.
class DieLinks {
 public:
  using Done = std::function<void()>;

  // Construct this inside a module's constructor. `executor` may be null.
  DieLinks(const Design& design, Executor* executor, Activity& activity);
  ~DieLinks();

  // Runs a collective or an exchange on the instruction's inputs, in the group that starts at `die`. The tokens whose
  // sums did not fit their words have escaped, and must go through repeat(), from which none escapes.
  using Crossed = std::function<void(Wave escaped)>;
  void cross(int die, const Instruction& instruction, const Wave& wave, Crossed done);
  void repeat(int die, const Instruction& instruction, const Wave& escaped, Crossed done);

  // Sends from each die of one group to the die of the same rank in another group. `reader`, if not null, is the
  // instruction whose inputs travel.
  void send(int from, int to, int bytes_per_token, const Instruction* reader, const Wave& wave, Done done);

  // Those of models/timing/traffic.h.
  int64_t notice_cycles(const Stage& stage) const;
  int64_t confirm_cycles(const Stage& stage) const;

  // Moves a prompt's KV from the prefill dies to the decode dies.
  void hand_over_kv(int positions, Done done);

 private:
  struct CountedNetwork;
  class WavePayload;

  void collective(int die, const Instruction& instruction, const Wave& wave, int64_t bytes, int sum_bits, Crossed done);
  int width_of(const Instruction& instruction) const { return design_.program.buffers[instruction.output].width; }
  void over_kv_links(int first_die, int positions, const Done& done);
  std::shared_ptr<WavePayload> payload_of(const Instruction* reader, const Wave& wave, int sum_bits);  // Or null.
  void start(CountedNetwork& links, const LinkTransfer& transfer, const Instruction* reader,
             const std::shared_ptr<WavePayload>& payload, Done done);

  const Design& design_;
  Executor* executor_;
  Activity& activity_;
  std::unique_ptr<CountedNetwork> network_;
  std::map<int, std::unique_ptr<CountedNetwork>> to_kv_dies_;  // One link models all of a group's, which work in step.
};

}  // namespace hardwire
