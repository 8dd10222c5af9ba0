#include "sim/card/endpoint.h"

#include "sim/card/job.h"

namespace hardwire {
namespace {

namespace bar = registers::bar;
using registers::Completion;
using registers::Descriptor;

// How far one ring counter is ahead of another.
uint32_t ahead(uint32_t counter, uint32_t other) { return bar::kSubmissionTailCount.get(counter - other); }

RegisterFile at_power_on(const Design& design) {
  RegisterFile file(bar::kRegisters);
  file[bar::kIdentityLow] = static_cast<uint32_t>(design.identity);
  file[bar::kIdentityHigh] = design.identity >> 32;
  return file;
}

}  // namespace

Endpoint::Endpoint(const sc_core::sc_module_name& name, const Design& design, Dispatcher& dispatcher)
    : Controller(name, design.arch), design_(design), dispatcher_(dispatcher), bar_(at_power_on(design)) {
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
  if (offset == bar::kStatus) bar_.set(bar::kStatusBusy, responses_due_ > 0 || dispatcher_.busy());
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
}

// Starts any DMA that is due: a payload read, a completion write or a descriptor read.
void Endpoint::advance() {
  if (!bus_master()) return;
  if (step_ == Step::kWantingPayload)
    begin_read(Step::kReadingPayload, descriptor_.payload_address, payload_words(descriptor_));
  post_completion();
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
  step_ == Step::kReadingDescriptor ? take_descriptor() : take_payload();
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
  if (dispatcher_.taken(slot)) return reject(registers::kBadSlot);
  step_ = Step::kWantingPayload;
}

void Endpoint::take_payload() {
  if (const auto fault = payload_fault(design_, descriptor_, read_words_)) return reject(*fault);
  dispatcher_.begin(static_cast<int>(descriptor_.slot), Job(descriptor_, read_words_));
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
