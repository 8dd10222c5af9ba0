// Speaks the card's protocol: descriptors in, completions out. A wait that passes its deadline throws CardError.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "models/image/design.h"
#include "models/isa/sampling.h"
#include "rtl/spec/registers.h"
#include "runtime/bus/bus.h"
#include "runtime/driver/completion_timeout.h"
#include "runtime/driver/device.h"

namespace hardwire {

// Counts of the recoveries from faults.
struct Recoveries {
  int64_t polled_completions = 0;  // Found by the timer, with no interrupt.
  int64_t full_rings = 0;          // The driver woke to a full completion ring.
  int64_t timeouts = 0;
  int64_t resets = 0;
  int64_t resubmitted = 0;  // Requests that a reset dropped.

  Recoveries& operator+=(const Recoveries& more);
};

class Driver {
 public:
  // Refuses a card that was not made from `design`, and drops whatever an earlier driver left running. The bus and the
  // design must outlive the driver.
  Driver(Bus& bus, const Design& design, CompletionTimeout timeout,
         int log2_ring_entries = registers::bar::kRingsLog2Entries.reset);
  ~Driver();
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;

  // Starts a request in a slot whose last request has ended. The pages must have room for the prompt. The request
  // pauses whenever its pages are full, until add_page() gives it another.
  //
  // The card computes the prompt from `start_position` on, so the pages must already hold the KV of all earlier
  // positions. Throws InputError unless the start lies within the prompt, whose last token gives the first logits.
  void generate(int slot, std::span<const int> pages, std::span<const int> prompt, int max_tokens,
                std::span<const int> stop_ids, const Sampling& sampling, int start_position = 0, int adapter = 0);
  void add_page(int slot, int page);
  void cancel(int slot);
  void submit(const registers::Descriptor& descriptor);

  // Copy a KV page to one of the host's pages, and back. Later descriptors wait for the copy, so the caller need not.
  void save_page(int page, int host_page) { transfer(registers::kSavePage, page, host_page_memory(host_page)); }
  void load_page(int page, int host_page) { transfer(registers::kLoadPage, page, host_page_memory(host_page)); }

  // The driver keeps each adapter in host memory, and loads it again after a reset. Adapters count from 1.
  void stage_adapter(int adapter, std::span<const uint32_t> words);
  void load_adapter(int adapter);  // Returns once the card holds it.

  // The next completion, or nothing if the clock reaches `until` first. Call it only while a completion is outstanding.
  std::optional<registers::Completion> next_completion(BusTime until = BusTime::max());

  // Resets the card, which drops every request, and opens it again. False if the bus refuses the reset.
  bool reset();

  Recoveries recoveries;

 private:
  // A request that the card has not answered yet, and so may still have to read.
  struct Prompt {
    DmaMemory payload;
    int64_t tokens = 0;
  };

  DmaMemory acquire_payload(size_t words);
  void release_payload(Prompt& prompt);
  const DmaMemory& host_page_memory(int host_page);
  void transfer(registers::Command command, int number, const DmaMemory& memory);
  BusTime longest_wait() const;
  void start();
  void check_identity();
  std::optional<registers::Completion> completion_at(uint32_t count) const;
  void wait(BusTime look, BusTime until);
  std::optional<registers::Completion> take_completion();
  template <typename Condition>
  void poll(std::string_view what, BusTime limit, const Condition& holds);
  [[noreturn]] void time_out(std::string_view what, BusTime waited);

  Bus& bus_;
  Device device_;
  const Design& design_;
  const CompletionTimeout timeout_;
  BusTime last_progress_{};
  BusTime transfers_end_{};  // A healthy card has made all the bulk transfers by then.
  const uint32_t ring_entries_;
  DmaMemory submissions_, completions_;
  std::vector<Prompt> prompts_;  // For each slot.
  int64_t prompt_tokens_ = 0;    // The sum over `prompts_`.
  std::vector<DmaMemory> spare_payloads_;
  std::map<int, DmaMemory> host_pages_, adapters_;
  uint16_t submission_tail_ = 0, submission_head_ = 0, completion_head_ = 0;
};

}  // namespace hardwire
