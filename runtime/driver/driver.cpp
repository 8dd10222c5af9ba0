#include "runtime/driver/driver.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>

namespace hardwire {
namespace {

namespace bar = registers::bar;
using registers::Completion;
using registers::Descriptor;
using Seconds = std::chrono::duration<double>;

// A working card is never silent for longer than it takes to fill its whole KV cache, fetching and running one token at
// a time with nothing overlapped. A second more allows for the host.
BusTime patience_for(const Design& design) {
  const int64_t rows = design.arch.kv.tokens / design.kv.banks + 1;
  double cycles = 0;
  for (const Instruction& step : design.program.instructions) {
    cycles += static_cast<double>(std::max(step.timing.latency(rows), step.timing.occupancy(rows)));
  }
  for (const Stage& stage : design.stages) cycles += stage.send_cycles_per_token + stage.send_wire_cycles;
  const double token_ns = 2 * design.arch.pcie.latency_ns + 1e3 * cycles / design.arch.clock_mhz;
  const Seconds patience(1 + 1e-9 * token_ns * design.arch.kv.tokens);
  return std::chrono::duration_cast<BusTime>(std::min(patience, Seconds(BusTime::max() / 4)));
}

}  // namespace

Driver::Driver(Bus& bus, const Design& design, int log2_ring_entries)
    : bus_(bus),
      device_(bus),
      patience_(patience_for(design)),
      ring_entries_(1U << log2_ring_entries),
      submissions_(bus.allocate(size_t{ring_entries_} * Descriptor::kWords)),
      completions_(bus.allocate(size_t{ring_entries_} * Completion::kWords)),
      payloads_(design.arch.host.slots) {
  check_identity(design);
  device_.write(bar::kControl, 0);
  poll("the card to stop", [&] { return device_.read(bar::kStatusBusy) == 0; });
  device_.write(bar::kRings, log2_ring_entries);
  device_.write_pair(bar::kSubmissionLow, submissions_.address);
  device_.write_pair(bar::kCompletionLow, completions_.address);
  device_.write(bar::kControl, bar::kControlEnable.put(1));
  if (device_.read(bar::kStatusBadAccess) != 0) throw CardError("the card refused the set-up of its rings");
}

Driver::~Driver() { device_.write(bar::kControl, 0); }

void Driver::check_identity(const Design& design) {
  if (const uint32_t version = device_.read(bar::kProtocol); version != bar::kProtocolVersion.reset) {
    throw CardError(
        fmt::format("the card speaks protocol {}, and this driver {}", version, bar::kProtocolVersion.reset));
  }
  if (const uint64_t identity = device_.read_pair(bar::kIdentityLow); identity != design.identity) {
    throw CardError(
        fmt::format("the card's identity is {:016x}, and the image's is {:016x}", identity, design.identity),
        "open the image that this card was made from");
  }
}

void Driver::generate(int slot, std::span<const int> pages, std::span<const int> prompt, int max_tokens,
                      std::span<const int> stop_ids, const Sampling& sampling) {
  DmaMemory& payload = payloads_.at(slot);
  const size_t words = pages.size() + prompt.size();
  if (payload.words.size() < words) payload = bus_.allocate(std::bit_ceil(words));
  std::ranges::copy(prompt, std::ranges::copy(pages, payload.words.begin()).out);
  Descriptor descriptor{.command = registers::kGenerate,
                        .slot = static_cast<uint32_t>(slot),
                        .stop_count = static_cast<uint32_t>(stop_ids.size()),
                        .prompt_tokens = static_cast<uint32_t>(prompt.size()),
                        .max_tokens = static_cast<uint32_t>(max_tokens),
                        .pages = static_cast<uint32_t>(pages.size()),
                        .payload_address = payload.address,
                        .seed = sampling.seed,
                        .inverse_temperature = sampling.inverse_temperature,
                        .top_p = sampling.top_p,
                        .top_k = sampling.top_k};
  for (size_t i = 0; i < stop_ids.size(); ++i) descriptor.stop_ids.at(i) = stop_ids[i];
  submit(descriptor);
}

// A cancellation goes through the ring, so it can neither overtake its request nor hit the slot's next one.
void Driver::cancel(int slot) { submit({.command = registers::kCancel, .slot = static_cast<uint32_t>(slot)}); }

void Driver::submit(const Descriptor& descriptor) {
  const auto full = [&] { return static_cast<uint16_t>(submission_tail_ - submission_head_) == ring_entries_; };
  if (full()) {
    poll("room in the submission ring", [&] {
      submission_head_ = device_.read(bar::kSubmissionHeadCount);
      return !full();
    });
  }
  const size_t entry = submission_tail_ % ring_entries_;
  std::ranges::copy(descriptor.encode(), submissions_.words.subspan(entry * Descriptor::kWords).begin());
  std::atomic_thread_fence(std::memory_order_release);
  device_.write(bar::kSubmissionTail, ++submission_tail_);
  last_progress_ = bus_.now();
}

std::optional<Completion> Driver::next_completion(BusTime until) {
  const BusTime deadline = last_progress_ + patience_;
  while (true) {
    if (const std::optional<Completion> completion = take_completion()) return completion;
    if (bus_.now() >= deadline) give_up("a completion");
    if (bus_.now() >= until) return std::nullopt;
    bus_.wait_for_interrupt(std::min(deadline, until));
  }
}

std::optional<Completion> Driver::take_completion() {
  const auto entry = completions_.words.subspan(size_t{completion_head_} % ring_entries_ * Completion::kWords);
  // The phase is in the last word, which is therefore read first.
  const uint32_t last = std::atomic_ref(entry[1]).load(std::memory_order_acquire);
  const Completion completion = Completion::decode(std::array{entry[0], last});
  if (completion.phase == completion_head_ / ring_entries_ % 2) return std::nullopt;
  device_.write(bar::kCompletionHead, ++completion_head_);
  last_progress_ = bus_.now();
  return completion;
}

// Pauses grow with the time waited, so that a long wait takes few reads.
template <typename Condition>
void Driver::poll(std::string_view what, const Condition& holds) {
  const BusTime start = bus_.now();
  while (!holds()) {
    const BusTime waited = bus_.now() - start;
    if (waited >= patience_) give_up(what);
    bus_.wait_for_interrupt(bus_.now() + waited / 8);
  }
}

void Driver::give_up(std::string_view what) {
  throw CardError(fmt::format("waited {:.3g} s for {}, which is longer than a working card takes",
                              Seconds(patience_).count(), what));
}

}  // namespace hardwire
