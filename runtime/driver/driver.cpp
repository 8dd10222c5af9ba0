#include "runtime/driver/driver.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

#include "models/image/host_transfers.h"
#include "models/image/kv_ring.h"

namespace hardwire {
namespace {

namespace bar = registers::bar;
using registers::Completion;
using registers::Descriptor;
using Seconds = std::chrono::duration<double>;

// How often the driver polls the ring of a silent card, in case an interrupt was lost. Assumed: a timer tick.
constexpr std::chrono::milliseconds kTick(1);

}  // namespace

Recoveries& Recoveries::operator+=(const Recoveries& more) {
  polled_completions += more.polled_completions;
  full_rings += more.full_rings;
  timeouts += more.timeouts;
  resets += more.resets;
  resubmitted += more.resubmitted;
  return *this;
}

Driver::Driver(Bus& bus, const Design& design, CompletionTimeout timeout, int log2_ring_entries)
    : bus_(bus),
      device_(bus),
      design_(design),
      timeout_(timeout),
      ring_entries_(1U << log2_ring_entries),
      submissions_(bus.allocate(size_t{ring_entries_} * Descriptor::kWords)),
      completions_(bus.allocate(size_t{ring_entries_} * Completion::kWords)),
      prompts_(design.arch.host.slots) {
  start();
}

Driver::~Driver() { device_.write(bar::kControl, 0); }

bool Driver::reset() {
  if (!bus_.reset_link()) return false;
  ++recoveries.resets;
  std::ranges::fill(completions_.words, 0);
  for (Prompt& prompt : prompts_) release_payload(prompt);
  submission_tail_ = submission_head_ = completion_head_ = 0;
  transfers_end_ = {};
  device_.configure();
  start();
  for (const auto& [adapter, memory] : adapters_) transfer(registers::kLoadAdapter, adapter, memory);
  return true;
}

void Driver::start() {
  check_identity();
  device_.write(bar::kControl, 0);
  poll("the card to stop", timeout_.for_pending(design_.arch.kv.tokens),
       [&] { return device_.read(bar::kStatusBusy) == 0; });
  device_.write(bar::kRings, std::countr_zero(ring_entries_));
  device_.write_pair(bar::kSubmissionLow, submissions_.address);
  device_.write_pair(bar::kCompletionLow, completions_.address);
  device_.write(bar::kControl, bar::kControlEnable.put(1));
  if (device_.read(bar::kStatusBadAccess) != 0) throw CardError("the card refused the set-up of its rings");
}

void Driver::check_identity() {
  if (const uint32_t version = device_.read(bar::kProtocol); version != bar::kProtocolVersion.reset) {
    throw CardError(fmt::format("the card speaks protocol {}, but this driver needs protocol {}", version,
                                bar::kProtocolVersion.reset),
                    "export the card's RTL again with this version of Hardwire");
  }
  if (const uint64_t identity = device_.read_pair(bar::kIdentityLow); identity != design_.identity) {
    throw CardError(
        fmt::format("the card's identity is {:016x}, and the image's is {:016x}", identity, design_.identity),
        "open the image that this card was made from");
  }
}

void Driver::generate(int slot, std::span<const int> pages, std::span<const int> prompt, int max_tokens,
                      std::span<const int> stop_ids, const Sampling& sampling, int start_position, int adapter) {
  if (start_position < 0 || start_position >= std::ssize(prompt)) {
    throw InputError(fmt::format("the start position is {}, but must be at least 0 and below the prompt's length, {}",
                                 start_position, prompt.size()),
                     "start at the prompt's last token or before");
  }
  if (start_position > 0 && has_slot_states(design_)) {
    throw InputError(
        fmt::format("the start position is {}, but must be 0: this chip's rings or recurrent states lie in "
                    "a request's slot, and in no pages that could hold a prefix",
                    start_position),
        "start at 0; or, for sliding layers, compile with --set kv.window_rings=false");
  }
  const int64_t uncached = std::ssize(prompt) - start_position;
  const std::span<const int> sent =
      design_.arch.speculation.method == Speculation::kNgram ? prompt : prompt.last(uncached);
  const int adapter_field = design_.arch.has_lora() ? 1 : 0;
  release_payload(prompts_.at(slot));
  const DmaMemory payload = acquire_payload(adapter_field + pages.size() + sent.size());
  prompts_[slot] = {payload, uncached};
  prompt_tokens_ += uncached;
  std::ranges::copy(sent, std::ranges::copy(pages, std::fill_n(payload.words.begin(), adapter_field, adapter)).out);

  Descriptor descriptor{.command = registers::kGenerate,
                        .slot = static_cast<uint32_t>(slot),
                        .stop_count = static_cast<uint32_t>(stop_ids.size()),
                        .prompt_tokens = static_cast<uint32_t>(prompt.size()),
                        .start_position = static_cast<uint32_t>(start_position),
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

// The bus never frees DMA memory, so the slots share a pool. If each slot kept its largest payload, the total would
// reach host.slots x kv.tokens words.
DmaMemory Driver::acquire_payload(size_t words) {
  const size_t size = std::bit_ceil(words);
  const auto spare = std::ranges::find(spare_payloads_, size, [](const DmaMemory& each) { return each.words.size(); });
  if (spare == spare_payloads_.end()) return bus_.allocate(size);
  const DmaMemory payload = std::exchange(*spare, spare_payloads_.back());
  spare_payloads_.pop_back();
  return payload;
}

void Driver::release_payload(Prompt& prompt) {
  if (!prompt.payload.words.empty()) spare_payloads_.push_back(prompt.payload);
  prompt_tokens_ -= std::exchange(prompt, {}).tokens;
}

void Driver::add_page(int slot, int page) {
  submit({.command = registers::kAddPage, .slot = static_cast<uint32_t>(slot), .pages = static_cast<uint32_t>(page)});
}

// A cancellation goes through the ring, so it can neither overtake its request nor hit the slot's next request.
void Driver::cancel(int slot) { submit({.command = registers::kCancel, .slot = static_cast<uint32_t>(slot)}); }

const DmaMemory& Driver::host_page_memory(int host_page) {
  DmaMemory& memory = host_pages_[host_page];
  if (memory.words.empty()) memory = bus_.allocate(page_words(design_));
  return memory;
}

void Driver::transfer(registers::Command command, int number, const DmaMemory& memory) {
  const Seconds longest(timeout_.per_word_s * static_cast<double>(memory.words.size()));
  transfers_end_ = std::max(transfers_end_, bus_.now()) + std::chrono::duration_cast<BusTime>(longest);
  submit({.command = command, .pages = static_cast<uint32_t>(number), .payload_address = memory.address});
}

void Driver::stage_adapter(int adapter, std::span<const uint32_t> words) {
  DmaMemory& memory = adapters_[adapter];
  if (memory.words.empty()) memory = bus_.allocate(adapter_words(design_));
  std::ranges::copy(words.first(memory.words.size()), memory.words.begin());
}

// The reads follow one another at once, so that the time returned is the load's own.
void Driver::load_adapter(int adapter) {
  transfer(registers::kLoadAdapter, adapter, adapters_.at(adapter));
  for (const BusTime start = bus_.now(), limit = longest_wait();
       device_.read(bar::kSubmissionHeadCount) != submission_tail_;) {
    if (bus_.now() - start >= limit) time_out("an adapter to load", limit);
    if (bus_.now() > transfers_end_) bus_.wait_for_interrupt(bus_.now() + kTick);
  }
}

// Since the last sign of progress.
BusTime Driver::longest_wait() const {
  return timeout_.for_pending(prompt_tokens_) + std::max(transfers_end_ - last_progress_, BusTime());
}

void Driver::submit(const Descriptor& descriptor) {
  const auto full = [&] { return static_cast<uint16_t>(submission_tail_ - submission_head_) == ring_entries_; };
  if (full()) {
    poll("room in the submission ring", longest_wait(), [&] {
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
  while (true) {
    if (const std::optional<Completion> completion = take_completion()) return completion;
    if (!bus_.link_up()) throw CardError("the card has been removed");
    const BusTime now = bus_.now(), limit = longest_wait(), silence = now - last_progress_;
    if (silence >= limit) time_out("a completion", limit);
    if (now >= until) return std::nullopt;
    wait(now + std::min(kTick + silence / 8, limit - silence), until);
  }
}

// Waits for an interrupt, or until `look`, the time to poll the ring without an interrupt.
void Driver::wait(BusTime look, BusTime until) {
  if (!bus_.wait_for_interrupt(std::min(look, until)) && completion_at(completion_head_)) {
    // The completion's interrupt may be just behind the completion.
    const BusTime grace = bus_.now() + kTick;
    if (!bus_.wait_for_interrupt(std::min(grace, until)) && grace <= until) ++recoveries.polled_completions;
  }
  if (completion_at(completion_head_ + ring_entries_ - 1)) ++recoveries.full_rings;
}

std::optional<Completion> Driver::completion_at(uint32_t count) const {
  const auto entry = completions_.words.subspan(size_t{count} % ring_entries_ * Completion::kWords);
  // The phase is in the last word, which is therefore read first.
  const uint32_t last = std::atomic_ref(entry[1]).load(std::memory_order_acquire);
  const Completion completion = Completion::decode(std::array{entry[0], last});
  if (completion.phase == count / ring_entries_ % 2) return std::nullopt;
  return completion;
}

std::optional<Completion> Driver::take_completion() {
  const std::optional<Completion> completion = completion_at(completion_head_);
  if (!completion) return std::nullopt;
  device_.write(bar::kCompletionHead, ++completion_head_);
  last_progress_ = bus_.now();
  if (completion->slot < prompts_.size()) release_payload(prompts_[completion->slot]);
  return completion;
}

// Pauses grow with the time waited, so that a long wait takes few reads.
template <typename Condition>
void Driver::poll(std::string_view what, BusTime limit, const Condition& holds) {
  const BusTime start = bus_.now();
  while (!holds()) {
    const BusTime waited = bus_.now() - start;
    if (waited >= limit) time_out(what, limit);
    bus_.wait_for_interrupt(bus_.now() + waited / 8);
  }
}

void Driver::time_out(std::string_view what, BusTime waited) {
  ++recoveries.timeouts;
  throw CardError(
      fmt::format("waited {:.3g} s for {}, which is longer than a working card takes", Seconds(waited).count(), what));
}

}  // namespace hardwire
