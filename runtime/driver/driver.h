// Speaks the card's protocol: descriptors in, completions out. A wait that passes its deadline throws CardError.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "models/chip/design.h"
#include "models/chip/sampling.h"
#include "rtl/registers/registers.h"
#include "runtime/bus/bus.h"
#include "runtime/driver/device.h"

namespace hardwire {

class Driver {
 public:
  // Refuses a card that was not made from `design`, and drops whatever an earlier driver left running.
  Driver(Bus& bus, const Design& design, int log2_ring_entries = registers::bar::kRingsLog2Entries.reset);
  ~Driver();
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  // Starts a request in a slot whose last request has ended.
  void generate(int slot, std::span<const int> pages, std::span<const int> prompt, int max_tokens,
                std::span<const int> stop_ids, const Sampling& sampling);
  void cancel(int slot);
  void submit(const registers::Descriptor& descriptor);

  // The next completion, or nothing if the clock reaches `until` first. Call it only while the card owes one.
  std::optional<registers::Completion> next_completion(BusTime until = BusTime::max());

 private:
  void check_identity(const Design& design);
  std::optional<registers::Completion> take_completion();
  template <typename Condition>
  void poll(std::string_view what, const Condition& holds);
  [[noreturn]] void give_up(std::string_view what);

  Bus& bus_;
  Device device_;
  const BusTime patience_;
  BusTime last_progress_{};
  const uint32_t ring_entries_;
  DmaMemory submissions_, completions_;
  std::vector<DmaMemory> payloads_;  // For each slot.
  uint16_t submission_tail_ = 0, submission_head_ = 0, completion_head_ = 0;
};

}  // namespace hardwire
