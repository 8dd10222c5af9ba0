// One side of the host interface misbehaves, as the input says. A faulty host's card must serve or reject each
// descriptor, and then serve the next driver. A faulty card's engine must keep its promises or throw CardError.
#include <vector>

#include "runtime/engine/engine.h"
#include "runtime/engine/timeout_bound.h"
#include "sim/execute/executor.h"
#include "sim/system/system.h"
#include "tests/fuzz/chips.h"
#include "tests/fuzz/choices.h"
#include "tests/fuzz/fuzz.h"
#include "tests/runtime/driver/relayed_bus.h"

namespace hardwire::testing {
namespace {

using namespace registers;
using namespace std::chrono_literals;

constexpr int kMostActions = 48;

// Mostly small, as counts and indices are.
uint32_t choose_word(Choices& choices) {
  switch (choices.below(4)) {
    case 0: return choices.number(4);
    case 1: return 1U << choices.below(32);
    case 2: return ~choices.below(4);
    default: return choices.below(80);
  }
}

void sleep(Bus& bus, BusTime duration) {
  for (const BusTime end = bus.now() + duration; bus.now() < end;) bus.wait_for_interrupt(end);
}

std::vector<int> reply_on(Bus& bus, const Design& design) {
  Engine engine(bus, design, 1);
  std::vector<int> tokens;
  engine.submit({{1, 2}, 2}, [&](const Output& output) { tokens.push_back(*output.token); });
  engine.run();
  return tokens;
}

class FaultyHost {
 public:
  FaultyHost(Bus& bus, const Design& design, Choices& choices)
      : bus_(bus), design_(design), choices_(choices), ring_entries_(1 << choices.below(4)) {}

  void run() {
    try {
      for (int action = 0; action < kMostActions && !choices_.empty(); ++action) act();
      drain();
    } catch (const CardError& error) {
      expect(meddled_, error.what());
    }
  }

 private:
  void act() {
    switch (choices_.below(8)) {
      case 0: return sleep(bus_, 50ns * choices_.below(256));
      case 1: return drain();
      case 2: return submit({.command = kCancel, .slot = choices_.below(design_.arch.host.slots + 1)});
      case 3: return meddle();
      default: return submit(spoiled_request());
    }
  }

  Descriptor spoiled_request() {
    const DmaMemory payload = bus_.allocate(64);
    const uint32_t pages = 1 + choices_.below(2);
    payload.words[1] = 1;
    auto words = Descriptor{.command = kGenerate,
                            .slot = choices_.below(design_.arch.host.slots),
                            .prompt_tokens = 1 + choices_.below(18),
                            .max_tokens = 1 + choices_.below(6),
                            .pages = pages,
                            .payload_address = payload.address,
                            .top_p = 1 << Sampling::kFractionBits}
                     .encode();
    for (uint32_t changes = choices_.below(4); changes > 0; --changes) {
      const uint32_t place = choices_.below(2 * words.size());
      (place < words.size() ? words[place] : payload.words[place - words.size()]) ^= choose_word(choices_);
    }
    return Descriptor::decode(words);
  }

  // With more than a ring's worth unread, a sound card too would keep the driver waiting.
  void submit(const Descriptor& descriptor) {
    if (owed_ >= ring_entries_) drain();
    driver_.submit(descriptor);
    const bool has_slot = int64_t{descriptor.slot} < design_.arch.host.slots;
    const bool adds_a_page = descriptor.command == kAddPage && int64_t{descriptor.pages} < design_.kv.pages;
    if (has_slot && (descriptor.command == kCancel || adds_a_page)) return;
    ++owed_;
    // A request that is short of pages would wait for them for ever.
    const bool is_short =
        int64_t{descriptor.prompt_tokens} + descriptor.max_tokens > int64_t{descriptor.pages} * design_.kv.page_tokens;
    if (!has_slot || descriptor.command != kGenerate || !is_short) return;
    driver_.cancel(static_cast<int>(descriptor.slot));
  }

  void drain() {
    while (owed_ > 0) {
      const Completion completion = *driver_.next_completion();
      if (completion.outcome != kToken) --owed_;
      const bool is_sound = completion.outcome == kRejected
                                ? completion.value >= kBadCommand && completion.value <= kBadToken
                                : completion.outcome < kRejected &&
                                      int64_t{completion.slot} < design_.arch.host.slots &&
                                      int64_t{completion.value} < design_.program.vocabulary;
      expect(meddled_ || is_sound, "a completion has a token or a fault");
    }
  }

  // Behind the driver's back, after which the card owes it nothing.
  void meddle() {
    meddled_ = true;
    const uint32_t kind = choices_.below(8);
    const uint32_t offset = kind % 4 == 0 ? choices_.number(2)
                            : kind < 4    ? choices_.among(config::kRegisters).offset
                                          : choices_.among(bar::kRegisters).offset;
    const uint64_t address = bus_.resources().window_address + offset;
    if (kind < 4) {
      bus_.write_config(offset, (kind == 1 ? 0 : bus_.read_config(offset)) ^ choose_word(choices_));
    } else {
      bus_.write_register(address, (kind == 5 ? 0 : bus_.read_register(address)) ^ choose_word(choices_));
    }
  }

