#include "sim/pcie/link.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "models/support/integers.h"
#include "models/timing/pcie_wire.h"
#include "sim/kernel/kernel.h"

namespace hardwire {

using sc_core::sc_time;

sc_time Credits::take(int data) {
  sc_time available;
  while (headers_ == 0 || data_ < data) {
    available = returning_.front().when;
    ++headers_;
    data_ += returning_.front().data;
    returning_.pop_front();
  }
  --headers_;
  data_ -= data;
  return available;
}

Channel::Channel(const sc_core::sc_module_name& name, const Architecture& arch, FaultInjector& faults, Port& receiver)
    : sc_module(name),
      faults_(faults),
      ns_per_byte_(ns_per_byte(arch)),
      latency_(from_ns(arch.pcie.latency_ns)),
      arch_(arch),
      posted_(arch),
      non_posted_(arch),
      in_flight_("in_flight", [&receiver](Packet packet) { receiver.send(std::move(packet)); }) {}

sc_time Channel::send(Packet packet) {
  const bool carries_burst = packet.burst_words > 0 && packet.kind != Packet::kMemoryRead;
  const int bytes = carries_burst ? 0 : 4 * static_cast<int>(packet.data.size());
  if (bytes > arch_.pcie.max_payload_bytes) throw std::logic_error("a packet is larger than pcie.max_payload_bytes");
  const bool to_memory = packet.kind == Packet::kMemoryRead || packet.kind == Packet::kMemoryWrite;
  const int overhead = to_memory ? kMemoryPacketOverheadBytes : kOtherPacketOverheadBytes;
  const sc_time duration =
      from_ns(carries_burst ? burst_ns(arch_, packet.burst_words, to_memory) : (overhead + bytes) * ns_per_byte_);

  const sc_time& now = sc_core::sc_time_stamp();
  sc_time start = std::max(now, wire_free_);
  const bool takes_credits = packet.kind != Packet::kAnswer && packet.kind != Packet::kLinkDown;
  Credits& credits = packet.kind == Packet::kMemoryWrite ? posted_ : non_posted_;
  const int data = static_cast<int>(ceil_div(bytes, kBytesPerDataCredit));
  if (takes_credits) start = std::max(start, credits.take(data));
  // The receiver refuses a corrupted packet and drops all later packets, until the sender gets the NAK and replays.
  while (true) {
    for (const PacketObserver& observer : observers) observer(packet, start, duration);
    if (!faults_.strikes(kCorruptPacket)) break;
    start += duration + latency_ + latency_;
  }
  if (takes_credits) credits.give_back(data, start + duration + latency_ + latency_);
  wire_free_ = start + duration;
  in_flight_.push(std::move(packet), wire_free_ + latency_ - now);
  return wire_free_ - now;
}

Link::Link(const sc_core::sc_module_name& name, const Architecture& arch, FaultInjector& faults)
    : sc_module(name),
      host_end([this](Packet packet, sc_time& delay) { delay += from_host(std::move(packet)); }),
      card_end([this](Packet packet, sc_time& delay) { delay += from_card(std::move(packet)); }),
      to_card("to_card", arch, faults, card_end),
      to_host("to_host", arch, faults, host_end),
      faults_(faults) {
  SC_METHOD(remove_card);
  sensitive << removal_;
  dont_initialize();
}

sc_time Link::from_host(Packet packet) {
  if (packet.kind == Packet::kLinkDown && state_ == State::kHung) state_ = State::kWorking;
  return state_ == State::kWorking ? to_card.send(std::move(packet)) : sc_core::SC_ZERO_TIME;
}

sc_time Link::from_card(Packet packet) {
  if (state_ == State::kWorking && packet.kind != Packet::kAnswer) {
    if (faults_.strikes(kRemoval)) {
      remove_card();
    } else if (faults_.strikes(kHang)) {
      state_ = State::kHung;
    }
  }
  return state_ == State::kWorking ? to_host.send(std::move(packet)) : sc_core::SC_ZERO_TIME;
}

void Link::remove_card() {
  state_ = State::kRemoved;
  to_card.send({.kind = Packet::kLinkDown});
  to_host.send({.kind = Packet::kLinkDown});
}

}  // namespace hardwire
