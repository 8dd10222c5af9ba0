#include "sim/card/endpoint.h"

#include <algorithm>
#include <utility>

#include "sim/card/job.h"

namespace hardwire {
namespace {

namespace bar = registers::bar;
namespace config = registers::config;
using registers::Completion;
using registers::Descriptor;

// How far one ring counter is ahead of another.
uint32_t ahead(uint32_t counter, uint32_t other) { return bar::kSubmissionTailCount.get(counter - other); }

}  // namespace

Endpoint::Endpoint(const sc_core::sc_module_name& name, const Design& design, Dispatcher& dispatcher)
    : sc_module(name),
      port([this](const Packet& packet, sc_core::sc_time& /*delay*/) { receive(packet); }),
      design_(design),
      dispatcher_(dispatcher) {
  bar_[bar::kIdentityLow] = static_cast<uint32_t>(design.identity);
  bar_[bar::kIdentityHigh] = design.identity >> 32;
  SC_METHOD(advance);
  sensitive << dispatcher.completed() << link_freed_;
  dont_initialize();
}

void Endpoint::receive(const Packet& packet) {
  const auto written = packet.data.empty() ? std::nullopt : std::optional(packet.data.front());
  const uint64_t offset = packet.address - (config_.pair(config::kBarLow) & ~uint64_t{bar::kBytes - 1});
  const bool in_bar = config_.get(config::kCommandMemoryEnable) != 0 && offset < bar::kBytes;
  switch (packet.kind) {
    case Packet::kConfigRead: port.send({.data = {access_config(packet.address, written)}}); break;
    case Packet::kConfigWrite:
      access_config(packet.address, written);
      port.send({});
      break;
    case Packet::kMemoryRead:
      port.send(in_bar ? Packet{.data = {access_bar(offset, written)}} : Packet{.refused = true});
      break;
    case Packet::kMemoryWrite:
      if (in_bar) access_bar(offset, written);
      break;
    case Packet::kAnswer: take_answer(packet); break;
  }
  advance();
}

uint32_t Endpoint::access_config(uint64_t offset, std::optional<uint32_t> written) {
  const registers::Register* target = config_.find(offset);
  if (target == nullptr) return 0;
  if (written) config_.write(*target, *written);
  return config_[target->offset];
}

// Every access to a register passes through here.
uint32_t Endpoint::access_bar(uint64_t offset, std::optional<uint32_t> written) {
  const registers::Register* target = bar_.find(offset);
  if (target == nullptr || (written && !may_write(*target, *written))) {
    bar_.set(bar::kStatusBadAccess, 1);
    return ~0U;
  }
  if (written) bar_.write(*target, *written);
  if (written && offset == bar::kControl && bar_.get(bar::kControlEnable) == 0) disable();
  if (offset == bar::kStatus) bar_.set(bar::kStatusBusy, answers_due_ > 0 || dispatcher_.busy());
  return bar_[target->offset];
}

bool Endpoint::may_write(const registers::Register& target, uint32_t value) const {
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

// Does whatever the card can do unasked.
void Endpoint::advance() {
  if (config_.get(config::kCommandBusMaster) == 0) return;
  send_interrupt();
  post_completion();
  const uint32_t head = bar_[bar::kSubmissionHead];
  if (step_ == Step::kIdle && answers_due_ == 0 && head != bar_[bar::kSubmissionTail]) {
    const uint64_t address = bar_.pair(bar::kSubmissionLow) + head % ring_entries() * 4 * Descriptor::kWords;
    read_host(Step::kReadingDescriptor, address, Descriptor::kWords);
  }
}

// Each request is answered by one packet.
void Endpoint::read_host(Step step, uint64_t address, int64_t words) {
  step_ = step;
  read_words_.clear();
  read_refused_ = false;
  const int64_t most = design_.arch.pcie.max_payload_bytes / 4;
  for (int64_t first = 0; first < words; first += most) {
    ++answers_due_;
    const int wanted = static_cast<int>(std::min(most, words - first));
    port.send({.kind = Packet::kMemoryRead, .address = address + 4 * first, .words_wanted = wanted});
  }
}

void Endpoint::take_answer(const Packet& answer) {
  read_words_.insert(read_words_.end(), answer.data.begin(), answer.data.end());
  read_refused_ |= answer.refused;
  if (--answers_due_ > 0 || step_ == Step::kIdle) return;  // Idle if the card was disabled meanwhile.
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
  if (dispatcher_.taken(slot)) return reject(registers::kBadSlot);
  read_host(Step::kReadingPayload, descriptor_.payload_address, descriptor_.pages + descriptor_.prompt_tokens);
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

// One at a time: the next waits until the link has taken this one and its interrupt.
void Endpoint::post_completion() {
  const auto possible = [&] {
    return (step_ == Step::kRejecting || dispatcher_.has_completion()) &&
           ahead(bar_[bar::kCompletionTail], bar_[bar::kCompletionHead]) < ring_entries();
  };
  const sc_core::sc_time& now = sc_core::sc_time_stamp();
  if (possible() && now >= link_free_) {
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
    bar_.set(bar::kVectorPendingHeld, config_.get(config::kMsixEnable));
    send_interrupt();
  }
  if (possible()) link_freed_.notify(link_free_ - now);
}

void Endpoint::send_interrupt() {
  if (bar_.get(bar::kVectorPendingHeld) == 0 || bar_.get(bar::kVectorControlMasked) != 0 ||
      config_.get(config::kMsixMasked) != 0 || config_.get(config::kMsixEnable) == 0) {
    return;
  }
  bar_.set(bar::kVectorPendingHeld, 0);
  write_host(bar_.pair(bar::kVectorLow), {bar_[bar::kVectorData]});
}

void Endpoint::write_host(uint64_t address, std::vector<uint32_t> words) {
  link_free_ = sc_core::sc_time_stamp() +
               port.send({.kind = Packet::kMemoryWrite, .address = address, .data = std::move(words)});
}

}  // namespace hardwire
