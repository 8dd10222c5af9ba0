#include "sim/verilated/link_wires.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "models/support/error.h"
#include "models/support/integers.h"

namespace hardwire {
namespace {

constexpr int kWordBits = 64;

// The fields of a packet's last word, as in rtl/links/link_pkg.sv.
int64_t bytes_of(uint64_t header) { return static_cast<int64_t>(header & 0x7fff); }
bool is_last(uint64_t header) { return (header >> 15 & 1) != 0; }
uint64_t number_of(uint64_t header) { return header >> 16 & 0xffff; }

double cycles_per_ns(const Design& design) { return design.arch.clock_mhz / 1e3; }
int64_t in_cycles(const Design& design, double ns) { return std::llround(ns * cycles_per_ns(design)); }

double packet_ns(const LinkSettings& link) { return (link.packet_bytes + link.overhead_bytes) / link.gbytes_per_s; }

}  // namespace

void check_whole_cycles(const Design& design) {
  const LinkSettings& link = design.arch.link;
  const auto whole_ns = [&](double ns) {
    return static_cast<double>(std::max<int64_t>(in_cycles(design, ns), 1)) / cycles_per_ns(design);
  };
  const auto check = [&](const char* what, double ns, double wanted_ns, const char* setting, double value) {
    if (std::abs(ns - wanted_ns) < 1e-6) return;
    throw InputError(
        fmt::format("{} {:g} cycles, but two dies run as RTL only with {}", what, ns * cycles_per_ns(design),
                    wanted_ns > whole_ns(ns) ? "at least a packet's" : "a whole number above 0"),
        fmt::format("compile with --set {}={:.10g}", setting, value));
  };
  const double packet = whole_ns(packet_ns(link)), retry = std::max(whole_ns(link.retry_ns), packet);
  check("a packet takes", packet_ns(link), packet, "link.gbytes_per_s", link.gbytes_per_s * packet_ns(link) / packet);
  check("link.latency_ns is", link.latency_ns, whole_ns(link.latency_ns), "link.latency_ns", whole_ns(link.latency_ns));
  check("link.retry_ns is", link.retry_ns, retry, "link.retry_ns", retry);
}

LinkWires::LinkWires(const Design& design, RtlModel& model, WireCounts& counts)
    : timing_(wire_timing(design)),
      overhead_bytes_(design.arch.link.overhead_bytes),
      full_bytes_(design.arch.link.packet_bytes + overhead_bytes_),
      full_cycles_(in_cycles(design, packet_ns(design.arch.link))),
      round_trip_cycles_(in_cycles(design, 2 * design.arch.link.latency_ns)),
      retry_cycles_(in_cycles(design, design.arch.link.retry_ns)),
      model_(model),
      valid_out_(model.port("packet_valid_o")),
      ready_(model.port("packet_ready_i")),
      packet_out_(model.port("packet_o")),
      valid_in_(model.port("packet_valid_i")),
      packet_in_(model.port("packet_i")),
      sideband_out_(model.port("sideband_o")),
      sideband_in_(model.port("sideband_i")),
      counts_(counts = {}) {
  for (int die = 0; die < 2; ++die)
    from_[die].errors = BitErrors(design.arch.link.bit_error_rate, network_seed(design.arch), 2, die, 1 - die);
  clear();
}

void LinkWires::quieten(RtlModel& model) {
  model.port("packet_valid_i").set(0);
  const RtlPort sideband = model.port("sideband_i");
  for (int bit = 0; bit < sideband.bits(); ++bit) sideband.set(bit, 1, 0);
}

void LinkWires::clear() {
  for (Direction& direction : from_)
    direction = {.errors = direction.errors, .sidebands = std::deque<Sideband>(timing_.sideband_cycles)};
  quieten(model_);
}

void LinkWires::drive() {
  const int sideband_bits = sideband_in_.bits() / 2;
  for (int die = 0; die < 2; ++die) {
    Direction& direction = from_[die];
    const int to = 1 - die;
    ready_.set(die, 1, cycle_ >= direction.free_cycle ? 1 : 0);
    const bool arrives = !direction.packets.empty() && direction.packets.front().first == cycle_;
    valid_in_.set(to, 1, arrives ? 1 : 0);
    if (arrives) {
      for (int first = to * packet_in_.bits() / 2; const uint64_t word : direction.packets.front().second) {
        packet_in_.set(first, kWordBits, word);
        first += kWordBits;
      }
      direction.packets.pop_front();
    }
    sideband_in_.set(to * sideband_bits, kWordBits, direction.sidebands.front()[0]);
    sideband_in_.set(to * sideband_bits + kWordBits, sideband_bits - kWordBits, direction.sidebands.front()[1]);
    direction.sidebands.pop_front();
  }
}

void LinkWires::collect() {
  const int sideband_bits = sideband_out_.bits() / 2;
  for (int die = 0; die < 2; ++die) {
    Direction& direction = from_[die];
    direction.sidebands.push_back({sideband_out_.get(die * sideband_bits, kWordBits),
                                   sideband_out_.get(die * sideband_bits + kWordBits, sideband_bits - kWordBits)});
    if (cycle_ < direction.free_cycle) continue;
    if (valid_out_.get(die, 1) != 0) {
      take_packet(die);
    } else if (direction.in_message && cycle_ >= direction.refusal_cycle + retry_cycles_) {
      ++counts_.starved_cycles;
    }
  }
  ++cycle_;
}

void LinkWires::take_packet(int die) {
  Direction& direction = from_[die];
  const int first = die * packet_out_.bits() / 2;
  Packet packet{};
  const uint64_t header = packet.back() = packet_out_.get(first + 8 * kMaxPayloadBytes, kWordBits);
  const int payload_bits = 8 * static_cast<int>(std::min<int64_t>(bytes_of(header), kMaxPayloadBytes));
  for (int bit = 0; bit < payload_bits; bit += kWordBits)
    packet[bit / kWordBits] = packet_out_.get(first + bit, std::min(kWordBits, payload_bits - bit));

  const int64_t bytes = bytes_of(header) + overhead_bytes_;
  direction.free_cycle = cycle_ + ceil_div(bytes * full_cycles_, full_bytes_);
  direction.in_message = !is_last(header);
  quiet_cycle_ = std::max(quiet_cycle_, direction.free_cycle + round_trip_cycles_ + retry_cycles_);
  ++counts_.packets;
  if (cycle_ >= direction.refusal_cycle && std::exchange(direction.owes_retry, false))
    counts_.retried += number_of(header) == direction.damaged_number ? 1 : 0;

  // The packets behind a damaged one are dropped anyway, so the simulator draws no errors for them.
  const std::optional<int64_t> wrong =
      cycle_ >= direction.refusal_cycle ? direction.errors.first_among(8 * bytes) : std::nullopt;
  if (wrong) {
    // The overhead may be longer than the header, whose bits then stand for the rest of it.
    const int64_t bit = *wrong < payload_bits ? *wrong : 8 * kMaxPayloadBytes + (*wrong - payload_bits) % kWordBits;
    packet[bit / kWordBits] ^= uint64_t{1} << bit % kWordBits;
    direction.refusal_cycle = direction.free_cycle + round_trip_cycles_;
    direction.damaged_number = number_of(header);
    direction.owes_retry = true;
    ++counts_.damaged;
  }
  direction.packets.emplace_back(direction.free_cycle + timing_.packet_cycles, packet);
}

}  // namespace hardwire
