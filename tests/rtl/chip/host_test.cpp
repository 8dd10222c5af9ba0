// The Verilated chip's host interface and dispatcher, through the driver.
#include <gmock/gmock.h>

#include <bit>
#include <functional>
#include <ranges>

#include "runtime/driver/driver.h"
#include "runtime/engine/timeout_bound.h"
#include "sim/verilated/rtl_chip.h"
#include "tests/rtl/chip/chips.h"
#include "tests/rtl/seed.h"
#include "tests/runtime/driver/shared_prefix.h"
#include "tests/support/refusal.h"
#include "tests/support/rejections.h"

namespace hardwire::testing {
namespace {

using namespace registers;
using namespace std::chrono_literals;
using ::testing::HasSubstr;

const std::vector<int> kPages = {0, 1};

struct RtlHost : RtlTest {
  uint32_t read(uint32_t offset) { return bus.read_register(bus.resources().window_address + offset); }
  void write(uint32_t offset, uint32_t value) { bus.write_register(bus.resources().window_address + offset, value); }

  void sleep(BusTime duration) {
    for (const BusTime end = bus.now() + duration; bus.now() < end;) bus.wait_for_interrupt(end);
  }

  void expect_pause_after(uint32_t completions) {
    for (int polls = 0; polls < 1000 && read(bar::kCompletionTail) < completions; ++polls) sleep(1us);
    sleep(12us);  // Four tokens take less.
    EXPECT_EQ(read(bar::kCompletionTail), completions);
    EXPECT_EQ(read(bar::kStatus), 0);
  }

  static void start(Driver& driver, int slot, const Request& request, const std::vector<int>& pages = kPages) {
    driver.generate(slot, pages, request.prompt, request.max_tokens, request.stop_ids, sampling_of(request));
  }

  void expect_reply(Driver& driver, const Request& request) {
    const Reply expected = serve_on_model(chip, {request})[0];
    const Outcome last = expected.finish == Finish::kStopId ? kStopId : kLimit;
    for (size_t i = 0; i < expected.tokens.size(); ++i) {
      const Completion completion = *driver.next_completion();
      ASSERT_EQ(completion.value, expected.tokens[i]) << "token " << i;
      ASSERT_EQ(completion.outcome, i + 1 == expected.tokens.size() ? last : kToken) << "token " << i;
    }
  }

  uint64_t payload(const std::vector<uint32_t>& words) {
    const DmaMemory memory = bus.allocate(words.size());
    std::ranges::copy(words, memory.words.begin());
    return memory.address;
  }

