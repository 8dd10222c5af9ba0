#include "sim/card/endpoint.h"

#include <algorithm>

#include "models/image/host_transfers.h"
#include "sim/card/job.h"
#include "sim/execute/executor.h"
#include "sim/kernel/kernel.h"

namespace hardwire {
namespace {

namespace bar = registers::bar;
using registers::Completion;
using registers::Descriptor;

// Pages and adapters move in bursts of 64 KiB, between which completions can pass.
constexpr int kBurstWords = 16'384;
constexpr int kBurstsInFlight = 4;  // Of a load.

// How far one ring counter is ahead of another.
uint32_t ahead(uint32_t counter, uint32_t other) { return bar::kSubmissionTailCount.get(counter - other); }

RegisterFile at_power_on(const Design& design) {
  RegisterFile file(bar::kRegisters);
  file[bar::kIdentityLow] = static_cast<uint32_t>(design.identity);
  file[bar::kIdentityHigh] = design.identity >> 32;
  return file;
}

}  // namespace

Endpoint::Endpoint(const sc_core::sc_module_name& name, const Design& design, Dispatcher& dispatcher,
                   Executor* executor, Activity& activity)
    : Controller(name, design.arch),
      design_(design),
      dispatcher_(dispatcher),
      executor_(executor),
      activity_(activity),
      bar_(at_power_on(design)) {
  SC_METHOD(advance);
  sensitive << dispatcher.completed() << link_freed_;
  dont_initialize();
}

void Endpoint::access(uint32_t offset, std::optional<uint32_t> written) {
  const uint32_t value = access_bar(offset, written);
  if (!written) reply(value);
}

// Every access to a register passes through here.
uint32_t Endpoint::access_bar(uint32_t offset, std::optional<uint32_t> written) {
  const registers::Register* target = bar_.find(offset);
  if (target == nullptr || (written && !is_legal_write(*target, *written))) {
    bar_.set(bar::kStatusBadAccess, 1);
    return ~0U;
  }
  if (written) bar_.write(*target, *written);
  if (written && offset == bar::kControl && bar_.get(bar::kControlEnable) == 0) disable();
  if (offset == bar::kStatus)
    bar_.set(bar::kStatusBusy, responses_due_ > 0 || step_ == Step::kSaving || dispatcher_.busy());
  return bar_[target->offset];
}

bool Endpoint::is_legal_write(const registers::Register& target, uint32_t value) const {
  const bool enabled = bar_.get(bar::kControlEnable) != 0;
  const auto moves_up_to = [&](const registers::Field& doorbell, uint32_t limit) {
    return enabled && ahead(value, bar_.get(doorbell)) <= ahead(limit, bar_.get(doorbell));
  };
  switch (target.offset) {
    case bar::kSubmissionTail:
      return moves_up_to(bar::kSubmissionTailCount, bar_.get(bar::kSubmissionHeadCount) + ring_entries());
    case bar::kCompletionHead: return moves_up_to(bar::kCompletionHeadCount, bar_.get(bar::kCompletionTailCount));
    case bar::kSelfTest: return false;
    default: return target.writable != 0 && (target.setup == 0 || !enabled);
  }
}

void Endpoint::disable() {
  for (const uint32_t offset :
       {bar::kStatus, bar::kSubmissionTail, bar::kSubmissionHead, bar::kCompletionTail, bar::kCompletionHead}) {
    bar_[offset] = 0;
  }
  step_ = Step::kIdle;
  dispatcher_.drop_all();
}

void Endpoint::reset() {
  disable();
  bar_ = at_power_on(design_);
  responses_due_ = 0;
  if (executor_ != nullptr) executor_->drop_adapters();
}

// Starts any DMA that is due: a payload read, a completion write or a descriptor read.
void Endpoint::advance() {
  if (!bus_master()) return;
  if (step_ == Step::kWantingPayload)
    begin_read(Step::kReadingPayload, descriptor_.payload_address, payload_words(design_, descriptor_));
  post_completion();
  move_bursts();
  const uint32_t head = bar_[bar::kSubmissionHead];
  if (step_ == Step::kIdle && responses_due_ == 0 && head != bar_[bar::kSubmissionTail]) {
    const uint64_t address = bar_.pair(bar::kSubmissionLow) + head % ring_entries() * 4 * Descriptor::kWords;
    begin_read(Step::kReadingDescriptor, address, Descriptor::kWords);
  }
}

void Endpoint::begin_read(Step step, uint64_t address, int64_t words) {
  step_ = step;
  read_words_.clear();
  read_refused_ = false;
  responses_due_ = read_host(address, words);
}

void Endpoint::take_answer(const Packet& answer) {
  read_words_.insert(read_words_.end(), answer.data.begin(), answer.data.end());
  read_refused_ |= answer.refused;
  if (--responses_due_ > 0 || step_ == Step::kIdle) return;  // Idle if the card was disabled meanwhile.
  if (read_refused_) return reject(registers::kBadAddress);
  try {
    step_ == Step::kReadingDescriptor ? take_descriptor() : step_ == Step::kLoading ? end_load() : take_payload();
  } catch (...) {  // From the executor.
    Kernel::fail();
  }
}

void Endpoint::take_descriptor() {
  descriptor_ = Descriptor::decode(read_words_);
  if (const auto fault = descriptor_fault(design_, descriptor_)) return reject(*fault);
  const int slot = static_cast<int>(descriptor_.slot);
  if (descriptor_.command == registers::kCancel) {
    dispatcher_.cancel(slot);
    return end_descriptor();
  }
  if (descriptor_.command == registers::kAddPage) {
    dispatcher_.add_page(slot, static_cast<int>(descriptor_.pages));
    return end_descriptor();
  }
  if (descriptor_.command != registers::kGenerate) return begin_transfer();
  if (dispatcher_.taken(slot)) return reject(registers::kBadSlot);
  step_ = Step::kWantingPayload;
}

void Endpoint::take_payload() {
  if (const auto fault = payload_fault(design_, descriptor_, read_words_)) return reject(*fault);
  dispatcher_.begin(static_cast<int>(descriptor_.slot), Job(design_, descriptor_, read_words_));
  end_descriptor();
}

void Endpoint::begin_transfer() {
  const bool saves = descriptor_.command == registers::kSavePage,
             is_page = descriptor_.command != registers::kLoadAdapter;
  step_ = saves ? Step::kSaving : Step::kLoading;
  transfer_words_ = is_page ? page_words(design_) : adapter_words(design_);
  moved_words_ = 0;
  read_words_.clear();
  if (is_page) ++(saves ? activity_.spilled_pages : activity_.restored_pages);
  if (!saves || executor_ == nullptr) return;
  read_words_.resize(transfer_words_);
  executor_->save_page(static_cast<int>(descriptor_.pages), read_words_);
}

void Endpoint::move_bursts() {
  const auto next_burst = [&](Packet::Kind kind) {
    const auto words = static_cast<int>(std::min<int64_t>(kBurstWords, transfer_words_ - moved_words_));
    Packet burst{.kind = kind,
                 .address = descriptor_.payload_address + 4 * moved_words_,
                 .words_wanted = words,
                 .burst_words = words,
                 .is_blank = executor_ == nullptr};
    if (kind == Packet::kMemoryWrite && !burst.is_blank)
      burst.data.assign(read_words_.begin() + moved_words_, read_words_.begin() + moved_words_ + words);
    moved_words_ += words;
    return burst;
  };
  for (;
       step_ == Step::kLoading && !read_refused_ && moved_words_ < transfer_words_ && responses_due_ < kBurstsInFlight;
       ++responses_due_)
    port.send(next_burst(Packet::kMemoryRead));
  if (step_ != Step::kSaving) return;
  if (sc_core::sc_time_stamp() >= link_free()) send_burst(next_burst(Packet::kMemoryWrite));
  moved_words_ == transfer_words_ ? end_descriptor() : link_freed_.notify(link_free() - sc_core::sc_time_stamp());
}

void Endpoint::end_load() {
  if (moved_words_ < transfer_words_) return;
  const auto number = static_cast<int>(descriptor_.pages);
  if (executor_ != nullptr) {
    descriptor_.command == registers::kLoadPage ? executor_->load_page(number, read_words_)
                                                : executor_->load_adapter(number, read_words_);
  }
  end_descriptor();
}

void Endpoint::reject(registers::Fault fault) {
  step_ = Step::kRejecting;
  fault_ = fault;
}

void Endpoint::end_descriptor() {
  step_ = Step::kIdle;
  descriptor_ = {};
  bar_.set(bar::kSubmissionHeadCount, bar_[bar::kSubmissionHead] + 1);
}

// Posts one completion. The next waits until the link has taken this completion and its interrupt.
void Endpoint::post_completion() {
  const auto possible = [&] {
    return (step_ == Step::kRejecting || dispatcher_.has_completion()) &&
           ahead(bar_[bar::kCompletionTail], bar_[bar::kCompletionHead]) < ring_entries();
  };
  const sc_core::sc_time& now = sc_core::sc_time_stamp();
  if (possible() && now >= link_free()) {
    Completion completion{.value = fault_, .slot = descriptor_.slot, .outcome = registers::kRejected};
    if (step_ == Step::kRejecting) {
      end_descriptor();
    } else {
      completion = dispatcher_.take_completion();
    }
    const uint32_t tail = bar_[bar::kCompletionTail];
    completion.phase = 1 - tail / ring_entries() % 2;
    const auto words = completion.encode();
    write_host(bar_.pair(bar::kCompletionLow) + tail % ring_entries() * 4 * Completion::kWords,
               {words.begin(), words.end()});
    bar_.set(bar::kCompletionTailCount, tail + 1);
    interrupt();
  }
  if (possible()) link_freed_.notify(link_free() - now);
}

}  // namespace hardwire
