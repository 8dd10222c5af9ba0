// KV pages taken as tokens are made, and pre-emption when they run out. With real values, so that a wrong page shows.
#include <gmock/gmock.h>

#include <deque>

#include "runtime/engine/engine.h"
#include "sim/execute/executor.h"
#include "sim/system/system.h"
#include "tests/sim/system/timed_llama.h"
#include "tests/support/files.h"

namespace hardwire {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;

struct Reply {
  std::vector<int> tokens;
  std::optional<Finish> finish;
  BusTime submitted{}, ended{};
};

struct Card {
  Card(const Design& design, const Rom& rom)
      : executor(design, rom, 1), system(design, &executor), engine(system.bus(), design) {}

  const Reply& submit(const Request& request) {
    Reply& reply = replies.emplace_back(Reply{.submitted = engine.now()});
    engine.submit(request, [&reply](const Output& output) {
      EXPECT_FALSE(reply.finish) << "an output after the last";
      if (output.token) reply.tokens.push_back(*output.token);
      reply.finish = output.finish;
      reply.ended = output.time;
    });
    return reply;
  }

  void finish(const Reply& reply) {
    while (!reply.finish) engine.step();
  }

  Executor executor;
  System system;
  Engine engine;
  std::deque<Reply> replies;
};

struct Paging : ::testing::Test {
  static constexpr int kCapacity = 512;

  Paging() { design.arch.host.slots = design.arch.fabric.wave_tokens = 12; }

  static Request sampled(uint64_t seed, int prompt_tokens, int max_tokens) {
    return {.prompt = std::vector(prompt_tokens, static_cast<int>(seed % 100)),
            .max_tokens = max_tokens,
            .temperature = 8,
            .seed = seed};
  }
  static Request without_limit(uint64_t seed) { return sampled(seed, 5, kCapacity - 5); }

  Reply alone(const Request& request) const {
    Card card(design, rom);
    const Reply& reply = card.submit(request);
    card.engine.run();
    EXPECT_EQ(card.engine.free_pages(), design.kv.pages);
    return reply;
  }

