// A first-in, first-out queue that delivers each packet after its delay.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <systemc>
#include <utility>

#include "sim/pcie/port.h"

namespace hardwire {

class DelayLine : public sc_core::sc_module {
 public:
  SC_HAS_PROCESS(DelayLine);

  DelayLine(const sc_core::sc_module_name& name, std::function<void(Packet)> arrived)
      : sc_module(name), arrived_(std::move(arrived)) {
    SC_METHOD(hand_on);
    sensitive << due_;
    dont_initialize();
  }

  // The packet also waits for all earlier packets.
  void push(Packet packet, const sc_core::sc_time& delay) {
    if (packets_.empty()) due_.notify(delay);
    const sc_core::sc_time due = sc_core::sc_time_stamp() + delay;
    packets_.emplace_back(packets_.empty() ? due : std::max(due, packets_.back().first), std::move(packet));
  }

  void clear() {
    packets_.clear();
    due_.cancel();
  }

 private:
  void hand_on() {
    Packet packet = std::move(packets_.front().second);
    packets_.pop_front();
    if (!packets_.empty()) due_.notify(packets_.front().first - sc_core::sc_time_stamp());
    arrived_(std::move(packet));
  }

  std::function<void(Packet)> arrived_;
  std::deque<std::pair<sc_core::sc_time, Packet>> packets_;
  sc_core::sc_event due_;
};

}  // namespace hardwire
