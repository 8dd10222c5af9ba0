#include "sim/system/system.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string_view>
#include <utility>

#include "models/physical/gating.h"
#include "models/timing/pcie_wire.h"
#include "rtl/spec/registers.h"
#include "sim/card/card.h"
#include "sim/card/timeline.h"
#include "sim/kernel/kernel.h"
#include "sim/pcie/link.h"
#include "sim/pcie/root_complex.h"

namespace hardwire {
namespace {

using sc_core::sc_time;

double microseconds(const sc_time& time) { return time.to_seconds() * 1e6; }

PacketObserver packet_recorder(Timeline& timeline, const char* direction) {
  static constexpr std::array<std::string_view, 6> kNames = {"config read", "config write", "read",
                                                             "write",       "answer",       "link down"};
  return [&timeline, track = timeline.track("pcie", direction)](const Packet& packet, const sc_time& start,
                                                                const sc_time& duration) {
    timeline.span(track, kNames[packet.kind], microseconds(start), microseconds(duration));
  };
}

bool is_submission(const Packet& packet) {
  return packet.kind == Packet::kMemoryWrite &&
         packet.address % registers::bar::kBytes == registers::bar::kSubmissionTail;
}

}  // namespace

struct System::Parts {
  Parts(const Design& design, const CardMaker& make_card, const CardHooks& hooks)
      : period(clock_period(design)),
        link("link", design.arch, faults),
        host("host", design.arch, kernel, faults),
        other_card(make_card ? make_card() : nullptr) {
    if (!other_card) card = std::make_unique<Card>("card", design, hooks);
    host.port.connect(link.host_end);
    (card ? card->port() : other_card->port).connect(link.card_end);
    link.to_card.observers.emplace_back([this](const Packet& packet, const sc_time&, const sc_time&) {
      if (!first_submission && is_submission(packet)) first_submission = kernel.now();
    });
    if (design.arch.power.gating) {
      host.idle_observer = [this, wake_ns = card_wake_ns(design.arch)](bool idle) { idle ? sleep() : wake(wake_ns); };
    }
    if (card) count_bytes(ns_per_byte(design.arch));
    if (hooks.timeline != nullptr) record_on(*hooks.timeline);
    kernel.elaborate();
  }

  // The wake holds up the link, which both kinds of card share, so they stay equal to the cycle.
  void wake(double wake_ns) {
    if (!std::exchange(asleep, false)) return;
    kernel.enter();
    ++wakes;
    woke_at = kernel.now();
    link.to_card.hold_until(woke_at + from_ns(wake_ns));
  }

  void sleep() {
    earlier_awake_s = awake_s();
    asleep = true;
  }

  double awake_s() const {
    if (asleep || wakes == 0) return earlier_awake_s;
    return earlier_awake_s + std::chrono::duration<double>(BusTime(kernel.now().value() - woke_at.value())).count();
  }

  void count_bytes(double byte_ns) {
    const auto count = [this, byte_ns](const Packet&, const sc_time&, const sc_time& duration) {
      if (first_submission) card->activity().pcie_bytes += std::round(duration.to_seconds() * 1e9 / byte_ns);
    };
    link.to_card.observers.emplace_back(count);
    link.to_host.observers.emplace_back(count);
  }

  void record_on(Timeline& timeline) {
    link.to_card.observers.push_back(packet_recorder(timeline, "to card"));
    link.to_host.observers.push_back(packet_recorder(timeline, "to host"));
    host.interrupt_observer = [this, &timeline, track = timeline.track("pcie", "driver")] {
      timeline.span(track, "interrupt", microseconds(kernel.now()), 0);
    };
  }

  uint64_t elapsed_ticks() const { return kernel.now().value() - first_submission.value_or(kernel.now()).value(); }

  Kernel kernel;
  sc_time period;
  FaultInjector faults;
  Link link;
  RootComplex host;
  std::unique_ptr<Card> card;
  std::unique_ptr<Controller> other_card;
  std::optional<sc_time> first_submission;
  bool asleep = false;
  int64_t wakes = 0;
  sc_time woke_at;
  double earlier_awake_s = 0;
};

System::System(const Design& design, Executor* executor, Timeline* timeline, UnitChecker* checker,
               RoutingSource* routing)
    : parts_(std::make_unique<Parts>(design, nullptr, CardHooks{executor, timeline, checker, routing})) {}

System::System(const Design& design, const CardMaker& make_card, Timeline* timeline)
    : parts_(std::make_unique<Parts>(design, make_card, CardHooks{.timeline = timeline})) {}

System::~System() { parts_->kernel.enter(); }

Bus& System::bus() { return parts_->host; }

void System::inject(const Faults& faults) { parts_->faults = FaultInjector(faults); }

const ByFault<int64_t>& System::faults_struck() const { return parts_->faults.struck(); }

void System::remove_card_at(BusTime time) {
  parts_->kernel.enter();
  parts_->link.remove_card_after(sc_time::from_value(std::max(time - bus().now(), BusTime()).count()));
}

void System::restart_clock() {
  parts_->first_submission.reset();
  parts_->wakes = 0;
  parts_->earlier_awake_s = 0;
  if (parts_->card) parts_->card->activity().pcie_bytes = 0;
}

double System::simulated_s() const { return std::chrono::duration<double>(BusTime(parts_->elapsed_ticks())).count(); }

int64_t System::cycles() const { return static_cast<int64_t>(parts_->elapsed_ticks() / parts_->period.value()); }

std::optional<Activity> System::activity() const {
  if (!parts_->card) return std::nullopt;
  Activity counted = parts_->card->counted();
  counted.wakes = static_cast<double>(parts_->wakes);
  counted.awake_s = parts_->awake_s();
  return counted;
}

const DecodeGaps& System::decode_gaps() const {
  static const DecodeGaps none;
  return parts_->card ? parts_->card->decode_gaps() : none;
}

}  // namespace hardwire
