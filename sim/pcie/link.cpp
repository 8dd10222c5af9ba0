#include "sim/pcie/link.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "models/support/integers.h"
#include "sim/pcie/kernel.h"
#include "sim/pcie/wire.h"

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

Channel::Channel(const sc_core::sc_module_name& name, const Architecture& arch, Port& receiver)
    : sc_module(name),
      ns_per_byte_(ns_per_byte(arch)),
      latency_(from_ns(arch.pcie.latency_ns)),
      max_payload_bytes_(arch.pcie.max_payload_bytes),
      posted_(arch),
      non_posted_(arch),
      in_flight_("in_flight", [&receiver](Packet packet) { receiver.send(std::move(packet)); }) {}

sc_time Channel::send(Packet packet) {
  const int bytes = 4 * static_cast<int>(packet.data.size());
  if (bytes > max_payload_bytes_) throw std::logic_error("a packet is larger than pcie.max_payload_bytes");
  const bool to_memory = packet.kind == Packet::kMemoryRead || packet.kind == Packet::kMemoryWrite;
  const int overhead = to_memory ? kMemoryPacketOverheadBytes : kOtherPacketOverheadBytes;
  const sc_time duration = from_ns((overhead + bytes) * ns_per_byte_);

  const sc_time& now = sc_core::sc_time_stamp();
  sc_time start = std::max(now, wire_free_);
  if (packet.kind != Packet::kAnswer) {
    Credits& credits = packet.kind == Packet::kMemoryWrite ? posted_ : non_posted_;
    const int data = static_cast<int>(ceil_div(bytes, kBytesPerDataCredit));
    start = std::max(start, credits.take(data));
    credits.give_back(data, start + duration + latency_ + latency_);
  }
  wire_free_ = start + duration;
  for (const PacketObserver& observer : observers) observer(packet, start, duration);
  in_flight_.push(std::move(packet), wire_free_ + latency_ - now);
  return wire_free_ - now;
}

Link::Link(const sc_core::sc_module_name& name, const Architecture& arch)
    : sc_module(name),
      host_end([this](Packet packet, sc_time& delay) { delay += to_card.send(std::move(packet)); }),
      card_end([this](Packet packet, sc_time& delay) { delay += to_host.send(std::move(packet)); }),
      to_card("to_card", arch, card_end),
      to_host("to_host", arch, host_end) {}

}  // namespace hardwire
