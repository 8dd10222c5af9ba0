#include "sim/pcie/root_complex.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/support/error.h"
#include "models/support/integers.h"

namespace hardwire {
namespace {

using sc_core::sc_time;

// All above 4 GiB, so that a lost upper half of an address shows.
constexpr uint64_t kMemoryAddress = 0x1'0000'0000;
constexpr BusResources kResources{.window_address = 0x4000'0000'0000,
                                  .window_bytes = 1 << 28,
                                  .interrupt_address = 0x8000'0000'0000,
                                  .interrupt_data = 0x41};
constexpr int kPageBytes = 4096;
constexpr std::chrono::milliseconds kAnswerTimeout(50);  // The longest of PCIe's default range.
constexpr std::chrono::milliseconds kResetTime(100);     // PCIe gives a device this long before the first request.
constexpr std::chrono::days kLongestRun(90);             // Picoseconds last 106 days, and deadlines lie ahead.

// SystemC counts picoseconds too.
sc_time from_bus(BusTime time) { return sc_time::from_value(time.count()); }

}  // namespace

RootComplex::RootComplex(const sc_core::sc_module_name& name, const Architecture& arch, const Kernel& kernel,
                         FaultInjector& faults)
    : sc_module(name),
      port([this](Packet packet, sc_time& /*delay*/) { receive(std::move(packet)); }),
      kernel_(kernel),
      faults_(faults),
      memory_latency_(from_ns(arch.host.memory_latency_ns)),
      interrupt_latency_(from_ns(arch.host.interrupt_latency_ns)),
      reads_("reads", [this](const Packet& read) { serve_read(read); }),
      writes_("writes", [this](const Packet& write) { apply_write(write); }),
      next_address_(kMemoryAddress) {}

BusResources RootComplex::resources() const { return kResources; }

uint32_t RootComplex::read_config(uint32_t offset) {
  return request_and_wait({.kind = Packet::kConfigRead, .address = offset});
}

void RootComplex::write_config(uint32_t offset, uint32_t value) {
  request_and_wait({.kind = Packet::kConfigWrite, .address = offset, .data = {value}});
}

uint32_t RootComplex::read_register(uint64_t address) {
  return request_and_wait({.kind = Packet::kMemoryRead, .address = address, .words_wanted = 1});
}

void RootComplex::write_register(uint64_t address, uint32_t value) {
  kernel_.enter();
  port.send({.kind = Packet::kMemoryWrite, .address = address, .data = {value}});
}

DmaMemory RootComplex::allocate(size_t words) {
  const uint64_t address = next_address_;
  next_address_ += round_up(4 * static_cast<int64_t>(words), kPageBytes) + kPageBytes;  // A gap catches overruns.
  auto* zeros = static_cast<uint32_t*>(std::calloc(words, sizeof(uint32_t)));
  if (zeros == nullptr) throw std::bad_alloc();
  memory_.emplace(address, Allocation{{zeros, &std::free}, words});
  return {{zeros, words}, address};
}

bool RootComplex::wait_for_interrupt(BusTime deadline) {
  kernel_.enter();
  run_until(deadline, [&] { return interrupted_; });
  if (interrupted_ && faults_.strikes(kFullRing)) run_for(faults_.stall());
  return std::exchange(interrupted_, false);
}

// Without an injected fault, a silent card is a mistake in a model or in a deadline, which a reset would hide.
bool RootComplex::reset_link() {
  if (!link_up_ || !faults_.has_struck()) return false;
  kernel_.enter();
  resetting_ = true;
  reads_.clear();
  port.send({.kind = Packet::kLinkDown});
  run_for(kResetTime);
  resetting_ = false;
  unanswered_ = 0;
  return true;
}

BusTime RootComplex::now() const { return BusTime(kernel_.now().value()); }

uint32_t RootComplex::request_and_wait(Packet request) {
  kernel_.enter();
  ++unanswered_;
  port.send(std::move(request));
  run_until(now() + kAnswerTimeout, [&] { return unanswered_ == 0 || !link_up_; });
  return unanswered_ == 0 ? answer_ : kNoAnswer;
}

// Whatever can change the condition pauses the kernel.
template <typename Condition>
void RootComplex::run_until(BusTime deadline, const Condition& holds) {
  while (!holds() && now() < deadline) {
    if (now() > kLongestRun) {
      throw InputError(fmt::format("the card would work for more than {} days", kLongestRun.count()),
                       "a smaller workload, or --fidelity estimate");
    }
    Kernel::run_for(from_bus(deadline - now()));
  }
}

void RootComplex::run_for(BusTime duration) {
  run_until(now() + duration, [] { return false; });
}

void RootComplex::receive(Packet packet) {
  if (resetting_ && packet.kind != Packet::kLinkDown) return;
  if (packet.kind == Packet::kMemoryRead) {
    const sc_time stall = faults_.strikes(kStalledDma) ? from_bus(faults_.stall()) : sc_core::SC_ZERO_TIME;
    reads_.push(std::move(packet), memory_latency_ + stall);
  } else if (packet.burst_words > 0) {
    apply_write(packet);  // At once, since a read that follows it must find it.
  } else if (packet.kind != Packet::kAnswer) {
    // Data is held back as long as interrupts are. Otherwise a driver woken for one token would find later tokens
    // early, and a short reply would seem faster than the chip.
    writes_.push(std::move(packet), interrupt_latency_);
  } else {
    answer_ = packet.data.empty() ? kNoAnswer : packet.data.front();
    --unanswered_;
    sc_core::sc_pause();
  }
}

void RootComplex::serve_read(const Packet& read) {
  const std::span<uint32_t> words = memory_at(read.address, read.words_wanted);
  Packet answer{.kind = Packet::kAnswer, .refused = words.empty(), .burst_words = words.empty() ? 0 : read.burst_words};
  if (!read.is_blank) answer.data.assign(words.begin(), words.end());
  port.send(std::move(answer));
}

void RootComplex::apply_write(const Packet& write) {
  if (write.kind == Packet::kLinkDown) {
    link_up_ = false;
    raise_interrupt();
  } else if (write.address == kResources.interrupt_address && !write.data.empty() &&
             write.data.front() == kResources.interrupt_data) {
    if (!faults_.strikes(kLostInterrupt)) raise_interrupt();
  } else if (const std::span<uint32_t> words = memory_at(write.address, write.data.size()); !words.empty()) {
    std::ranges::copy(write.data, words.begin());
  }
}

void RootComplex::raise_interrupt() {
  interrupted_ = true;
  if (interrupt_observer) interrupt_observer();
  sc_core::sc_pause();
}

// Empty unless all the words lie in one allocation.
std::span<uint32_t> RootComplex::memory_at(uint64_t address, size_t words) {
  const auto after = memory_.upper_bound(address);
  if (after == memory_.begin()) return {};
  auto& [start, allocation] = *std::prev(after);
  const uint64_t first = (address - start) / 4;
  if (first + words > allocation.size) return {};
  return {allocation.words.get() + first, words};
}

}  // namespace hardwire
