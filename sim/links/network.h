// The links between dies, in SystemC: messages and collectives, with contention, credits and replays.
#pragma once

#include <cstdint>
#include <functional>
#include <systemc>
#include <vector>

#include "models/timing/interconnect.h"
#include "sim/links/transport.h"

namespace hardwire {

// Calls start now, and any number may be in flight. Callbacks come from a SystemC method, never from inside the call,
// and their exceptions go to Kernel::fail(). Time depends on `bytes` alone: values, if given, are spread over the
// packets.
class Network : public sc_core::sc_module {
 public:
  using Words = Transport::Words;

  SC_HAS_PROCESS(Network);

  // `period_ps` is that of the ports' clock.
  Network(const sc_core::sc_module_name& name, const LinkSettings& link, int dies, int group, uint64_t seed,
          int64_t period_ps = 1);

  // Messages from one die to another arrive in order.
  void send(int from, int to, int64_t bytes, Words payload, std::function<void(Words)> arrived);

  // `values` is empty, or has a vector for each die of the group. `done` is called when every die has its result:
  //   all-reduce: the sum of the vectors, which must be equally long;
  //   all-gather: the vectors, of any lengths, joined in die order;
  //   all-to-all: for die j of n, the j-th n-th of each vector, joined in die order.
  void collective(Collective kind, int first_die, int64_t bytes, std::vector<Words> values,
                  std::function<void(std::vector<Words>)> done);

  const Interconnect& interconnect() const { return interconnect_; }
  const LinkCounters& counters() const { return transport_.counters(); }

 private:
  void advance();
  void await_next();

  Interconnect interconnect_;
  sc_core::sc_event due_;
  Transport transport_;
};

}  // namespace hardwire
