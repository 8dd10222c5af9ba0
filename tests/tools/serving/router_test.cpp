// Queues, routing and failure, on a design whose times are known by hand.
#include "tools/serving/router.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "models/support/percentile.h"
#include "models/support/random.h"
#include "tests/support/refusal.h"
#include "tests/support/tiny_design.h"
#include "tools/measure/simulate.h"
#include "tools/serving/load_result.h"

namespace hardwire {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using testing::refusal;
using testing::tiny_design;
using enum RequestRecord::Status;

Served served_by(const Arrivals& arrivals, const ServingPlan& plan = {}, const std::vector<std::string>& settings = {},
                 const Design& design = tiny_design()) {
  return serve_load(design, arrivals, with_settings(plan, settings));
}

Design with_one_slot() {
  Design design = tiny_design();
  design.arch.host.slots = 1;
  return design;
}

double alone_ms(int input_tokens, int output_tokens) {
  return 1e3 * simulate(tiny_design(), Workload{input_tokens, output_tokens}).simulated_s;
}

// The Pollaczek-Khinchine formula: the mean wait is load / (2 (1 - load)) times the service time.
TEST(Load, WaitsAsMD1PredictsAtHalfLoad) {
  const double service_ms = alone_ms(4, 2), load = 0.5;
  const Served served = served_by(poisson_arrivals(100'000, load / service_ms * 1e3, 4, 2, 1), {}, {}, with_one_slot());
  double wait_ms = 0, reply_ms = 0;
  for (const RequestRecord& request : served.requests) {
    wait_ms += request.wait_ms() / 1e5;
    reply_ms += request.reply_ms() / 1e5;
  }
  const double expected_ms = load / (2 * (1 - load)) * service_ms;
  EXPECT_NEAR(wait_ms, expected_ms, 0.05 * expected_ms);
  EXPECT_NEAR(reply_ms - wait_ms, service_ms, 1e-3 * service_ms);
  EXPECT_NEAR(served.cards[0].busy_s / served.performance.simulated_s, load, 0.01);
  std::printf("mean wait over M/D/1's: %.4f\n", wait_ms / expected_ms);
}

TEST(Load, OnOneCardTakesTheTimeOfThePlainSimulation) {
  const Workload workload{13, 20, 11};
  const Performance plain = simulate(tiny_design(), workload), served = served_by(arrivals_of(workload)).performance;
  EXPECT_NEAR(served.simulated_s, plain.simulated_s, 1e-9);
  EXPECT_NEAR(served.ttft_ms, plain.ttft_ms, 1e-6);
  for (int cause = 0; cause < kCauseCount; ++cause) {
    EXPECT_NEAR((*served.tpot_by_cause_us)[cause], (*plain.tpot_by_cause_us)[cause], 1e-3) << kCauseNames[cause];
  }
  EXPECT_EQ(served.activity->waves, plain.activity->waves);
}

// If every newcomer pre-empted a longer reply, the work done again would keep the card overloaded for good.
TEST(Load, RecoversFromABurstThatOverflowsTheKvCache) {
  Design design = tiny_design(2048);
  design.arch.host.slots = 32;
  const Workload request{24, 150, 11};
  const double full_load_s = simulate(design, request).simulated_s / request.users;
  Arrivals arrivals = arrivals_of({request.input_tokens, request.output_tokens, 30}), steady;
  for (int i = 0; i < 400; ++i) {
    steady.push_back({from_seconds(i * full_load_s / 0.8), request.input_tokens, request.output_tokens});
    arrivals.push_back(steady.back());
  }
  const Served served = served_by(arrivals, {}, {}, design);
  const Served calm = served_by(steady, {}, {}, design);
  EXPECT_GT(served.performance.preemptions, 0);
  EXPECT_LT(served.requests[420].reply_ms(), 1.1 * calm.requests[390].reply_ms());
}

TEST(Load, MayLastLongerThanPicosecondsCount) {
  const Served served = served_by({{0s, 9, 5}, {std::chrono::days(200), 9, 5}, {kMaxLoadSpan, 9, 5}});
  for (const RequestRecord& request : served.requests) EXPECT_NEAR(request.reply_ms(), alone_ms(9, 5), 2e-6);
  EXPECT_NEAR(served.cards[0].busy_s * 1e3, 3 * alone_ms(9, 5), 6e-6);
}

TEST(Load, RejectsWhatIsTooLongAndSkipsWhatIsEmpty) {
  const Served served = served_by({{0s, 100, 28, 2}, {0s, 100, 29, 3}, {1s, 0, 5, 4}, {1s, 5, 0, 5}, {2s, 5, 1, 6}});
  std::vector<RequestRecord::Status> statuses(5);
  std::ranges::transform(served.requests, statuses.begin(), &RequestRecord::status);
  EXPECT_THAT(statuses, ::testing::ElementsAre(kCompleted, kRejected, kSkipped, kSkipped, kCompleted));
  EXPECT_DOUBLE_EQ(within_budget(served)->all, 2.0 / 3);
  std::string table;
  write_csv(served, [&](std::string_view rows) { table += rows; });
  EXPECT_THAT(table,
              ::testing::ContainsRegex("\n2,0.000000000,100,28,completed,0,false,0.000000,[0-9.]+,1.000,[0-9.]+,true"
                                       "\n3,0.000000000,100,29,rejected,,,,,,,false"
                                       "\n4,1.000000000,0,5,skipped,,,,,,,\n"));
  EXPECT_EQ(within_budget(served_by({{0s, 0, 0}})), std::nullopt);
}

TEST(Load, HoldsRepliesAndTokensToTheirOwnBudgets) {
  // Tokens come 1 µs apart, so the replies take about 5, 14 and 104 µs.
  const Arrivals arrivals = {{0s, 1, 1}, {1s, 1, 10}, {2s, 1, 100}};
  const WithinBudget met = *within_budget(served_by(arrivals, {}, {"budget.reply_ms=0.05", "budget.token_ms=0.0009"}));
  EXPECT_DOUBLE_EQ(met.reply, 2.0 / 3);
  EXPECT_DOUBLE_EQ(met.token, 1.0 / 3);
  EXPECT_DOUBLE_EQ(met.all, 1.0 / 3);
  EXPECT_EQ(met.ttft, 1);
}

TEST(Load, HoldsFirstTokensToTheirBudgetAndSaysHowFarItIsMissed) {
  const Arrivals arrivals = {{0s, 1, 1}, {1s, 10, 1}, {2s, 100, 1}, {3s, 200, 1}};  // The last is rejected.
  const double limit_ms = 1.5 * alone_ms(10, 1);
  const auto met = [&](const std::string& share) {
    return *within_budget(served_by(arrivals, {}, {"budget.ttft_ms=" + std::to_string(limit_ms), share}));
  };
  EXPECT_EQ(met("budget.share=0.5").ttft, 0.5);
  EXPECT_EQ(met("budget.share=0.5").all, 0.5);
  EXPECT_EQ(met("budget.share=0.5").reply, 0.75);
  EXPECT_NEAR(met("budget.share=0.5").ratio, 1 / 1.5, 1e-3);
  EXPECT_NEAR(met("budget.share=0.51").ratio, alone_ms(100, 1) / limit_ms, 1e-2);
  EXPECT_EQ(met("budget.share=0.76").ratio, Budget::kNoLimit);
  EXPECT_EQ(met("budget.share=0").ratio, 0);
}

TEST(Percentiles, AreByNearestRank) {
  std::vector<double> values(200);
  std::iota(values.begin(), values.end(), 1);
  for (const auto& [per_mille, value] : {std::pair(1, 1), {500, 100}, {501, 101}, {990, 198}, {1000, 200}}) {
    EXPECT_EQ(nearest_rank(values, per_mille), value);
  }
  EXPECT_EQ(nearest_rank(std::vector{7.0}, 500), 7);
}

TEST(RequestRouter, ChoosesTheCardWithTheFewestOutstandingTokens) {
  const Served served =
      served_by({{0s, 80, 5}, {0s, 5, 5}, {0s, 5, 5}, {1s, 5, 5}}, {.cards = 2}, {"router.request_us=0"});
  std::vector<int> cards(4);
  std::ranges::transform(served.requests, cards.begin(), &RequestRecord::card);
  EXPECT_THAT(cards, ::testing::ElementsAre(0, 1, 1, 0));
}

TEST(RequestRouter, DoesNotKnowHowLongAReplyWillBe) {
  const auto cards_for = [](int first_reply, int second_reply) {
    const Served served = served_by({{0s, 5, first_reply}, {0s, 5, second_reply}, {0s, 5, 10}, {0s, 5, 10}},
                                    {.cards = 2}, {"router.request_us=0"});
    return std::pair(served.requests[2].card, served.requests[3].card);
  };
  EXPECT_EQ(cards_for(100, 2), cards_for(2, 100));
}

TEST(RequestRouter, TakesItsTimeForEachRequestAndEachToken) {
  const Arrivals ten = arrivals_of({9, 100, 10});
  const Served slow_intake = served_by(ten, {.cards = 10}, {"router.request_us=2", "router.token_us=0"});
  for (int i = 0; i < 10; ++i)
    EXPECT_NEAR(slow_intake.requests[i].reply_ms(), 0.002 * (i + 1) + alone_ms(9, 100), 2e-6);
  const Served slow_replies = served_by(ten, {.cards = 10}, {"router.request_us=0", "router.token_us=3"});
  EXPECT_NEAR(slow_replies.performance.simulated_s * 1e3, alone_ms(9, 1) + 1000 * 0.003, 2e-6);
}

TEST(RequestRouter, PutsTheTokensOfLongRunsInOrderOfTime) {
  // Either card alone makes several rounds of events. The router keeps up, so neither may be held up by the other.
  const Served served = served_by(arrivals_of({1, 5000, 2}), {.cards = 2},
                                  {"router.request_us=0", "router.token_us=0.4"}, tiny_design(8192));
  for (const RequestRecord& request : served.requests) EXPECT_NEAR(request.reply_ms(), 5.004, 0.001);
}

TEST(RequestRouter, FindsTheFewestCardsThatMeetTheBudget) {
  // A reply takes 24 µs, so a card serves two in turn within the budget.
  const auto size_for = [](ServingPlan plan, const std::string& setting) {
    plan.cards = kAuto;
    return served_by(arrivals_of({1, 20, 21}), plan,
                     {"router.request_us=0", "router.token_us=0", "budget.reply_ms=0.06", setting}, with_one_slot())
        .plan.cards;
  };
  EXPECT_EQ(size_for({}, "budget.share=1"), 11);
  EXPECT_EQ(size_for({}, "budget.share=0.5"), 6);
  EXPECT_EQ(size_for({}, "budget.share=0.05"), 1);
  EXPECT_EQ(size_for({.failure = ServingPlan::Failure{0, 0s}}, "budget.share=1"), 12);
  EXPECT_THAT(refusal([&] { size_for({}, "budget.token_ms=0"); }), HasSubstr("more cards would stand idle"));
}

TEST(EdgeFirst, SendsAwayWhatIsTooLongOrWouldWaitTooLong) {
  const std::vector<std::string> remote = {"remote.max_wait_ms=0.25", "remote.ttft_ms=30", "remote.token_ms=2",
                                           "remote.usd_per_million_input=1", "remote.usd_per_million_output=3"};
  const Served too_long = served_by({{0s, 200, 11}}, {.edge_first = true}, remote);
  EXPECT_EQ(too_long.requests[0].card, RequestRecord::kRemote);
  EXPECT_DOUBLE_EQ(too_long.requests[0].ttft_ms(), 30);
  EXPECT_DOUBLE_EQ(too_long.requests[0].reply_ms(), 50);
  EXPECT_DOUBLE_EQ(too_long.remote_usd, 233e-6);

  // Nobody knows that a reply is too long until it has filled the cache.
  const Served outgrown = served_by({{0s, 100, 39}}, {.edge_first = true}, remote);
  EXPECT_EQ(outgrown.card_tokens(), 28);
  EXPECT_TRUE(outgrown.requests[0].moved);
  EXPECT_NEAR(outgrown.requests[0].reply_ms(), alone_ms(100, 28) + 50, 2e-6);
  EXPECT_DOUBLE_EQ(outgrown.remote_usd, 161e-6);

  // Each takes 0.104 ms and the only slot, so the fourth would wait 0.31 ms.
  const Served burst = served_by(arrivals_of({1, 100, 5}), {.edge_first = true}, remote, with_one_slot());
  for (int i = 0; i < 5; ++i) EXPECT_EQ(burst.requests[i].card, i < 3 ? 0 : RequestRecord::kRemote) << i;
  EXPECT_EQ(burst.card_tokens(), 300);
}

TEST(FailedCard, LeavesItsRequestsToFinishElsewhereFromWhereTheyStopped) {
  const Served served =
      served_by({{0s, 1, 100}, {0s, 1, 10}, {1s, 1, 10}}, {.cards = 2, .failure = ServingPlan::Failure{0, 50us}},
                {"router.request_us=0", "router.token_us=0"});
  ASSERT_TRUE(served.failure_noticed);
  EXPECT_GE(*served.failure_noticed, 50us);
  const int64_t before = served.cards[0].output_tokens;
  EXPECT_NEAR(before, 47, 2);
  EXPECT_EQ(served.cards[1].output_tokens, 120 - before);
  EXPECT_TRUE(served.requests[0].moved && !served.requests[1].moved && !served.requests[2].moved);
  EXPECT_NEAR(served.requests[0].reply_ms(),
              1e3 * to_seconds(*served.failure_noticed) + alone_ms(1 + before, 100 - before), 2e-6);
  EXPECT_EQ(served.requests[2].card, 1);
}

TEST(RequestRouter, AccountsForEveryRequestAndToken) {
  int moved = 0, remote = 0, resets = 0;
  for (int seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const auto pick = [&](int low, int high) { return static_cast<int>(random.between(low, high)); };
    Arrivals arrivals = poisson_arrivals(40, 1e3 * pick(5, 200), 0, 0, seed);
    arrivals.change_each([&](Arrival& arrival) { arrival = {arrival.time, pick(0, 100), pick(0, 50)}; });
    ServingPlan plan{.cards = pick(1, 4), .edge_first = pick(0, 1) == 1};
    if (plan.cards > 1 || plan.edge_first) plan.failure = {pick(0, plan.cards - 1), arrivals[pick(0, 39)].time + 9us};
    if (pick(0, 2) == 0) plan.faults = parse_faults("hang=0.002,lost_interrupt=0.05,corrupt_packet=0.01");
    plan = with_settings(plan);
    plan.remote.max_wait_ms = 0.1;

    const Served served = serve_load(tiny_design(), arrivals, plan);
    int64_t at_least = 0, at_most = 0;
    for (const RequestRecord& request : served.requests) {
      const Arrival& arrival = request.arrival;
      const bool is_empty = arrival.input_tokens * arrival.output_tokens == 0;
      const bool is_too_long = arrival.input_tokens + arrival.output_tokens > 128;
      ASSERT_EQ(request.status, is_empty ? kSkipped : is_too_long && !plan.edge_first ? kRejected : kCompleted);
      ASSERT_EQ(request.delivered, request.status == kCompleted ? arrival.output_tokens : 0);
      if (request.status != kCompleted) continue;
      ASSERT_TRUE(
          std::ranges::is_sorted(std::array{arrival.time, request.admitted, request.first_token, request.last_token}));
      const bool is_remote = request.card == RequestRecord::kRemote;
      at_least += is_remote ? 0 : arrival.output_tokens;
      at_most += is_remote && !request.moved ? 0 : arrival.output_tokens;
      moved += request.moved ? 1 : 0;
      remote += is_remote ? 1 : 0;
    }
    EXPECT_GE(served.card_tokens(), at_least);
    EXPECT_LE(served.card_tokens(), at_most);
    resets += static_cast<int>(served.faults.recoveries.resets);
  }
  EXPECT_GT(std::min({moved, remote, resets}), 20);
}

TEST(ServingPlan, RefusesWhatItWouldIgnore) {
  const auto refused = [](const ServingPlan& plan, const std::vector<std::string>& settings) {
    return refusal([&] { with_settings(plan, settings); });
  };
  EXPECT_THAT(refused({}, {"budget.reply=1"}), HasSubstr("budget.reply_ms"));
  EXPECT_THAT(refused({}, {"budget.reply_ms"}), HasSubstr("KEY=VALUE"));
  EXPECT_THAT(refused({}, {"budget.reply_ms=-1"}), HasSubstr("from 0 to"));
  EXPECT_THAT(refused({}, {"budget.reply_ms=1", "budget.reply_ms=2"}), HasSubstr("twice"));
  EXPECT_THAT(refused({}, {"router.token_us=1"}), HasSubstr("needs --cards above 1"));
  EXPECT_THAT(refused({}, {"remote.ttft_ms=1"}), HasSubstr("needs --edge-first"));
  EXPECT_THAT(refused({.failure = ServingPlan::Failure{0, 1s}}, {}), HasSubstr("nowhere to finish"));
  EXPECT_THAT(refused({.cards = 2, .failure = ServingPlan::Failure{2, 1s}}, {}), HasSubstr("from 0 to 1"));
  EXPECT_THAT(refused({.faults = parse_faults("removal=0.1")}, {}), HasSubstr("--fail-card"));
}

}  // namespace
}  // namespace hardwire