  const Chip chip{geometries()[0]};
  const Design& design = chip.design;
  RtlChip rtl{design, chip.rom, {.seed = random.next()}};
  System system{design, rtl.card(0.3)};
  Bus& bus = system.bus();
};

TEST_F(RtlHost, StopsAtEachStopIdThatCountsAndNoOther) {
  Driver driver(bus, design, timeout_bound(design));
  Request request = seeded_request(design, 3, 1, 3);
  const std::vector<int> tokens = serve_on_model(chip, {request})[0].tokens;
  ASSERT_NE(tokens[0], tokens[1]);
  for (int place = 0; place < 6; ++place) {
    request.stop_ids.assign(place, tokens[0] + 128);  // Outside the vocabulary, and equal in the bits that it needs.
    request.stop_ids.push_back(tokens[1]);
    start(driver, place % 4, request);
    EXPECT_EQ(driver.next_completion()->outcome, kToken);
    EXPECT_EQ(driver.next_completion()->outcome, kStopId);
  }

  const Sampling sampling = sampling_of(request);
  Descriptor descriptor{.command = kGenerate,
                        .stop_count = 1,
                        .prompt_tokens = 1,
                        .max_tokens = 1,
                        .pages = 1,
                        .payload_address = payload({0, static_cast<uint32_t>(request.prompt[0])}),
                        .seed = sampling.seed,
                        .inverse_temperature = sampling.inverse_temperature,
                        .top_p = sampling.top_p,
                        .top_k = sampling.top_k};
  descriptor.stop_ids.fill(tokens[0]);
  driver.submit(descriptor);
  EXPECT_EQ(driver.next_completion()->outcome, kStopId);  // Though it is also at its limit.
  descriptor.stop_count = 0;
  driver.submit(descriptor);
  EXPECT_EQ(driver.next_completion()->outcome, kLimit);
}

TEST_F(RtlHost, GivesTheSameTokensAcrossAHotReset) {
  const Request request = seeded_request(design, 1, 2, 4);
  system.inject(parse_faults("hang=0.1,seed=59"));  // It hangs at the third token.
  EXPECT_EQ(serve(bus, design, {request})[0].tokens, serve_on_model(chip, {request})[0].tokens);
  EXPECT_EQ(system.faults_struck()[kHang], 1);
}

// Cut to the bits of an id, that stop id would be 0.
TEST(RtlStopIds, IgnoreTheFirstBeyondAVocabularyThatIsAPowerOfTwo) {
  const Chip chip(geometries()[2]);
  const Design& design = chip.design;
  ASSERT_TRUE(std::has_single_bit(static_cast<unsigned>(design.program.vocabulary)));
  const auto starts_with_0 = [&](int seed) {
    return serve_on_model(chip, {seeded_request(design, seed, 2, 1)})[0].tokens[0] == 0;
  };
  const auto seeds = std::views::iota(0, 500);
  const auto seed = std::ranges::find_if(seeds, starts_with_0);
  ASSERT_NE(seed, seeds.end());
  const Request request = seeded_request(design, *seed, 2, 1);

  RtlChip rtl(design, chip.rom);
  System system(design, rtl.card());
  Driver driver(system.bus(), design, timeout_bound(design));
  for (const auto& [stop_id, outcome] : {std::pair(0, kStopId), std::pair(design.program.vocabulary, kLimit)}) {
    driver.generate(0, std::vector{0}, request.prompt, 1, std::vector{stop_id}, sampling_of(request));
    EXPECT_EQ(driver.next_completion()->outcome, outcome) << "stop id " << stop_id;
  }
}

TEST_F(RtlHost, CancelsAtAnyMomentAndDisturbsNobody) {
  Driver driver(bus, design, timeout_bound(design));
  const Request other = seeded_request(design, 5, 2, 3);
  const std::vector<int> expected = serve_on_model(chip, {other})[0].tokens;
  for (const BusTime delay : {0us, 2us, 7us}) {
    start(driver, 1, other, {2});
    start(driver, 2, seeded_request(design, 6, 3, 25));
    sleep(delay);
    driver.cancel(2);
    std::vector<int> tokens;
    bool cancelled = false;
    while (!cancelled || tokens.size() < expected.size()) {
      const Completion completion = *driver.next_completion();
      if (completion.slot == 1) {
        tokens.push_back(static_cast<int>(completion.value));
      } else {
        ASSERT_FALSE(std::exchange(cancelled, completion.outcome == kCancelled));
      }
    }
    EXPECT_EQ(tokens, expected);
    EXPECT_EQ(read(bar::kStatus), 0);
  }
  driver.cancel(2);  // It has ended, so nothing comes of this.
  start(driver, 2, other);
  expect_reply(driver, other);
}

TEST_F(RtlHost, PausesWhileTheCompletionRingIsFullAndLosesNothing) {
  Driver driver(bus, design, timeout_bound(design), 1);
  const Request request = seeded_request(design, 7, 1, 9);
  start(driver, 3, request);
  expect_pause_after(2);
  expect_reply(driver, request);

  start(driver, 3, request);
  sleep(12us);
  driver.cancel(3);
  sleep(5us);
  for (int i = 0; i < 4; ++i) EXPECT_EQ(driver.next_completion()->outcome, kToken);  // Two were in the slot.
  EXPECT_EQ(driver.next_completion()->outcome, kCancelled);
}

TEST_F(RtlHost, PausesARequestWhosePagesAreFullUntilItGetsAnother) {
  Driver driver(bus, design, timeout_bound(design));
  const Request request = seeded_request(design, 11, design.kv.page_tokens, design.kv.page_tokens + 3);
  start(driver, 2, request, {design.kv.pages - 1});
  driver.add_page(1, 0);  // That slot has no request, so nothing comes of this.
  for (const int page : {0, 1}) {
    expect_pause_after(1 + page * design.kv.page_tokens);
    driver.add_page(2, 3 - page);
  }
  expect_reply(driver, request);
}

TEST_F(RtlHost, StartsARequestOnAnotherRequestsPages) {
  Driver driver(bus, design, timeout_bound(design));
  expect_start_on_shared_pages(bus, driver, design);
}

// One page too many would land in the next slot's table.
TEST_F(RtlHost, IgnoresAPageForAFullTable) {
  Driver driver(bus, design, timeout_bound(design));
  const Request neighbour = seeded_request(design, 13, 6, 6);
  start(driver, 0, seeded_request(design, 12, 1, 1 + design.kv.page_tokens), std::vector(design.kv.pages - 1, 3));
  start(driver, 1, neighbour);
  for (int i = 0; i < 2; ++i) driver.add_page(0, 3);
  std::vector<int> tokens;
  while (tokens.size() < 6) {
    const Completion completion = *driver.next_completion();
    if (completion.slot == 1) tokens.push_back(static_cast<int>(completion.value));
  }
  EXPECT_EQ(tokens, serve_on_model(chip, {neighbour})[0].tokens);
}

TEST_F(RtlHost, GoesRoundBothRings) {
  Driver driver(bus, design, timeout_bound(design), 1);
  for (uint32_t round = 0; round < 9; ++round) {
    driver.submit({.command = 0xff, .slot = 0x1111 * round});
    driver.cancel(0);
    const Completion completion = *driver.next_completion();
    ASSERT_EQ(completion.slot, 0x1111 * round);
    ASSERT_EQ(completion.value, kBadCommand);
  }
  EXPECT_EQ(read(bar::kSubmissionHead), 18);
  EXPECT_EQ(read(bar::kSubmissionTail), 18);
  EXPECT_EQ(read(bar::kCompletionHead), 9);
  EXPECT_EQ(read(bar::kStatus), 0);
}

TEST_F(RtlHost, RejectsMalformedDescriptorsWithNoOtherEffect) {
  const auto pages = static_cast<uint32_t>(design.kv.pages), ids = static_cast<uint32_t>(design.program.vocabulary);
  const uint32_t past_lengths = std::bit_ceil(pages * design.kv.page_tokens + 1);
  const Descriptor good{.command = kGenerate,
                        .slot = 3,
                        .stop_count = 6,
                        .prompt_tokens = 1,
                        .max_tokens = static_cast<uint32_t>(design.kv.page_tokens - 1),
                        .pages = 1,
                        .payload_address = payload({pages - 1, ids - 1}),
                        .top_p = 1 << 16,
                        .top_k = 64,
                        .stop_ids = {ids, ids, ids, ids, ids, ~0U}};
  const std::vector<std::pair<Fault, std::function<void(Descriptor&)>>> cases = {
      {kBadCommand, [](Descriptor& d) { d.command = 4; }},
      {kBadSlot, [](Descriptor& d) { d.slot = 4; }},
      {kBadSlot, [](Descriptor& d) { d = {.command = kCancel, .slot = 256}; }},
      {kBadLength, [](Descriptor& d) { d.prompt_tokens = 0; }},
      {kBadLength, [](Descriptor& d) { d.max_tokens = 0; }},
      {kBadLength, [&](Descriptor& d) { d.max_tokens = pages * design.kv.page_tokens; }},
      {kBadLength, [&](Descriptor& d) { d.prompt_tokens = design.kv.page_tokens + 1; }},
      {kBadLength, [](Descriptor& d) { d.pages = 0; }},
      {kBadLength, [](Descriptor& d) { d.max_tokens = ~0U; }},
      {kBadLength, [](Descriptor& d) { d.prompt_tokens = ~0U; }},
      {kBadLength, [](Descriptor& d) { d.max_tokens += 1 << 16; }},
      {kBadLength, [&](Descriptor& d) { d.prompt_tokens += past_lengths; }},
      {kBadLength, [&](Descriptor& d) { d.prompt_tokens = d.max_tokens = past_lengths - 1; }},
      {kBadLength, [&](Descriptor& d) { d.pages = pages + 1; }},
      {kBadLength, [](Descriptor& d) { d.pages = ~0U; }},
      {kBadLength, [](Descriptor& d) { d.stop_count = 7; }},
      {kBadLength, [](Descriptor& d) { d.start_position = 1; }},
      {kBadLength, [](Descriptor& d) { d.start_position = 0xff00; }},
      {kBadLength, [](Descriptor& d) { d.start_position = 0xff'0000; }},
      {kBadLength, [](Descriptor& d) { d.start_position = ~0U; }},
      {kBadSampling, [](Descriptor& d) { ++d.top_k; }},
      {kBadSampling, [](Descriptor& d) { d.top_p = 0; }},
      {kBadSampling, [](Descriptor& d) { ++d.top_p; }},
      {kBadAddress, [](Descriptor& d) { d.payload_address += 4; }},
      {kBadAddress, [](Descriptor& d) { d.payload_address = ~uint64_t{0xfff}; }},
      {kBadPage, [&](Descriptor& d) { d = {.command = kAddPage, .pages = pages}; }},
      {kBadPage, [](Descriptor& d) { d = {.command = kAddPage, .pages = 1U << 23}; }},
      {kBadSlot, [](Descriptor& d) { d = {.command = kAddPage, .slot = 4}; }},
      {kBadPage, [&](Descriptor& d) { d.payload_address = payload({pages, ids}); }},
      {kBadToken, [&](Descriptor& d) { d.payload_address = payload({0, ids}); }},
      {kBadToken, [&](Descriptor& d) {
         d.pages = pages;
         d.prompt_tokens = 100;
         std::vector<uint32_t> words(d.pages + d.prompt_tokens);
         words.back() = 1U << 31;
         d.payload_address = payload(words);
       }}};
  Driver driver(bus, design, timeout_bound(design));
  expect_rejections(driver, good, cases);

  // One of these names a running request's slot, and the other its page.
  const Request request = seeded_request(design, 8, 12, 2);
  start(driver, 3, request);
  driver.submit(good);
  driver.generate(2, kPages, std::vector<int>{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1}, 1, {}, {});
  EXPECT_EQ(driver.next_completion()->value, kBadSlot);
  EXPECT_EQ(driver.next_completion()->value, kBadToken);
  expect_reply(driver, request);
  driver.submit(good);
  EXPECT_EQ(driver.next_completion()->outcome, kToken);
}

TEST_F(RtlHost, RejectsADescriptorThatItCannotRead) {
  Driver driver(bus, design, timeout_bound(design));
  write(bar::kControl, 0);
  write(bar::kSubmissionHigh, ~0U);
  write(bar::kControl, 1);
  driver.cancel(1);
  const Completion completion = *driver.next_completion();
  EXPECT_EQ(completion.value, kBadAddress);
  EXPECT_EQ(completion.slot, 0);
}

TEST_F(RtlHost, DropsEverythingWhenDisabledAtAnyMoment) {
  const Request request = seeded_request(design, 9, 1, 2);
  for (const BusTime delay : {0ns, 300ns, 700ns, 1100ns, 1500ns, 4000ns}) {
    {
      Driver first(bus, design, timeout_bound(design));
      start(first, 0, seeded_request(design, 10, 3, 20));
      sleep(delay);
    }
    Driver second(bus, design, timeout_bound(design));
    start(second, 0, request);
    expect_reply(second, request);
  }
}

// The card is enabled again at once, and reads the same descriptor again. At some moments the slot is not yet free.
TEST_F(RtlHost, KeepsADroppedRequestsSlotUntilItsTokensHaveLeftTheStages) {
  int rejected = 0;
  for (BusTime delay = 1us; delay < 5us; delay += 500ns) {
    Driver driver(bus, design, timeout_bound(design));
    start(driver, 0, seeded_request(design, 10, 6, 1));
    sleep(delay);
    for (const uint32_t enable : {0, 1}) write(bar::kControl, enable);
    write(bar::kSubmissionTail, 1);
    const Completion completion = *driver.next_completion();
    rejected += completion.outcome == kRejected && completion.value == kBadSlot ? 1 : 0;
  }
  EXPECT_GT(rejected, 1);
}

// Every offset, and writes of all kinds of values, before and after the card is enabled.
TEST_F(RtlHost, HasTheModelsRegisters) {
  const auto probe = [&](Bus& target) {
    Device device(target);
    std::vector<uint32_t> seen;
    for (const uint32_t enable : {0, 1}) {
      for (const uint32_t offset : std::views::iota(0U, 0x44U)) {
        for (const uint32_t value : {0xffff'ffffU, 0x8000U, 0U}) {
          if (offset % 4 != 0 && offset > 0x14) continue;
          if (offset == bar::kSelfTest) continue;  // Only the RTL has a self-test.
          device.write(bar::kControl, 0);
          device.write(bar::kControl, enable);
          seen.push_back(device.read(offset));
          seen.push_back(device.read(bar::kStatus));
          device.write(offset, value);
          seen.push_back(device.read(offset));
          seen.push_back(device.read(bar::kStatus));
        }
      }
    }
    device.write(bar::kVectorPending, 1);
    seen.push_back(device.read(bar::kStatus));
    return seen;
  };
  Design nearby = design;
  nearby.arch.pcie.latency_ns = 0;
  nearby.arch.pcie.lanes = 16;
  const auto seen_on = [&](System&& other) { return probe(other.bus()); };
  const std::vector<uint32_t> expected = seen_on(System(nearby));
  EXPECT_EQ(seen_on(System(nearby, rtl.card(0.3))), expected);
}

TEST_F(RtlHost, RefusesDoorbellsThatOverrunOrGoBack) {
  Driver driver(bus, design, timeout_bound(design), 2);
  bus.write_config(config::kCommand, config::kCommandMemoryEnable.put(1));  // So that the rings stand still.
  write(bar::kSubmissionTail, 4);
  EXPECT_EQ(bar::kStatusBadAccess.get(read(bar::kStatus)), 0);
  for (const uint32_t tail : {5, 3}) {
    write(bar::kSubmissionTail, tail);
    EXPECT_EQ(read(bar::kSubmissionTail), 4);
  }
  write(bar::kCompletionHead, 1);
  EXPECT_EQ(read(bar::kCompletionHead), 0);
  EXPECT_EQ(read(bar::kStatus), bar::kStatusBadAccess.put(1) | bar::kStatusBusy.put(1));
}

TEST_F(RtlHost, TripsAnAssertionOnABrokenHandshake) {
  RtlModel& model = rtl.model();
  model.port("access_valid_i").set(1);
  model.tick();  // It is taken, and the next must wait for its reply.
  model.tick();
  model.port("access_valid_i").set(0);
  EXPECT_THAT(refusal<RtlFailure>([&] { model.tick(); }), HasSubstr("valid fell before the transfer was taken"));
}

TEST_F(RtlHost, AFailedAssertionReachesTheDriversCaller) {
  RtlModel& model = rtl.model();
  model.port("access_valid_i").set(1);
  model.tick();
  model.tick();
  EXPECT_THAT(refusal<RtlFailure>([&] { Driver(bus, design, timeout_bound(design)); }),
              HasSubstr("before the transfer was taken"));
}

}  // namespace
}  // namespace hardwire::testing
