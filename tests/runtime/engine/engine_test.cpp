#include "runtime/engine/engine.h"

#include <gmock/gmock.h>

#include <cmath>

#include "models/support/random.h"
#include "sim/system/system.h"
#include "tests/runtime/driver/relayed_bus.h"
#include "tests/support/refusal.h"
#include "tests/support/tiny_design.h"

namespace hardwire {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

struct Reply {
  int tokens = 0;
  std::optional<Finish> finish;
  BusTime first{}, last{};
};

struct Engines : ::testing::Test {
  RequestId submit(int prompt_tokens, int max_tokens, const std::vector<int>& stop_ids = {}) {
    return engine.submit({std::vector(prompt_tokens, 1), max_tokens, stop_ids}, [this](const Output& output) {
      Reply& reply = replies[output.request];
      EXPECT_FALSE(reply.finish) << "an output after the last";
      EXPECT_EQ(output.token.has_value(), output.finish != Finish::kCancelled);
      if (output.token && ++reply.tokens == 1) reply.first = output.time;
      reply.finish = output.finish;
      reply.last = output.time;
    });
  }

  Design design = testing::tiny_design();
  System system{design};
  Engine engine{system.bus(), design};
  std::map<RequestId, Reply> replies;
};

TEST_F(Engines, RefuseRequestsThatCouldNeverRun) {
  const auto refusal = [&](const Request& request) {
    return testing::refusal([&] { engine.submit(request, [](const Output&) {}); });
  };
  EXPECT_THAT(refusal({{}, 1}), HasSubstr("prompt is empty"));
  EXPECT_THAT(refusal({{1}, 0}), HasSubstr("0 output tokens"));
  EXPECT_THAT(refusal({{1}, 128}), HasSubstr("kv.tokens holds 128"));
  EXPECT_THAT(refusal({{1}, INT32_MAX}), HasSubstr("kv.tokens holds 128"));
  EXPECT_THAT(refusal({{64}, 1}), HasSubstr("prompt token 64 is outside"));
  EXPECT_THAT(refusal({{-1}, 1}), HasSubstr("prompt token -1 is outside"));
  EXPECT_THAT(refusal({{1}, 1, {64}}), HasSubstr("stop id 64 is outside"));
  EXPECT_THAT(refusal({.prompt = {1}, .max_tokens = 1, .min_tokens = -1}), HasSubstr("min_tokens is -1"));
  for (const double bad : {-1.0, 1001.0, std::nan("")}) {
    EXPECT_THAT(refusal({.prompt = {1}, .max_tokens = 1, .temperature = bad}), HasSubstr("temperature is"));
  }
  for (const double bad : {0.0, 1.01, std::nan("")}) {
    EXPECT_THAT(refusal({.prompt = {1}, .max_tokens = 1, .top_p = bad}), HasSubstr("top-p is"));
  }
  for (const int bad : {-1, 9}) {
    EXPECT_THAT(refusal({.prompt = {1}, .max_tokens = 1, .top_k = bad}), HasSubstr("sampler.candidates, 8"));
  }
  EXPECT_TRUE(engine.idle());
  EXPECT_EQ(refusal({{63}, 127, std::vector(6, 1), 1000, 8, 1e-9}), "accepted");
  engine.run();
}

TEST(Requests, StopAtTheModelsContext) {
  Design design = testing::tiny_design();
  design.model.max_positions = 10;
  const auto limit = [&](int prompt_tokens, int max_tokens) {
    Request request{std::vector(prompt_tokens, 1), max_tokens};
    stop_at_context(design, request);
    return request.max_tokens;
  };
  EXPECT_EQ(limit(4, 5), 5);
  EXPECT_EQ(limit(4, 500), 6);
  EXPECT_EQ(limit(9, 500), 1);
  EXPECT_THAT(testing::refusal([&] { limit(10, 1); }), HasSubstr("10 tokens leaves no room"));
}

TEST(Requests, GiveTheirSamplingInFixedPoint) {
  EXPECT_EQ(sampling_of({}).inverse_temperature, 0);
  EXPECT_EQ(sampling_of({.temperature = 0.5}).inverse_temperature, 131'072);
  EXPECT_EQ(sampling_of({.temperature = 1e-30}).inverse_temperature, UINT32_MAX);
  EXPECT_EQ(sampling_of({.top_p = 0.25}).top_p, 16'384);
  EXPECT_EQ(sampling_of({.top_p = 1e-30}).top_p, 1);
}

TEST_F(Engines, EndAtTheLimitOrAtAStopId) {
  const RequestId limited = submit(3, 9, {5}), stopped = submit(3, 9, {5, 0});  // Without values every token is 0.
  engine.run();
  EXPECT_EQ(replies[limited].tokens, 9);
  EXPECT_EQ(replies[limited].finish, Finish::kLimit);
  EXPECT_EQ(replies[stopped].tokens, 1);
  EXPECT_EQ(replies[stopped].finish, Finish::kStopId);
}

TEST_F(Engines, QueueRequestsBeyondTheSlots) {
  for (int i = 0; i < 5; ++i) submit(1, 15);
  EXPECT_EQ(engine.load().running, 4);
  engine.run();
  EXPECT_LT(replies[3].first, replies[0].last);
  EXPECT_GT(replies[4].first, replies[0].last);
  EXPECT_EQ(replies[4].tokens, 15);
}

TEST_F(Engines, ShowTheirLoad) {
  const auto load = [&] {
    const Load now = engine.load();
    return std::vector<int64_t>{now.queued, now.running, now.prompt_tokens};
  };
  submit(60, 12);
  submit(70, 20);
  EXPECT_THAT(load(), ::testing::ElementsAre(1, 1, 130));
  engine.step();
  EXPECT_THAT(load(), ::testing::ElementsAre(1, 1, 70));
}

TEST_F(Engines, RunUntilATimeBusyOrIdle) {
  const RequestId first = submit(1, 5);
  engine.run_until(24h);
  EXPECT_EQ(engine.now(), 24h);
  EXPECT_LT(replies[first].last, 1ms);
  const RequestId second = submit(1, 5);
  engine.run();
  EXPECT_LT(replies[second].last, 24h + 1ms);
}

// Of the 16 pages, the first two want 9 each, the third 6 and the last 1. A fair share is 4.
TEST_F(Engines, LetOnlyARequestWithinItsFairShareOvertakeOneThatWaitsForPages) {
  const RequestId running = submit(60, 12), large = submit(60, 12), medium = submit(40, 9), small = submit(1, 9);
  engine.run();
  EXPECT_GT(replies[large].first, replies[running].last);
  EXPECT_GT(replies[medium].first, replies[running].last);
  EXPECT_LT(replies[small].first, replies[running].last);
}

TEST_F(Engines, AdmitTheNextWhenAQueuedRequestIsCancelled) {
  const RequestId running = submit(60, 12), large = submit(60, 12), medium = submit(40, 9);
  EXPECT_EQ(engine.load().queued, 2);
  engine.cancel(large);
  EXPECT_EQ(replies[large].finish, Finish::kCancelled);
  engine.run();
  EXPECT_LT(replies[medium].first, replies[running].last);
}

TEST_F(Engines, StopTheCardAndFreeThePagesOfACancelledRequest) {
  const RequestId id = submit(1, 120);
  while (replies[id].tokens < 3) engine.step();
  engine.cancel(id);
  engine.run();
  EXPECT_EQ(replies[id].tokens, 3);
  EXPECT_EQ(replies[id].finish, Finish::kCancelled);
  EXPECT_LT(system.decode_gaps().count, 8);
  EXPECT_EQ(engine.free_pages(), 16);
}

TEST_F(Engines, TakeCallsFromTheirListeners) {
  std::vector<Finish> finishes;
  const Listener listener = [&](const Output& output) {
    if (!output.finish) return engine.cancel(output.request);
    finishes.push_back(*output.finish);
    submit(100, 2);
  };
  engine.submit({{1}, 100}, listener);
  engine.run();
  EXPECT_THAT(finishes, ::testing::ElementsAre(Finish::kCancelled));
  EXPECT_EQ(replies[1].tokens, 2);
}

TEST(Engine, RefusesCompletionsThatBreakTheProtocol) {
  using namespace registers;
  const auto verdict = [](int max_tokens, Completion completion) {
    const Design design = testing::tiny_design();
    System system(design);
    testing::RelayedBus bus(system.bus());
    Engine engine(bus, design);
    engine.submit({{1}, max_tokens, {7}}, [](const Output&) {});
    completion.phase = 1;
    std::ranges::copy(completion.encode(), bus.completion_ring().begin());
    return testing::refusal<CardError>([&] { engine.step(); });
  };
  EXPECT_EQ(verdict(2, {.value = 63, .outcome = kToken}), "accepted");
  EXPECT_EQ(verdict(1, {.value = 7, .outcome = kStopId}), "accepted");
  EXPECT_THAT(verdict(2, {.slot = 1}), HasSubstr("slot 1, which holds no request"));
  EXPECT_THAT(verdict(2, {.value = kBadPage, .outcome = kRejected}), HasSubstr("A page or an adapter does not exist"));
  EXPECT_THAT(verdict(2, {.value = 64}), HasSubstr("token 64, and the vocabulary ends at 63"));
  EXPECT_THAT(verdict(2, {.value = ~0U}), HasSubstr("token 4294967295"));
  EXPECT_THAT(verdict(1, {.outcome = kToken}), HasSubstr("outcome 0 for slot 0, where 2 was due"));
  EXPECT_THAT(verdict(2, {.value = 7, .outcome = kToken}), HasSubstr("where 1 was due"));
  for (const uint32_t outcome : {1, 2, 3, 5})
    EXPECT_THAT(verdict(2, {.outcome = outcome}), HasSubstr("where 0 was due"));
}

// Cancellations land at every point of a request's life, among them just after the card has finished it.
TEST_F(Engines, AccountForEveryRequestAndPageUnderRandomCancellation) {
  Random random(1);
  std::vector<int> limits;
  for (int round = 0; round < 8000; ++round) {
    if (random.uniform() < 0.15) {
      limits.push_back(static_cast<int>(random.between(1, 8)));
      submit(static_cast<int>(random.between(1, 40)), limits.back());
    }
    if (random.uniform() < 0.2) engine.cancel(std::ssize(limits) - random.between(1, 6));
    engine.step(system.bus().now() + 1ns * random.between(1, 6000));
  }
  engine.run();
  int cancelled = 0;
  for (RequestId id = 0; id < std::ssize(limits); ++id) {
    ASSERT_TRUE(replies[id].finish);
    cancelled += replies[id].finish == Finish::kCancelled;
    EXPECT_EQ(replies[id].tokens == limits[id], replies[id].finish == Finish::kLimit);
  }
  EXPECT_GT(cancelled, 100);
  EXPECT_LT(cancelled, std::ssize(limits) - 100);
  EXPECT_EQ(engine.free_pages(), 16);
}

}  // namespace
}  // namespace hardwire
