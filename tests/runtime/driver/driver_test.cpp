// The driver and the card's protocol, against the simulated card.
#include "runtime/driver/driver.h"

#include <gmock/gmock.h>

#include <functional>
#include <map>

#include "runtime/engine/timeout_bound.h"
#include "sim/system/system.h"
#include "tests/runtime/driver/relayed_bus.h"
#include "tests/support/refusal.h"
#include "tests/support/rejections.h"
#include "tests/support/tiny_design.h"

namespace hardwire {
namespace {

using namespace registers;
using namespace std::chrono_literals;
using ::testing::AllOf;
using ::testing::HasSubstr;

const std::vector<int> kPrompt = {1, 2, 3};
const std::vector<int> kAllPages = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

// Gives false values for some reads.
struct AlteredBus : testing::RelayedBus {
  using RelayedBus::RelayedBus;
  uint32_t read_config(uint32_t at) override {
    return configs.contains(at) ? configs[at] : RelayedBus::read_config(at);
  }
  uint32_t read_register(uint64_t address) override {
    const uint32_t value = RelayedBus::read_register(address), offset = address % bar::kBytes;
    return values.contains(offset) ? values[offset] : value;
  }

  std::map<uint32_t, uint32_t> configs, values;
};

struct OnCard : ::testing::Test {
  uint32_t read(uint32_t offset) { return bus.read_register(bus.resources().window_address + offset); }
  void write(uint32_t offset, uint32_t value) { bus.write_register(bus.resources().window_address + offset, value); }

  void sleep(BusTime duration) {
    for (const BusTime end = bus.now() + duration; bus.now() < end;) bus.wait_for_interrupt(end);
  }

  static int tokens_until_limit(Driver& driver) {
    int tokens = 1;
    uint32_t outcome = kToken;
    while ((outcome = driver.next_completion()->outcome) == kToken) ++tokens;
    EXPECT_EQ(outcome, kLimit);
    return tokens;
  }