  Bus& bus_;
  const Design& design_;
  Choices& choices_;
  const int ring_entries_;
  Driver driver_{bus_, design_, timeout_bound(design_), ceil_log2(ring_entries_)};
  int owed_ = 0;  // Descriptors that have not had their last completion.
  bool meddled_ = false;
};

void misuse_card(const TinyChip& chip, Choices& choices) {
  std::optional<Executor> executor;
  if (chip.rom) executor.emplace(chip.design, *chip.rom, 1);
  System system(chip.design, executor ? &*executor : nullptr);
  const std::vector<int> before = reply_on(system.bus(), chip.design);
  FaultyHost(system.bus(), chip.design, choices).run();
  // The rings may point at memory that the next driver will get, so the card is stopped first.
  Device device(system.bus());
  device.write(bar::kControl, 0);
  device.read(bar::kStatus);
  sleep(system.bus(), 1s);
  expect(reply_on(system.bus(), chip.design) == before, "the next driver gets the same reply as the first");
}

// Changes what the driver reads from the registers, and what it finds in the completion ring when it wakes.
class FaultyCard : public RelayedBus {
 public:
  FaultyCard(Bus& real, Choices& choices) : RelayedBus(real), choices_(choices) {}

  uint32_t read_config(uint32_t offset) override { return spoiled(RelayedBus::read_config(offset)); }
  uint32_t read_register(uint64_t address) override { return spoiled(RelayedBus::read_register(address)); }
  bool wait_for_interrupt(BusTime deadline) override {
    const bool interrupted = RelayedBus::wait_for_interrupt(deadline);
    if (strikes()) {
      const uint32_t place = choices_.below(completion_ring().size());
      completion_ring()[place] ^= choose_word(choices_);
    }
    return interrupted;
  }

  bool has_struck() const { return has_struck_; }

 private:
  bool strikes() {
    const bool chosen = choices_.below(8) == 7;
    has_struck_ |= chosen;
    return chosen;
  }
  uint32_t spoiled(uint32_t value) { return strikes() ? value ^ choose_word(choices_) : value; }

  Choices& choices_;
  bool has_struck_ = false;
};

// Checks each output against its request.
Listener listener_for(const Request& request, int vocabulary) {
  return [=, tokens = 0, ended = false](const Output& output) mutable {
    expect(!std::exchange(ended, output.finish.has_value()), "no output follows the last");
    expect(output.token.has_value() == (output.finish != Finish::kCancelled), "only a cancellation has no token");
    if (!output.token) return;
    expect(*output.token >= 0 && *output.token < vocabulary, "a token is in the vocabulary");
    const bool stops = std::ranges::count(request.stop_ids, *output.token) > 0;
    const bool is_last = ++tokens == request.max_tokens;
    expect(stops     ? output.finish == Finish::kStopId
           : is_last ? output.finish == Finish::kLimit
                     : !output.finish,
           "a reply ends at a stop id or at its limit, and only there");
  };
}

void mislead_driver(const Design& design, Choices& choices) {
  constexpr int kMostSteps = 10'000;
  System system(design);
  Faults faults{.seed = choices.number(1)};
  for (double& chance : faults.chance) chance = choices.below(4) == 3 ? 0.05 : 0;
  const auto log2_ring_entries = static_cast<int>(choices.below(4));
  FaultyCard bus(system.bus(), choices);
  try {
    Engine engine(bus, design, log2_ring_entries);
    system.inject(faults);
    for (int action = 0; action < kMostActions && !choices.empty(); ++action) {
      const uint32_t kind = choices.below(4);
      if (kind == 0) engine.cancel(choices.below(8));
      if (kind == 1) engine.step();
      if (kind < 2) continue;
      Request request{std::vector(1 + choices.below(20), 1), 1 + static_cast<int>(choices.below(6))};
      if (kind == 3) request.stop_ids = {static_cast<int>(choices.below(4))};
      engine.submit(request, listener_for(request, design.program.vocabulary));
    }
    for (int steps = 0; !engine.idle(); ++steps) {
      expect(steps < kMostSteps, "the engine comes to an end");
      engine.step();
    }
    expect(engine.free_pages() == design.kv.pages && engine.load().prompt_tokens == 0, "every page comes back");
  } catch (const CardError& error) {
    expect(bus.has_struck() || system.faults_struck() != ByFault<int64_t>{}, error.what());
  }
}

}  // namespace
}  // namespace hardwire::testing

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hardwire::testing;
  Choices choices(data, size);
  const TinyChip& chip = choices.among(tiny_chips());
  choices.below(2) == 0 ? misuse_card(chip, choices) : mislead_driver(chip.design, choices);
  return 0;
}