  Design design = testing::timed_llama(100, kCapacity);
  const testing::TempFolder folder;
  const Rom rom = testing::seeded_rom(folder / "rom.safetensors", design.program);
};

TEST_F(Paging, HoldsOnlyThePagesOfTheTokensSoFar) {
  Card card(design, rom);
  const Reply& reply = card.submit(without_limit(1));
  for (; !reply.finish; card.engine.step()) {
    const int held_tokens = (design.kv.pages - card.engine.free_pages()) * design.kv.page_tokens;
    ASSERT_LT(held_tokens, 5 + std::ssize(reply.tokens) + card.engine.paging().lookahead_tokens() + 8);
  }
  EXPECT_LT(card.engine.paging().lookahead_tokens(), 16);
  const CyclesByCause& cycles = card.system.decode_gaps().cycles;
  EXPECT_EQ(cycles[kHost] + cycles[kOtherTokens], 0) << "it paused for a page";
}

// The short requests arrive all through the long ones' lives, so also when the cache is full and others are queued.
TEST_F(Paging, ShortRequestsPassEightWithoutLimitsAndEveryReplyIsAsAlone) {
  const Request brief = sampled(99, 6, 16);
  const Reply brief_alone = alone(brief);
  Card card(design, rom);
  for (int seed = 0; seed < 8; ++seed) card.submit(without_limit(seed));
  int passed_a_queue = 0;
  while (!card.replies[6].finish) {
    for (int i = 0; i < 37; ++i) card.engine.step();
    passed_a_queue += card.engine.load().queued > 0;
    const Reply& reply = card.submit(brief);
    card.finish(reply);
    EXPECT_EQ(reply.tokens, brief_alone.tokens);
    const BusTime time_alone = brief_alone.ended - brief_alone.submitted;
    EXPECT_LT(reply.ended - reply.submitted, 10 * time_alone);
  }
  card.engine.run();
  EXPECT_GT(passed_a_queue, 10);
  EXPECT_GE(card.engine.load().preemptions, 7);
  for (int seed = 0; seed < 8; ++seed) EXPECT_EQ(card.replies[seed].tokens, alone(without_limit(seed)).tokens) << seed;
  EXPECT_EQ(card.engine.free_pages(), design.kv.pages);
}

TEST_F(Paging, ABriefReplyToALongPromptPassesThemToo) {
  Card card(design, rom);
  for (int seed = 0; seed < 8; ++seed) card.submit(without_limit(seed));
  while (card.engine.load().queued == 0) card.engine.step();
  card.finish(card.submit(sampled(99, kCapacity / 3, 4)));
  EXPECT_FALSE(card.replies[0].finish);
}

TEST_F(Paging, OneVeryLongReplyDoesNotMakeTheNextReserveTheCache) {
  Card card(design, rom);
  card.finish(card.submit(without_limit(0)));
  for (int seed = 0; seed < 7; ++seed) card.submit(without_limit(seed));
  EXPECT_EQ(card.engine.load().running, 7);
}

TEST_F(Paging, ALongRequestIsNotStarvedByAStreamOfShortOnes) {
  Card card(design, rom);
  card.submit(sampled(1, 30, 10));
  const Reply& large = card.submit(sampled(2, kCapacity - 12, 12));
  for (int steps = 0; !large.finish; ++steps) {
    ASSERT_LT(steps, 1000);
    if (card.engine.load().queued < 3) card.submit(sampled(steps, 4, 8));
    card.engine.step();
  }
}

TEST_F(Paging, RequestsThatFitTogetherAreNeverPreempted) {
  Card card(design, rom);
  for (int seed = 0; seed < 4; ++seed) card.submit(sampled(seed, 1 + 30 * seed, kCapacity / 4 - 1 - 30 * seed));
  card.engine.run();
  EXPECT_EQ(card.engine.load().preemptions, 0);
}

// Cancellations also land on requests that are being pre-empted, and stop ids that only the host compares.
TEST_F(Paging, RandomLoadsGiveTheTokensOfEachRequestAlone) {
  int64_t preemptions = 0;
  for (uint64_t seed = 0; seed < 25; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const auto pick = [&](int low, int high) { return static_cast<int>(random.between(low, high)); };
    design = testing::timed_llama(100, 8 * pick(8, 16));
    design.arch.host.slots = pick(2, 8);
    design.arch.host.interrupt_latency_ns = 500 * pick(0, 12);
    Card card(design, rom);
    std::vector<Request> requests;
    while (requests.size() < 12) {
      Request& request = requests.emplace_back(sampled(random.next(), pick(1, 20), pick(1, 44)));
      request.stop_ids = {pick(0, 99), pick(0, 99)};
      request.min_tokens = pick(0, 1);
      card.submit(request);
      for (int steps = pick(0, 20); steps > 0; --steps) card.engine.step(card.engine.now() + 1us);
      if (pick(0, 4) == 0) card.engine.cancel(std::ssize(requests) - pick(1, 4));
    }
    card.engine.run();
    for (size_t i = 0; i < requests.size(); ++i) {
      Reply expected = alone(requests[i]);
      const Reply& reply = card.replies[i];
      if (reply.finish == Finish::kCancelled) {
        expected.tokens.resize(std::min(reply.tokens.size(), expected.tokens.size()));
      } else {
        ASSERT_EQ(reply.finish, expected.finish);
      }
      ASSERT_EQ(reply.tokens, expected.tokens);
    }
    ASSERT_EQ(card.engine.free_pages(), design.kv.pages);
    ASSERT_EQ(card.engine.load().prompt_tokens, 0);
    preemptions += card.engine.load().preemptions;
  }
  EXPECT_GT(preemptions, 50);
}

TEST_F(Paging, AnyNumberOfStopIdsEndAReplyButNotBeforeMinTokens) {
  Request request = sampled(3, 4, 60);
  const std::vector<int> whole = alone(request).tokens;
  for (int id = 0; request.stop_ids.size() < 9; ++id) {
    if (std::ranges::count(whole, id) == 0) request.stop_ids.push_back(id);
  }
  request.stop_ids.insert(request.stop_ids.end(), {whole[0], whole[1], whole[2]});
  const Reply at_once = alone(request);
  EXPECT_THAT(at_once.tokens, ElementsAre(whole[0]));
  EXPECT_EQ(at_once.finish, Finish::kStopId);

  std::ranges::reverse(request.stop_ids);
  request.min_tokens = 2;
  EXPECT_THAT(alone(request).tokens, ElementsAre(whole[0], whole[1], whole[2]));
}

}  // namespace
}  // namespace hardwire
