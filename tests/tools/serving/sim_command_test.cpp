// The options of `hardwire sim` that describe a load and a server.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "compiler/import/seeded.h"
#include "models/support/file.h"
#include "tests/support/json_of.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

Outcome sim(Words words) {
  words.insert(words.begin(), {"sim", "smollm2-135m"});
  return hardwire(words);
}

// Without the one key that differs from run to run.
Json sim_json(Words words) {
  words.insert(words.begin(), {"sim", "smollm2-135m"});
  Json json = json_of(words);
  if (json.contains("simulation")) json["simulation"].erase("wall_s");
  return json;
}

TEST(SimCommand, GivesAWholeResultForEachNumberOfUsers) {
  for (const char* fidelity : {"cycle", "estimate"}) {
    const auto with = [&](const char* users) {
      return Words{"--input-tokens", "8", "--output-tokens", "8", "--fidelity", fidelity, "--users", users};
    };
    Json point = sim_json(with("1,4"))["points"].at(1);
    EXPECT_EQ(point.erase("limit") + point["simulation"].erase("wall_s"), 2);
    EXPECT_EQ(point, sim_json(with("4")));
    EXPECT_THAT(sim(with("1,4")).out, HasSubstr("latency (100% of"));
  }
}

TEST(SimCommand, AddsUpAServer) {
  const TempFolder folder;
  const Json json =
      sim_json({"--rate", "1e5", "--arrivals", "200", "--input-tokens", "8", "--output-tokens", "8", "--cards", "10",
                "--fail-card", "0@0.001", "--edge-first", "--csv", folder / "requests.csv"});
  const Json &server = json["server"], &cost = json["arch"]["cost"];
  EXPECT_EQ(json["requests"]["completed"], 200);
  EXPECT_GT(server["failure"]["moved"], 0);
  EXPECT_EQ(cost["cards_per_host"], 10);
  EXPECT_NEAR(server["power_w"], 10 * json["power"]["card_w"].get<double>() + cost["host_w"].get<double>(), 1e-6);
  EXPECT_NEAR(json["power"]["joules_per_token"].get<double>() * 1600,
              10 * json["power"]["card_w"].get<double>() * json["simulation"]["simulated_s"].get<double>(), 1e-9);
  // The CSV is itself a trace.
  Json replayed =
      sim_json({"--requests", folder / "requests.csv", "--cards", "10", "--fail-card", "0@0.001", "--edge-first"});
  EXPECT_EQ(std::exchange(replayed["workload"]["time_unit"], nullptr), "s");
  EXPECT_EQ(replayed, json);
}

TEST(SimCommand, SizesAServerForARateThatLasts) {
  // So few requests meet the budget on one card, however fast they come.
  const auto with = [](double rate, const char* cards) {
    return Words{"--input-tokens", "8",   "--output-tokens", "8",
                 "--arrivals",     "20",  "--rate",          fmt::format("{}", rate),
                 "--cards",        cards, "--set",           "fabric.lanes=6144"};
  };
  const Json full = sim_json(with(1e9, "1"));
  EXPECT_EQ(full["requests"]["within_budget"]["both"], 1);
  const double card_per_s = full["performance"]["tokens_per_s_total"].get<double>() / 8;
  EXPECT_EQ(sim_json(with(3.5 * card_per_s, "auto"))["server"]["cards"], 4);
  EXPECT_THAT(sim(with(3.5 * card_per_s, "3")).err, HasSubstr("at least 4 cards to keep up"));
  EXPECT_THAT(sim(with(3.5 * card_per_s, "4")).err, ::testing::Not(HasSubstr("keep up")));
  EXPECT_THAT(sim(with(6e4, "auto")).err, HasSubstr("error: --rate is 60000, which is more than the router"));
}

TEST(SimCommand, WarnsOfQueuedUsersAndUnusedCards) {
  const auto warnings = [](Words words) {
    words.insert(words.end(), {"--input-tokens", "8", "--output-tokens", "8", "--set", "host.slots=2"});
    return sim(words).err;
  };
  EXPECT_THAT(warnings({"--users", "1,3"}), HasSubstr("hold 2 of these requests to their ends"));
  EXPECT_THAT(warnings({"--users", "1,4", "--cards", "2"}), ::testing::Not(HasSubstr("to their ends")));
  EXPECT_THAT(warnings({"--cards", "10"}), HasSubstr("9 of the 10 cards got no request"));
}

