// A PCIe link. In each direction, packets wait for credits and for the wire, and arrive in order.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <systemc>
#include <vector>

#include "models/settings/architecture.h"
#include "sim/pcie/delay_line.h"
#include "sim/pcie/faults.h"
#include "sim/pcie/port.h"

namespace hardwire {

// Called with the time for which each packet is on the wire.
using PacketObserver =
    std::function<void(const Packet&, const sc_core::sc_time& start, const sc_core::sc_time& duration)>;

// A receiver's buffer space, as the sender counts it.
class Credits {
 public:
  explicit Credits(const Architecture& arch) : headers_(arch.pcie.header_credits), data_(arch.pcie.data_credits) {}

  // Takes one header credit and `data` data credits, and returns the time from which they are available.
  sc_core::sc_time take(int data);
  void give_back(int data, const sc_core::sc_time& when) { returning_.push_back({when, data}); }

 private:
  struct Return {
    sc_core::sc_time when;
    int data;
  };
  int headers_, data_;
  std::deque<Return> returning_;
};

// One direction. Receivers never stall, so a packet's whole journey is known when it is sent, and costs one event.
class Channel : public sc_core::sc_module {
 public:
  Channel(const sc_core::sc_module_name& name, const Architecture& arch, FaultInjector& faults, Port& receiver);

  // Returns how long from now the packet will have left.
  sc_core::sc_time send(Packet packet);

  // No packet starts before `time`.
  void hold_until(const sc_core::sc_time& time) { wire_free_ = std::max(wire_free_, time); }

  std::vector<PacketObserver> observers;

 private:
  FaultInjector& faults_;
  const double ns_per_byte_;
  const sc_core::sc_time latency_;
  const Architecture arch_;
  Credits posted_, non_posted_;  // Responses need no credits: a requester reserves room for them.
  sc_core::sc_time wire_free_;
  DelayLine in_flight_;
};

// A card that hangs or is removed is cut off here, so that those faults work on any model of a card.
class Link : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(Link);

  Link(const sc_core::sc_module_name& name, const Architecture& arch, FaultInjector& faults);

  void remove_card_after(const sc_core::sc_time& delay) { removal_.notify(delay); }

  Port host_end, card_end;
  Channel to_card, to_host;

 private:
  enum class State { kWorking, kHung, kRemoved };

  sc_core::sc_time from_host(Packet packet);
  sc_core::sc_time from_card(Packet packet);
  void remove_card();

  FaultInjector& faults_;
  State state_ = State::kWorking;
  sc_core::sc_event removal_;
};

}  // namespace hardwire
