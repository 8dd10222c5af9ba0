#include "sim/links/network.h"

#include <algorithm>
#include <limits>
#include <set>

#include "sim/kernel/kernel.h"
#include "sim/links/collective.h"

namespace hardwire {
namespace {

using Words = Network::Words;

constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
constexpr size_t kMostRemembered = 1 << 14;

// The kernel's resolution is SystemC's default, a picosecond.
int64_t now_ps() { return static_cast<int64_t>(sc_core::sc_time_stamp().value()); }

void send_packets(Transport& transport, const LinkTransfer& transfer, std::vector<Words> values, LinkCounters& counters,
                  Network::Done done) {
  if (transfer.collective) {
    return start_collective(transport, *transfer.collective, transfer.from, transfer.bytes, std::move(values), counters,
                            std::move(done));
  }
  struct Messages {
    int left;
    std::vector<Words> values;
    Network::Done done;
  };
  const auto all = std::make_shared<Messages>(Messages{transfer.dies, std::move(values), std::move(done)});
  for (int rank = 0; rank < transfer.dies; ++rank) {
    const bool has_words = rank == 0 && !all->values.empty();
    transport.send({.from = transfer.from + rank,
                    .to = transfer.to + rank,
                    .bytes = transfer.bytes,
                    .counters = &counters,
                    .words = has_words ? std::move(all->values[0]) : Words(),
                    .arrived = [all, has_words](Words words) {
                      if (has_words) all->values[0] = std::move(words);
                      if (--all->left == 0) all->done(std::move(all->values));
                    }});
  }
}

}  // namespace

Network::Network(const sc_core::sc_module_name& name, const LinkSettings& link, int dies, int group, uint64_t seed,
                 int64_t period_ps)
    : sc_module(name),
      interconnect_(link, dies, group),
      period_ps_(period_ps),
      skips_(link.bit_error_rate == 0 && !Kernel::is_plain()),
      transport_(interconnect_, seed, period_ps),
      groups_(dies / group) {
  SC_METHOD(advance);
  sensitive << due_;
  dont_initialize();
}

void Network::start(const LinkTransfer& transfer, std::vector<Words> values, Done done, int priority) {
  auto run = std::make_shared<Run>(Run{transfer, std::move(values), std::move(done), priority});
  const auto place =
      std::ranges::find_if(starting_, [&](const RunPointer& other) { return other->priority < priority; });
  starting_.insert(place, std::move(run));
  launcher_.request_update();
}

void Network::launch_all() {
  transport_.set_time(now_ps());
  try {
    for (const RunPointer& run : starting_) launch(run);
  } catch (...) {
    Kernel::fail();
  }
  starting_.clear();
  await_next();
}

void Network::launch(const RunPointer& run) {
  run->number = launched_++;
  run->start_ps = transport_.now_ps();
  if (!skips_) return simulate(run);
  run->alone = alone(*run);
  const bool skips = may_skip(*run);
  if (run->after) run->alone = alone(*run);
  for (const int index : run->alone->groups) {
    Group& group = groups_[index];
    const RunPointer skipped = group.skipping;
    if (!skips && skipped && group.quiet_ps > run->start_ps) stop_skipping(skipped);
    group.skipping = skips ? run : nullptr;
    if (skips) group.quiet_ps = transport_.quiet_ps(run->end_alone_ps());
  }
  skips ? skipping_.push_back(run) : simulate(run);
}

// The run's groups must be quiet, but for the credits of one skipped run that has ended, and that used no other group.
// That run becomes its `after`.
bool Network::may_skip(Run& run) const {
  if (!run.values.empty() || run.alone->ps == 0) return false;
  RunPointer last;
  for (const int index : run.alone->groups) {
    const Group& group = groups_[index];
    if (group.simulated > 0) return false;
    if (group.quiet_ps <= run.start_ps) continue;
    if (!group.skipping || (last && last != group.skipping)) return false;
    last = group.skipping;
  }
  if (last && (!last->has_ended || last->after || !std::ranges::includes(run.alone->groups, last->alone->groups)))
    return false;
  run.after = last;
  return true;
}

void Network::simulate(const RunPointer& run) {
  const auto groups = [run] { return run->alone ? std::span(run->alone->groups) : std::span<const int>(); };
  for (const int group : groups()) ++groups_[group].simulated;
  send_packets(transport_, run->transfer, std::move(run->values), run->counters,
               [this, run, groups](std::vector<Words> values) {
                 for (const int index : groups()) {
                   Group& group = groups_[index];
                   --group.simulated;
                   group.quiet_ps = std::max(group.quiet_ps, transport_.quiet_ps(transport_.now_ps()));
                 }
                 run->values = std::move(values);
                 if (!run->has_ended) ending_.push_back(run);
               });
}

// Even a transfer that has ended is simulated, since its credits are still on their way back.
void Network::stop_skipping(const RunPointer& run) {
  std::erase(skipping_, run);
  for (const int group : run->alone->groups) groups_[group].skipping = nullptr;
  for (const RunPointer& each : {run->after, run}) {
    if (each) transport_.catch_up(each->start_ps, transport_.now_ps(), [&] { simulate(each); });
  }
}

std::shared_ptr<const Network::Alone> Network::alone(const Run& run) {
  if (alone_.size() == kMostRemembered) alone_.clear();
  const Run& first = run.after ? *run.after : run;
  const int64_t gap_ps = run.start_ps - first.start_ps, phase_ps = first.start_ps % period_ps_;
  std::shared_ptr<const Alone>& known = alone_[{run.transfer, first.transfer, gap_ps, phase_ps}];
  if (known) return known;
  Alone found;
  Transport idle(interconnect_, 0, period_ps_);
  const auto time = [&](const LinkTransfer& transfer, int64_t start_ps) {
    found = {};
    idle.catch_up(start_ps, kNever, [&] {
      send_packets(idle, transfer, {}, found.counters, [&](const auto&) { found.ps = idle.now_ps() - start_ps; });
    });
  };
  if (run.after) time(first.transfer, phase_ps);
  time(run.transfer, phase_ps + gap_ps);
  std::set<int> groups;
  for (const int die : idle.dies_used()) groups.insert(die / interconnect_.group());
  found.groups.assign(groups.begin(), groups.end());
  return known = std::make_shared<const Alone>(std::move(found));
}

void Network::advance() {
  transport_.set_time(now_ps());
  try {
    transport_.run_due();
    std::erase_if(skipping_, [&](const RunPointer& run) {
      if (run->end_alone_ps() > transport_.now_ps()) return false;
      run->counters = run->alone->counters;
      ending_.push_back(run);
      ++skipped_;
      return true;
    });
    std::ranges::sort(ending_, {}, [](const RunPointer& run) { return run->number; });
    for (const RunPointer& run : ending_) {
      run->has_ended = true;
      counters_ += run->counters;
      std::exchange(run->done, nullptr)(std::move(run->values));
    }
  } catch (...) {
    Kernel::fail();
  }
  ending_.clear();
  await_next();
}

void Network::await_next() {
  int64_t next_ps = transport_.idle() ? kNever : transport_.next_due_ps();
  for (const RunPointer& run : skipping_) next_ps = std::min(next_ps, run->end_alone_ps());
  if (next_ps != kNever) due_.notify(sc_core::sc_time::from_value(next_ps - transport_.now_ps()));
}

}  // namespace hardwire