TEST(SimCommand, ReportsATraceOfWhichNothingRuns) {
  const TempFolder folder;
  write_file(folder / "trace", R"({"timestamp": 5, "input_length": 7000, "output_length": 1, "hash_ids": [1]})");
  const Words replay = {"--requests", folder / "trace"};
  EXPECT_THAT(sim(replay).err, HasSubstr("rejected 1 request"));
  const Json json = sim_json(replay);
  EXPECT_EQ(json["requests"]["rejected"], 1);
  EXPECT_TRUE(json["requests"]["ttft_ms"]["p50"].is_null());
  EXPECT_TRUE(json["cost"]["usd_per_million_tokens"].is_null());
  EXPECT_THAT(sim({"--requests", folder / "trace", "--cards", "auto"}).err,
              HasSubstr("1 of 1 requests are longer than kv.tokens"));
}

TEST(SimCommand, ReplaysBailianInSecondsAndMooncakeInMilliseconds) {
  const TempFolder folder;
  const auto workload = [&](const std::string& more_keys, Words words = {}) {
    std::string text;
    for (const int time : {0, 35}) {
      text += fmt::format(R"({{{}"timestamp": {}, "input_length": 8, "output_length": 4, "hash_ids": [0]}})"
                          "\n",
                          more_keys, time);
    }
    write_file(folder / "trace", text);
    words.insert(words.end(), {"--requests", folder / "trace"});
    const Json json = sim_json(words)["workload"];
    return fmt::format("{} from {}", json["span_s"].get<double>(), json["time_unit"].get<std::string>());
  };
  EXPECT_EQ(workload(R"("chat_id": 0, "parent_chat_id": -1, "type": "text", "turn": 1, )"), "35 from s");
  EXPECT_EQ(workload(""), "0.035 from ms");
  EXPECT_EQ(workload(R"("user": 1, )", {"--time-unit", "us"}), "3.5e-05 from us");
  EXPECT_THAT(sim({"--requests", folder / "trace"}).err, HasSubstr("try: --time-unit s, ms or us"));
}

TEST(SimCommand, DrawsTheTimesOfATraceOfLengths) {
  const TempFolder folder;
  const std::string trace = folder / "lengths.csv";
  write_file(trace, "input_length,output_length\n8,4\n8,4\n8,4\n");
  EXPECT_EQ(
      sim_json({"--requests", trace, "--rate", "50", "--seed", "3"}),
      sim_json({"--input-tokens", "8", "--output-tokens", "4", "--arrivals", "3", "--rate", "50", "--seed", "3"}));
  write_file(trace, "input_length,output_length\n90,4\n0,0\n2,9\n");
  EXPECT_EQ(sim_json({"--requests", trace, "--rate", "50"})["server"]["by_card"][0]["output_tokens"], 13);
  EXPECT_THAT(sim({"--requests", trace}).err, HasSubstr("or --rate, to draw the times"));
  write_file(trace, "arrival_s,input_length,output_length\n0,8,4\n");
  EXPECT_THAT(sim({"--requests", trace, "--rate", "50"}).err, HasSubstr("gives the arrival times, so --rate cannot"));
}

TEST(SimCommand, RefusesUsersWhoseCommaCouldMarkThousands) {
  const auto with = [](const char* users) {
    return Words{"--input-tokens", "2", "--output-tokens", "2", "--fidelity", "estimate", "--users", users};
  };
  EXPECT_THAT(sim(with("2,500")).err, HasSubstr(R"(try: --users 2500, or --users "2, 500")"));
  for (const char* users : {"1,100", "500,2,500", "1,2,500", "1,500,2,500"}) {
    EXPECT_THAT(sim(with(users)).err, HasSubstr("could separate counts or thousands")) << users;
  }
  for (const auto& [users, count] : {std::pair("2, 500", 2), {"1,128,256", 3}, {"1,16,128", 3}, {"64,128", 2}}) {
    EXPECT_EQ(sim_json(with(users))["points"].size(), count) << users;
  }
  EXPECT_THAT(sim(with("12,500")).err, HasSubstr("taken as two counts"));
}

TEST(SimCommand, CountsPreemptions) {
  const auto with = [](const char* users) {
    return Words{"--set", "kv.tokens=480", "--input-tokens", "8", "--output-tokens", "200", "--users", users};
  };
  EXPECT_EQ(sim_json(with("2"))["performance"]["preemptions"], 0);
  EXPECT_GT(sim_json(with("3"))["performance"]["preemptions"], 0);
  EXPECT_THAT(sim(with("3")).out, HasSubstr("pre-emption"));
}

