#include "sim/links/network.h"

#include <utility>

#include "sim/kernel/kernel.h"
#include "sim/links/collective.h"

namespace hardwire {
namespace {

// The kernel's resolution is SystemC's default, a picosecond.
int64_t now_ps() { return static_cast<int64_t>(sc_core::sc_time_stamp().value()); }

}  // namespace

Network::Network(const sc_core::sc_module_name& name, const LinkSettings& link, int dies, int group, uint64_t seed,
                 int64_t period_ps)
    : sc_module(name), interconnect_(link, dies, group), transport_(interconnect_, seed, period_ps) {
  SC_METHOD(advance);
  sensitive << due_;
  dont_initialize();
}

void Network::send(int from, int to, int64_t bytes, Words payload, std::function<void(Words)> arrived) {
  transport_.set_time(now_ps());
  transport_.send({.from = from, .to = to, .bytes = bytes, .words = std::move(payload), .arrived = std::move(arrived)});
  await_next();
}

void Network::collective(Collective kind, int first_die, int64_t bytes, std::vector<Words> values,
                         std::function<void(std::vector<Words>)> done) {
  transport_.set_time(now_ps());
  start_collective(transport_, kind, first_die, bytes, std::move(values), std::move(done));
  await_next();
}

void Network::advance() {
  transport_.set_time(now_ps());
  try {
    transport_.run_due();
  } catch (...) {
    Kernel::fail();
  }
  await_next();
}

void Network::await_next() {
  if (!transport_.idle()) due_.notify(sc_core::sc_time::from_value(transport_.next_due_ps() - now_ps()));
}

}  // namespace hardwire
