// The links between dies, in SystemC: messages and collectives, with contention, credits and replays.
//
// A transfer on idle links always takes the same time. So the network simulates it once alone, and later skips its
// packets, with one event for its end. If another transfer then needs the same groups' links, the network first
// simulates the skipped packets up to the present, and both go on packet by packet.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <systemc>
#include <tuple>
#include <utility>
#include <vector>

#include "models/timing/interconnect.h"
#include "sim/links/transport.h"

namespace hardwire {

// A collective in the group that starts at `from`. Or else a message from each of `dies` consecutive dies to the die of
// the same rank from `to` on.
struct LinkTransfer {
  std::optional<Collective> collective;
  int from = 0, to = 0, dies = 1;
  int64_t bytes = 0;

  auto operator<=>(const LinkTransfer&) const = default;
};

class Network : public sc_core::sc_module {
 public:
  using Words = Transport::Words;
  using Done = std::function<void(std::vector<Words>)>;

  SC_HAS_PROCESS(Network);

  // `period_ps` is that of the ports' clock.
  Network(const sc_core::sc_module_name& name, const LinkSettings& link, int dies, int group, uint64_t seed,
          int64_t period_ps = 1);

  // Starts now, and any number may be in flight. Of those that start together, a higher `priority` goes first, and
  // otherwise the earlier call. Time depends on `bytes` alone: values, if given, are spread over the packets. `done`
  // comes from a SystemC method, and its exceptions go to Kernel::fail().
  //
  // A message's `values` are empty or one vector, which the first die sends. Messages between two dies arrive in order.
  // A collective's are empty, or have a vector for each die of the group. `done` gets each die's result:
  //   all-reduce: the sum of the vectors, which must be equally long;
  //   all-gather: the vectors, of any lengths, joined in die order;
  //   all-to-all: for die j of n, the j-th n-th of each vector, joined in die order.
  void start(const LinkTransfer& transfer, std::vector<Words> values, Done done, int priority = 0);

  const Interconnect& interconnect() const { return interconnect_; }
  const LinkCounters& counters() const { return counters_; }  // Of the transfers that have ended.
  int64_t skipped() const { return skipped_; }                // How many of those had no packet simulated.

 private:
  // What a transfer does on links that carry nothing else.
  struct Alone {
    int64_t ps = 0;
    LinkCounters counters;
    std::vector<int> groups;  // Whose links it uses.
  };

  struct Run {
    LinkTransfer transfer;
    std::vector<Words> values;  // To send, and then as they arrived.
    Done done;
    int priority = 0;
    int64_t number = 0, start_ps = 0;
    std::shared_ptr<const Alone> alone;  // Null if nothing may be skipped.
    std::shared_ptr<Run> after;          // A skipped run whose credits were still out when this one was skipped.
    LinkCounters counters;
    bool has_ended = false;

    int64_t end_alone_ps() const { return start_ps + alone->ps; }
  };
  using RunPointer = std::shared_ptr<Run>;

  // The state of the links that start or end in one group.
  struct Group {
    int simulated = 0;     // Transfers on them.
    int64_t quiet_ps = 0;  // When the credits of the transfers that have ended are all back.
    RunPointer skipping;   // The latest transfer on them, if its packets were skipped.
  };

  // Calls the network once all processes of a delta cycle have run, so that their order does not matter.
  struct Launcher : sc_core::sc_prim_channel {
    explicit Launcher(Network& owner) : network(owner) {}
    void update() override { network.launch_all(); }
    Network& network;
  };

  void launch_all();
  void launch(const RunPointer& run);
  void simulate(const RunPointer& run);
  void stop_skipping(const RunPointer& run);
  bool may_skip(Run& run) const;
  std::shared_ptr<const Alone> alone(const Run& run);
  void advance();
  void await_next();

  Interconnect interconnect_;
  const int64_t period_ps_;
  const bool skips_;
  sc_core::sc_event due_;
  Launcher launcher_{*this};
  Transport transport_;
  // By the transfer, the one that it follows, the time between their starts, and the phase of the clock.
  std::map<std::tuple<LinkTransfer, LinkTransfer, int64_t, int64_t>, std::shared_ptr<const Alone>> alone_;
  std::vector<Group> groups_;
  std::vector<RunPointer> starting_, skipping_, ending_;
  LinkCounters counters_;
  int64_t launched_ = 0, skipped_ = 0;
};

}  // namespace hardwire
