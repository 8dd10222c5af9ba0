// The wires between the two dies of a Verilated chip: their rate, their latency and their bit errors. The dies do all
// the rest. The wires carry only as many bytes of a packet as its length says.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <utility>

#include "models/image/design.h"
#include "rtl/export/links.h"
#include "sim/links/bit_errors.h"
#include "sim/verilated/model.h"

namespace hardwire {

// Of both directions.
struct WireCounts {
  int64_t packets = 0, damaged = 0;
  int64_t retried = 0;         // Damaged packets that were the first to be sent again, after the refusal.
  int64_t starved_cycles = 0;  // The wire was free in mid-message, with no retry to wait for.
};

// Throws an InputError unless the link's times are whole cycles, as they must be for a port on the die's clock to
// keep the simulator's.
void check_whole_cycles(const Design& design);

class LinkWires {
 public:
  LinkWires(const Design& design, RtlModel& model, WireCounts& counts);

  // Once in each cycle: drive() before the model settles, and collect() after.
  void drive();
  void collect();

  bool active() const { return cycle_ < quiet_cycle_; }
  void clear();  // Drops all that is in flight.
  static void quieten(RtlModel& model);

 private:
  using Packet = std::array<uint64_t, kMaxPayloadBytes / 8 + 1>;  // The payload, then the header and CRC.
  using Sideband = std::array<uint64_t, 2>;

  struct Direction {
    BitErrors errors;
    std::deque<std::pair<int64_t, Packet>> packets;  // Each with its cycle of arrival.
    std::deque<Sideband> sidebands;
    int64_t free_cycle = 0;
    int64_t refusal_cycle = 0;  // When the sender has heard of the latest damage.
    uint64_t damaged_number = 0;
    bool in_message = false, owes_retry = false;
  };

  void take_packet(int die);

  const WireTiming timing_;
  const int64_t overhead_bytes_, full_bytes_, full_cycles_, round_trip_cycles_, retry_cycles_;
  RtlModel& model_;
  const RtlPort valid_out_, ready_, packet_out_, valid_in_, packet_in_, sideband_out_, sideband_in_;
  WireCounts& counts_;
  std::array<Direction, 2> from_;  // By the sending die.
  int64_t cycle_ = 0, quiet_cycle_ = 0;
};

}  // namespace hardwire