  Design design = testing::tiny_design();
  System system{design};
  Bus& bus = system.bus();
};
using Drivers = OnCard;
using Endpoints = OnCard;

TEST(Records, LieAsTheManualSays) {
  const Descriptor descriptor{
      .command = 1, .slot = 2, .stop_count = 3, .seed = 0x4'0000'0005, .top_p = 1 << 16, .top_k = 1};
  EXPECT_EQ(descriptor.encode(), (std::array<uint32_t, 16>{0x0300'0201, 0, 0, 0, 0, 0, 5, 4, 0, 0x3'0000}));
  EXPECT_EQ(Descriptor::decode(descriptor.encode()).encode(), descriptor.encode());
}

TEST(Records, SplitTheStartPositionOverTheHighBytesOfTheCounts) {
  const Descriptor descriptor{.prompt_tokens = 1, .start_position = 0xcc'bbaa, .max_tokens = 2, .pages = 3};
  EXPECT_EQ(descriptor.encode(), (std::array<uint32_t, 16>{0, 0xaa00'0001, 0xbb00'0002, 0xcc00'0003}));
  EXPECT_EQ(Descriptor::decode(descriptor.encode()).start_position, 0xcc'bbaa);
}

TEST_F(Drivers, RefuseAStartPositionOutsideThePrompt) {
  Driver driver(bus, design, timeout_bound(design));
  const auto starting_at = [&](int start) {
    return testing::refusal([&] { driver.generate(0, kAllPages, kPrompt, 1, {}, {}, start); });
  };
  EXPECT_THAT(starting_at(3), AllOf(HasSubstr("start position is 3"), HasSubstr("the prompt's length, 3")));
  EXPECT_THAT(starting_at(-1), HasSubstr("start position is -1"));
  EXPECT_EQ(starting_at(2), "accepted");
  EXPECT_EQ(tokens_until_limit(driver), 1);
}

TEST_F(Drivers, RefuseACardMadeFromAnotherImage) {
  Design other = design;
  other.identity ^= uint64_t{1} << 63;
  EXPECT_THAT(testing::refusal<CardError>([&] { Driver(bus, other, timeout_bound(other)); }),
              AllOf(HasSubstr("01234567ffffffff"), HasSubstr("81234567ffffffff")));
}

TEST_F(Drivers, RefuseWhatIsNotAWorkingCard) {
  const auto opening = [&](std::map<uint32_t, uint32_t> configs, std::map<uint32_t, uint32_t> values = {}) {
    AlteredBus altered(bus);
    altered.configs = std::move(configs);
    altered.values = std::move(values);
    return testing::refusal<CardError>([&] { Driver(altered, design, timeout_bound(design)); });
  };
  EXPECT_THAT(opening({{config::kId, Bus::kNoAnswer}}), HasSubstr("no card answered"));
  EXPECT_THAT(opening({{config::kId, 0x2222'1111}}), HasSubstr("1111:2222"));
  EXPECT_THAT(opening({{config::kBarLow, 0xffff'f004}}), HasSubstr("BAR is 4096 bytes"));
  EXPECT_THAT(opening({{config::kBarLow, 0x8000'0004}}), HasSubstr("BAR is 2147483648 bytes"));
  EXPECT_THAT(opening({{config::kExpress, 0x4010}}), HasSubstr("no entry with id 0x11"));  // The list loops.
  EXPECT_THAT(opening({}, {{bar::kProtocol, 9}}), HasSubstr("protocol 9"));
  EXPECT_THAT(opening({}, {{bar::kProtocol, Bus::kNoAnswer}}), HasSubstr("did not answer"));
  EXPECT_THAT(opening({}, {{bar::kStatus, 1}}), HasSubstr("for the card to stop"));
  EXPECT_EQ(opening({}), "accepted");
}

TEST_F(Drivers, GiveUpOnADeadCardAndSayWhatTheyWaitedFor) {
  Driver driver(bus, design, timeout_bound(design), 1);
  bus.write_config(config::kCommand, config::kCommandMemoryEnable.put(1));  // It can no longer reach the rings.
  driver.generate(0, kAllPages, kPrompt, 1, {}, {});
  EXPECT_FALSE(driver.next_completion(bus.now() + 1ms));
  EXPECT_THAT(testing::refusal<CardError>([&] { driver.next_completion(); }),
              HasSubstr("waited 0.1 s for a completion"));
  driver.cancel(0);
  EXPECT_THAT(testing::refusal<CardError>([&] { driver.cancel(0); }), HasSubstr("for room in the submission ring"));
}

TEST_F(Drivers, WaitAsLongAsTheirTimeoutAllowsForTheUncachedPrompt) {
  Driver driver(bus, design, {.base_s = 1, .per_prompt_token_s = 2});
  bus.write_config(config::kCommand, config::kCommandMemoryEnable.put(1));
  driver.generate(0, kAllPages, kPrompt, 1, {}, {}, 1);
  EXPECT_THAT(testing::refusal<CardError>([&] { driver.next_completion(); }), HasSubstr("waited 5 s"));
}

TEST(Driver, WaitsForAChipThatIsOnlySlow) {
  Design design = testing::tiny_design();
  design.arch.clock_mhz = 0.001;
  System system(design);
  Driver driver(system.bus(), design, timeout_bound(design));
  driver.generate(0, kAllPages, std::vector(127, 1), 1, {}, {});
  EXPECT_EQ(driver.next_completion()->outcome, kLimit);
  EXPECT_GT(system.simulated_s(), 10);
}

TEST(Driver, RefusesAChipTooSlowForItsClock) {
  Design design = testing::tiny_design(1 << 22);
  design.program.instructions[1].timing.per_kv_row = INT32_MAX;
  EXPECT_THAT(testing::refusal([&] { timeout_bound(design); }), HasSubstr("the driver's limit is 3600 s"));
}

TEST(Driver, RunThatWouldOutlastTheClockIsRefused) {
  Design design = testing::tiny_design(8192);
  design.arch.clock_mhz = 1e-6;  // A token takes 1,000 s.
  System system(design);
  Driver driver(system.bus(), design, timeout_bound(design));
  driver.generate(0, std::vector(1024, 0), kPrompt, 8000, {}, {});
  EXPECT_THAT(testing::refusal([&] { OnCard::tokens_until_limit(driver); }), HasSubstr("more than 90 days"));
}

TEST_F(Drivers, ShareTheMemoryOfPromptsAmongTheSlots) {
  testing::RelayedBus counted(bus);
  Driver driver(counted, design, timeout_bound(design));
  for (int slot = 0; slot < 4; ++slot) {
    driver.generate(slot, kAllPages, std::vector(100, 1), 1, {}, {});
    EXPECT_EQ(tokens_until_limit(driver), 1);
  }
  EXPECT_EQ(counted.allocated.size(), 3) << "two rings and one payload";
}

TEST_F(Drivers, GoRoundBothRingsAndPastTheirCounters) {
  Driver driver(bus, design, timeout_bound(design), 2);
  constexpr int kRequests = 66'000;
  for (int request = 0; request < kRequests; ++request) {
    driver.generate(request % 3, kAllPages, kPrompt, 1, {}, {});
    const Completion completion = *driver.next_completion();
    ASSERT_EQ(completion.slot, request % 3);
    ASSERT_EQ(completion.outcome, kLimit);
  }
  EXPECT_EQ(read(bar::kCompletionTail), kRequests - 65'536);
  EXPECT_EQ(read(bar::kStatus), 0);
}

TEST_F(Drivers, StartAfreshOnACardThatWasLeftRunning) {
  for (BusTime delay = 0ns; delay < 4us; delay += 130ns) {
    Driver(bus, design, timeout_bound(design))
        .generate(0, kAllPages, kPrompt, 100, {}, {});  // Closed before the descriptor is read.
    {
      Driver first(bus, design, timeout_bound(design));
      first.generate(0, kAllPages, kPrompt, 100, {}, {});
      sleep(delay);
    }
    Driver second(bus, design, timeout_bound(design));
    second.generate(0, kAllPages, kPrompt, 5, {}, {});
    ASSERT_EQ(tokens_until_limit(second), 5);
  }
}

TEST_F(Endpoints, StallWhileTheCompletionRingIsFullAndLoseNothing) {
  Driver driver(bus, design, timeout_bound(design), 2);
  driver.generate(0, kAllPages, kPrompt, 50, {}, {});
  sleep(1ms);
  EXPECT_EQ(read(bar::kCompletionTail), 4);
  EXPECT_EQ(system.decode_gaps().count, 5);  // Four tokens are in the ring, and two in the slot.
  EXPECT_EQ(tokens_until_limit(driver), 50);
  EXPECT_NEAR(system.decode_gaps().cycles[kHost], 1'000'000, 10'000);
}

TEST_F(Endpoints, PauseARequestWhosePagesAreFullUntilItGetsAnother) {
  Driver driver(bus, design, timeout_bound(design));
  driver.add_page(0, 1);  // The slot has no request, so nothing comes of this.
  driver.generate(0, std::vector{5}, kPrompt, 20, {}, {});
  for (const uint32_t tokens : {6, 14, 20}) {
    sleep(1ms);
    EXPECT_EQ(read(bar::kCompletionTail), tokens);
    driver.add_page(0, static_cast<int>(tokens % 16));
  }
  EXPECT_EQ(tokens_until_limit(driver), 20);
}

TEST_F(Endpoints, RejectMalformedDescriptorsAndCarryOn) {
  Driver driver(bus, design, timeout_bound(design));
  const auto payload = [&](uint32_t page, uint32_t token) {
    const DmaMemory memory = bus.allocate(2);
    memory.words[0] = page;
    memory.words[1] = token;
    return memory.address;
  };
  const Descriptor good{.command = kGenerate,
                        .slot = 3,
                        .stop_count = 0,
                        .prompt_tokens = 1,
                        .max_tokens = 7,
                        .pages = 1,
                        .payload_address = payload(15, 63),
                        .top_p = 1 << 16,
                        .top_k = 8};
  const std::vector<std::pair<Fault, std::function<void(Descriptor&)>>> cases = {
      {kBadCommand, [](Descriptor& d) { d.command = 0; }},
      {kBadSlot, [](Descriptor& d) { d.slot = 4; }},
      {kBadLength, [](Descriptor& d) { d.prompt_tokens = 0; }},
      {kBadLength, [](Descriptor& d) { d.max_tokens = 0; }},
      {kBadLength, [](Descriptor& d) { d.max_tokens = 128; }},
      {kBadLength, [](Descriptor& d) { d.prompt_tokens = 9; }},
      {kBadLength, [](Descriptor& d) { d.pages = 0; }},
      {kBadLength, [](Descriptor& d) { d.max_tokens = ~0U; }},
      {kBadLength, [](Descriptor& d) { d.pages = 17; }},
      {kBadLength, [](Descriptor& d) { d.start_position = 1; }},
      {kBadLength, [](Descriptor& d) { d.start_position = 1 << 23; }},
      {kBadLength, [](Descriptor& d) { d.stop_count = 7; }},
      {kBadSampling, [](Descriptor& d) { d.top_k = 9; }},
      {kBadSampling, [](Descriptor& d) { d.top_p = 0; }},
      {kBadSampling, [](Descriptor& d) { ++d.top_p; }},
      {kBadAddress, [](Descriptor& d) { d.payload_address += 4; }},
      {kBadAddress, [](Descriptor& d) { d.payload_address = 0; }},
      {kBadPage, [&](Descriptor& d) { d.payload_address = payload(16, 63); }},
      {kBadPage, [](Descriptor& d) { d = {.command = kAddPage, .pages = 16}; }},
      {kBadToken, [&](Descriptor& d) { d.payload_address = payload(15, 64); }},
  };
  testing::expect_rejections(driver, good, cases);
  driver.submit(good);
  driver.submit(good);
  EXPECT_EQ(driver.next_completion()->value, kBadSlot);
  EXPECT_EQ(tokens_until_limit(driver), 7);
}

TEST_F(Endpoints, FlagEachKindOfBadAccessAndIgnoreIt) {
  const std::vector<std::pair<uint32_t, uint32_t>> writes = {
      {0x4, 1},         {bar::kControl + 1, 0},       {bar::kIdentityLow, 1},
      {bar::kRings, 1}, {bar::kSubmissionTail, 1025}, {bar::kCompletionHead, 1}};
  for (const auto& [offset, value] : writes) {
    Driver driver(bus, design, timeout_bound(design));
    write(offset, value);
    EXPECT_EQ(read(bar::kStatus), bar::kStatusBadAccess.put(1)) << offset;
    EXPECT_NE(read(offset), value) << offset;
    driver.generate(0, kAllPages, kPrompt, 2, {}, {});
    EXPECT_EQ(tokens_until_limit(driver), 2);
  }
}

TEST_F(Endpoints, AnswerOnlyInsideAnEnabledBar) {
  const Device device(bus);
  EXPECT_EQ(read(bar::kProtocol), 2);
  EXPECT_EQ(read(bar::kBytes + bar::kProtocol), Bus::kNoAnswer);
  bus.write_config(config::kCommand, 0);
  EXPECT_EQ(read(bar::kProtocol), Bus::kNoAnswer);
}

TEST_F(Endpoints, StartNoReadWhileTheyAreNotBusMaster) {
  Driver driver(bus, design, timeout_bound(design));
  driver.generate(0, kAllPages, kPrompt, 2, {}, {});
  bus.write_config(config::kCommand, config::kCommandMemoryEnable.put(1));  // It arrives as the descriptor is read.
  sleep(1ms);
  EXPECT_EQ(read(bar::kSubmissionHead), 0);
  bus.write_config(config::kCommand, config::kCommandMemoryEnable.put(1) | config::kCommandBusMaster.put(1));
  EXPECT_EQ(tokens_until_limit(driver), 2);
}

TEST_F(Endpoints, HoldAMaskedInterruptUntilItIsUnmasked) {
  Driver driver(bus, design, timeout_bound(design));
  write(bar::kVectorControl, 1);
  driver.generate(0, kAllPages, kPrompt, 2, {}, {});
  EXPECT_FALSE(bus.wait_for_interrupt(bus.now() + 1ms));
  EXPECT_EQ(read(bar::kVectorPending), 1);
  write(bar::kVectorControl, 0);
  EXPECT_TRUE(bus.wait_for_interrupt(bus.now() + 1ms));
  EXPECT_EQ(read(bar::kVectorPending), 0);
}

TEST_F(Drivers, FindACompletionWhoseInterruptNeverCame) {
  Driver driver(bus, design, timeout_bound(design));
  write(bar::kVectorData, 0);
  driver.generate(0, kAllPages, kPrompt, 3, {}, {});
  EXPECT_EQ(tokens_until_limit(driver), 3);
  EXPECT_LT(system.simulated_s(), 0.0021);
  EXPECT_EQ(driver.recoveries.polled_completions, 1);
}

}  // namespace
}  // namespace hardwire