TEST(SimCommand, RefusesOptionsThatContradictEachOther) {
  const std::pair<Words, const char*> cases[] = {
      {{"--requests", "t", "--users", "2"}, "--requests cannot be combined with --users"},
      {{"--requests", "t", "--input-tokens", "2"}, "--requests cannot be combined with --input-tokens"},
      {{"--users", "1,2", "--cards", "auto"}, "a list of --users cannot be combined with --cards auto"},
      {{"--cards", "2", "--timeline", "t"}, "--cards cannot be combined with --timeline"},
      {{"--time-scale", "2"}, "--time-scale needs --requests"},
      {{"--time-unit", "s"}, "--time-unit needs --requests"},
      {{"--requests", "t", "--rate", "1", "--arrivals", "2"}, "--requests cannot be combined with --arrivals"},
      {{"--seed", "2"}, "--seed needs --rate"},
      {{"--cards", "2", "--fidelity", "estimate"}, "cannot take --cards"},
      {{"--users", "1,,2"}, "--users is empty"},
      {{"--users", "1,024"}, "not thousands"},
      {{"--users", "20.000"}, "may mean 20000 or 20"},
      {{"--rate", "0"}, "--rate is 0"},
      {{"--cards", "0"}, "--cards is 0"},
      {{"--cards", "2", "--fail-card", "1"}, "CARD@SECONDS"},
      {{"--rate", "1", "--input-tokens", "7000"}, "kv.tokens"},
  };
  for (const auto& [words, reason] : cases) {
    const Outcome outcome = sim(words);
    EXPECT_EQ(outcome.status, 2) << reason;
    EXPECT_THAT(outcome.err, HasSubstr(reason));
  }
}

TEST(SimCommand, RefusesCountsPastTheirLimits) {
  std::string many_counts = "1";
  for (int count = 0; count < 100; ++count) many_counts += ",1";
  const std::pair<Words, const char*> cases[] = {
      {{"--users", "10001"}, "--users is 10001, and must be a whole number from 1 to 10,000"},
      {{"--users", many_counts}, "--users lists 101 counts"},
      {{"--cards", "257"}, "--cards is 257, and must be a whole number from 1 to 256"},
      {{"--rate", "1", "--arrivals", "1e9"}, "--arrivals is 1e9"},
      {{"--output-tokens", "2147483648"}, "--output-tokens is 2147483648"},
      {{"--input-tokens", "2147483647", "--output-tokens", "2147483647"}, "do not fit in the KV cache"},
      {{"--users", "10000", "--input-tokens", "100000", "--set", "kv.tokens=131072", "--set", "die.max_area_mm2=50000",
        "--set", "technology.reticle_mm2=50000"},
       "have 1,000,000,000 tokens in all, and the limit at cycle level is 100,000,000"},
  };
  for (auto [words, reason] : cases) {
    words.insert(words.begin(), {"sim", "smollm2-135m"});
    const Outcome outcome = capped_hardwire(words);
    EXPECT_EQ(outcome.status, 2) << reason;
    EXPECT_THAT(outcome.err, HasSubstr(reason));
  }
}

TEST(SimCommand, TellsTheAssumedUseFromTheSimulatedOne) {
  EXPECT_THAT(sim({"--cards", "2", "--input-tokens", "8", "--output-tokens", "8"}).out,
              ::testing::AllOf(HasSubstr("assuming this load for 50% of 3 years"), HasSubstr("2 cards, busy ")));
}

TEST(OutsideSimCommand, GivesTheSameResultsForTheAzureAndVidurCopies) {
  const auto folder = outside_data("traces");
  if (!folder) GTEST_SKIP() << "HARDWIRE_TEST_DATA has no traces";
  const TempFolder scratch;
  write_seeded_checkpoint(scratch / "model", tiny_config());
  const auto replay = [&](const char* name) {
    Json json = json_of({"sim", scratch / "model", "--requests", *folder / name, "--time-scale", "0.001"});
    json["simulation"].erase("wall_s");
    return json;
  };
  const Json azure = replay("azure-2023-conv.csv");
  EXPECT_EQ(azure, replay("vidur-splitwise-conv.csv"));
  EXPECT_GT(azure["requests"]["wait_ms"]["max"], 0);
  EXPECT_EQ(azure["requests"]["total"], 2000);
  EXPECT_EQ(azure["requests"]["completed"], 1998);
  EXPECT_EQ(azure["requests"]["rejected"], 2);
}

}  // namespace
}  // namespace hardwire::testing
