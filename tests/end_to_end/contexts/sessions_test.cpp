// Agents' sessions and traces with prefixes, through `sim` and `sweep`.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>
#include <set>

#include "compiler/import/seeded.h"
#include "models/support/file.h"
#include "models/workload/trace.h"
#include "tests/support/json_of.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

Json sim(Words words, const Words& more = {}) {
  words.insert(words.begin(), "sim");
  words.insert(words.end(), more.begin(), more.end());
  return json_of(words);
}

const Words kAgents = {"smollm2-135m", "--turns",         "3", "--context-tokens", "1000", "--input-tokens",
                       "100",          "--output-tokens", "20"};

TEST(Sessions, ATurnOnALongHistoryTakesLittleMoreThanItsNewTokens) {
  const Words chip = {"llama-3.1-8b", "--set", "kv.memory=hbm", "--set", "kv.tokens=65536", "--output-tokens", "1"};
  const auto cold_ms = [&](const char* tokens) {
    return sim(chip, {"--input-tokens", tokens})["performance"]["ttft_ms"].get<double>();
  };
  const Json turn = sim(chip, {"--turns", "2", "--context-tokens", "29695", "--input-tokens", "1024"})["turns"][1];
  EXPECT_EQ(turn["input_tokens"], 30'720 + 1024);
  const double own_ms = cold_ms("31744") - cold_ms("30720");
  EXPECT_GE(turn["ttft_ms"], own_ms);
  EXPECT_LE(turn["ttft_ms"], 1.3 * own_ms);
}

TEST(Sessions, ATaskIsItsTurnsAndItsTools) {
  for (const char* cards : {"1", "3"}) {
    const Json result = sim(kAgents, {"--users", "5", "--tool-ms", "7", "--cards", cards, "--set", "kv.tokens=16384"});
    double turns_ms = 0;
    for (const Json& turn : result["turns"]) turns_ms += turn["reply_ms"].get<double>();
    EXPECT_NEAR(result["sessions"]["task_ms"], turns_ms + 2 * 7, 1e-6);
    EXPECT_EQ(result["turns"][2]["input_tokens"], 1000 + 2 * 120 + 100);
    EXPECT_EQ(result["turns"][0]["cached_tokens"], 0);
    EXPECT_EQ(result["turns"][2]["cached_tokens"], (1240 - 1) / 48 * 48);
    EXPECT_EQ(result["requests"]["completed"], 15);
  }
}

TEST(Sessions, ThePricesByKindOfTokenAddUpToTheCost) {
  const Json result = sim(kAgents);
  const Json &cost = result["cost"], &requests = result["requests"];
  const double cached = requests["cached_tokens"], uncached = requests["input_tokens"].get<double>() - cached;
  const double input = cost["usd_per_million_input_tokens"], kept = cost["usd_per_million_cached_tokens"],
               output = cost["usd_per_million_output_tokens"];
  EXPECT_NEAR((input * uncached + kept * cached + output * 60) / 60 / cost["usd_per_million_tokens"].get<double>(), 1,
              0.005);
  EXPECT_LT(0, kept);
  EXPECT_LT(kept, input);
  EXPECT_LT(input, output);
}

TEST(Sessions, TheEstimateFollowsOneUsersTurns) {
  for (const Words& chip :
       {Words{"--set", "kv.memory=lpddr"}, Words{"--set", "kv.prefix_cache=false"}, Words{"--arch", "h200"},
        Words{"--set", "die.count=2", "--set", "die.separate_prefill=true"}}) {
    Words estimated = chip;
    estimated.insert(estimated.end(), {"--fidelity", "estimate"});
    const Json simulated_turns = sim(kAgents, chip)["turns"], estimated_turns = sim(kAgents, estimated)["turns"];
    for (int turn = 0; turn < 3; ++turn) {
      EXPECT_EQ(estimated_turns[turn]["cached_tokens"], simulated_turns[turn]["cached_tokens"]);
      EXPECT_NEAR(estimated_turns[turn]["reply_ms"].get<double>() / simulated_turns[turn]["reply_ms"].get<double>(), 1,
                  0.02);
    }
  }
}

TEST(Sessions, IdleOnesSpillToTheHostAndComeBackSoonerThanTheyAreComputed) {
  const Words crowded = {"llama-3.1-8b", "--turns",         "2", "--context-tokens", "4000", "--input-tokens",
                         "16",           "--output-tokens", "4", "--users",          "2",    "--tool-ms",
                         "1000"};
  const Json lost = sim(crowded), spilled = sim(crowded, {"--set", "kv.host_gbytes=1"});
  EXPECT_LT(lost["requests"]["prefix_hit_share"], 0.3);
  EXPECT_GT(spilled["requests"]["prefix_hit_share"], 0.48);
  EXPECT_LT(spilled["turns"][1]["ttft_ms"], lost["turns"][1]["ttft_ms"].get<double>() / 5);
  // PCIe 5 with 16 lanes carries 52 GB/s of payload, and a page is 48 positions of 65,920 bytes.
  EXPECT_GT(spilled["turns"][1]["ttft_ms"],
            spilled["activity"]["restored_pages"].get<double>() / 2 * 48 * 65'920 / 53e6);
}

TEST(Sessions, InTheEstimateLaterTurnsWaitForOtherUsersToo) {
  const Words crowded = {"qwen3-8b",
                         "--turns",
                         "4",
                         "--users",
                         "8",
                         "--context-tokens",
                         "4000",
                         "--input-tokens",
                         "256",
                         "--output-tokens",
                         "64",
                         "--set",
                         "kv.tokens=5400",
                         "--set",
                         "kv.host_gbytes=16"};
  const Json simulated = sim(crowded), estimated = sim(crowded, {"--fidelity", "estimate"});
  EXPECT_EQ(estimated["workload"], simulated["workload"]);
  EXPECT_EQ(estimated["requests"]["repeated_share"], simulated["requests"]["repeated_share"]);
  EXPECT_NEAR(estimated["sessions"]["task_ms"].get<double>() / simulated["sessions"]["task_ms"].get<double>(), 1, 0.15);
}

TEST(Sessions, TheirTableCanBeReplayedAndReplaced) {
  const TempFolder folder;
  const Json closed = sim(kAgents, {"--tool-ms", "5", "--csv", folder / "a.csv"});
  const Json replayed = sim({"smollm2-135m", "--requests", folder / "a.csv"});
  EXPECT_EQ(replayed["requests"]["cached_tokens"], closed["requests"]["cached_tokens"]);
  sim({"smollm2-135m", "--csv", folder / "a.csv"});
  EXPECT_THAT(read_text(folder / "a.csv", kMiB), HasSubstr("within_budget\n"));
}

TEST(Sessions, AReportFindsTheCheapestGpusForThemAndGivesAFullCardItsCache) {
  const TempFolder folder;
  const Words load = {"qwen3-8b",
                      "--turns",
                      "4",
                      "--users",
                      "8",
                      "--context-tokens",
                      "8000",
                      "--input-tokens",
                      "512",
                      "--output-tokens",
                      "128",
                      "--serving",
                      "budget.reply_ms=10000",
                      "--serving",
                      "budget.token_ms=100"};
  Words words = {"report", "-o", folder / "report.html", "--set", "kv.memory=hbm", "--set", "kv.tokens=262144"};
  words.insert(words.begin() + 1, load.begin(), load.end());
  const Json pays = json_of(words)["verdict"]["pays"];
  for (const char* gpu : {"h100", "h200", "b200"}) {
    const Json rival = sim(load, {"--arch", gpu, "--set", "weights.bits=4"});
    EXPECT_LE(pays["baseline"]["usd_per_million_tokens"],
              rival["cost"]["usd_per_million_tokens"].get<double>() * 1.0001)
        << gpu;
  }
  EXPECT_LT(pays["full_card_usd_per_million_tokens"], 1.3 * pays["usd_per_million_tokens"].get<double>());
}

TEST(Sessions, RingsAreNamedAsTheReasonForNoCache) {
  const Words ringed = {"sim", "gemma-3-1b", "--turns", "2", "--set", "kv.tokens=65536", "--output-tokens", "4"};
  for (const char* fidelity : {"cycle", "estimate"}) {
    Words words = ringed;
    words.insert(words.end(), {"--fidelity", fidelity});
    EXPECT_THAT(hardwire(words).out, HasSubstr("kv.window_rings=false"));
    words.insert(words.end(), {"--set", "kv.host_gbytes=1"});
    EXPECT_EQ(hardwire(words).status, 2);
  }
}

TEST(Sessions, TheRouterPrefersTheCardThatHoldsThePrefix) {
  const auto hits = [](const char* weight) {
    return sim(kAgents, {"--rate", "200", "--arrivals", "30", "--cards", "4", "--tool-ms", "3", "--serving",
                         weight})["requests"]["prefix_hit_share"]
        .get<double>();
  };
  EXPECT_GT(hits("router.prefix_weight=1"), 1.2 * hits("router.prefix_weight=0"));
}

TEST(Sessions, BadOptionsAreRefused) {
  const std::pair<Words, const char*> cases[] = {{{"--tool-ms", "1"}, "--tool-ms needs --turns"},
                                                 {{"--context-tokens", "1"}, "--context-tokens needs --turns"},
                                                 {{"--turns", "2", "--users", "1,2"}, "cannot be combined"},
                                                 {{"--turns", "4"}, "7,168 prompt and 1,024 output tokens do not fit"}};
  for (auto [words, reason] : cases) {
    words.insert(words.begin(), {"sim", "smollm2-135m"});
    const Outcome outcome = hardwire(words);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(reason));
  }
}

std::vector<int> repeated_in(const std::string& text) {
  std::vector<int> repeated;
  for (const Trace trace = parse_trace(text, "t"); const Arrival& arrival : trace.arrivals)
    repeated.push_back(arrival.repeated_tokens());
  return repeated;
}

TEST(PromptOrigins, ComeFromHashesOrSessionsInAnySpelling) {
  const std::vector<int> hashed = {0, 32, 0, 40};
  EXPECT_EQ(repeated_in(R"({"timestamp_s": 0, "input_length": 40, "output_length": 1, "hash_ids": [1, 2, 3]}
{"timestamp_s": 1, "input_length": 60, "output_length": 1, "hash_ids": [1, 2, 4, 5]}
{"timestamp_s": 2, "input_length": 32, "output_length": 1, "hash_ids": [2, 3]}
{"timestamp_s": 3, "input_length": 40, "output_length": 1, "hash_ids": ["1", "2", "3"]})"),
            hashed);
  EXPECT_EQ(repeated_in("arrival_s;input_tokens;output_tokens;Hash IDs\n3;40;1;1 2 3\n0;40;1;[1,2,3]\n1;60;1;\"[1, 2, "
                        "4, 5]\"\n2;32;1;2,3\n"),
            hashed);
  EXPECT_EQ(
      repeated_in(
          "arrival_s,input_tokens,output_tokens,hash_ids\n0,40,1,1 2\n1,40,1,1 2\n2,160,1,1 2 3 4 5 6 7 8 9 10\n"),
      (std::vector{0, 32, 32}));
  EXPECT_EQ(repeated_in("arrival_s,input_tokens,output_tokens,hash_ids\n0,40,1,1 2 3\n1,4000,1,1 2 3\n"),
            (std::vector{0, 0}));
  EXPECT_EQ(
      repeated_in(
          "Timestamp,Session ID,Request tokens,Response tokens\n0,a,10,5\n1,b,30,5\n2,a,40,5\n3,,40,5\n4,,40,5\n"),
      (std::vector{0, 0, 15, 0, 0}));
  const std::string header = "arrival_s,session,input_tokens,output_tokens\n";
  for (const std::string none : {"NA", "n/a", "NaN", "None", "NULL", "-1", "-1.0", "-", "<NA>"})
    EXPECT_EQ(repeated_in(header + fmt::format("0,{0},40,5\n1,{0},50,5\n", none)), (std::vector{0, 0})) << none;
  EXPECT_EQ(repeated_in(header + "0,1,40,5\n1,1,30,5\n2,1,32,5\n3,1,50,5\n"), (std::vector{0, 0, 32, 37}));
}

TEST(OutsideMooncake, HitsEqualACountOfItsHashes) {
  const auto trace = outside_data("traces/mooncake-conversation.jsonl");
  if (!trace) GTEST_SKIP() << "needs traces/mooncake-conversation.jsonl";
  // Mooncake's ids name whole prefixes, in blocks of 512 tokens. Pages of 16 divide a block.
  std::set<int> seen;
  int64_t expected = 0, rows = 0;
  std::ifstream lines(*trace);
  for (std::string line; std::getline(lines, line); ++rows) {
    const Json row = Json::parse(line);
    int blocks = 0;
    for (const int id : row["hash_ids"]) blocks += seen.insert(id).second ? 0 : 1;
    expected += std::min(512 * blocks, (row["input_length"].get<int>() - 1) / 16 * 16);
  }
  const TempFolder folder;
  write_file(folder / "config.json",
             tiny_config("llama", R"({"num_hidden_layers": 1, "max_position_embeddings": 131072})"));
  // With one slot, no prompt starts while another is still computing their common prefix.
  const Json requests = sim({folder / "config.json", "--requests", *trace, "--set", "kv.memory=hbm", "--set",
                             "kv.tokens=67108864", "--set", "kv.banks=16", "--set", "host.slots=1"})["requests"];
  EXPECT_EQ(requests["completed"], rows);
  EXPECT_EQ(requests["cached_tokens"], expected);
  std::printf("%ld cached tokens in %ld requests\n", expected, rows);
}

TEST(ServerSweep, FindsTheFewestCardsWithinTheBudgetAndItsRowIsSimsResult) {
  const TempFolder folder;
  write_file(folder / "agents.yaml", R"(model: smollm2-135m
workload: {users: 8, turns: 2, context_tokens: 500, input_tokens: 50, output_tokens: 10, tool_ms: 1}
serving: {budget: {ttft_ms: 6}}
vary:
  cards: [1, 2, 4, 8]
  serving.router.prefix_weight: [1]
minimize: server.power_w
)");
  const Json sweep = json_of({"sweep", folder / "agents.yaml", "-o", folder / "out"})["sweep"];
  const Json& best = sweep["front"].at(0);
  const Words load = {"smollm2-135m",
                      "--users",
                      "8",
                      "--turns",
                      "2",
                      "--context-tokens",
                      "500",
                      "--input-tokens",
                      "50",
                      "--output-tokens",
                      "10",
                      "--tool-ms",
                      "1",
                      "--serving",
                      "budget.ttft_ms=6"};
  const Json alone = sim(load, {"--cards", best["cards"].dump()});
  EXPECT_EQ(best["sessions.task_ms"], alone["sessions"]["task_ms"]);
  EXPECT_EQ(alone["requests"]["within_budget"]["both"], 1);
  EXPECT_LT(sim(load, {"--cards", std::to_string(best["cards"].get<int>() / 2)})["requests"]["within_budget"]["both"],
            0.99);
  EXPECT_THAT(read_text(best["file"].get<std::string>(), kMiB), HasSubstr("--turns 2"));
  EXPECT_EQ(json_of({"sweep", folder / "agents.yaml", "-o", folder / "out"})["sweep"]["computed"], 0);
}

TEST(ServerSweep, ADesignThatRejectsRequestsCannotWin) {
  const TempFolder folder;
  write_file(folder / "trace.csv", "arrival_s,input_tokens,output_tokens\n0,100,200\n0,1900,10\n");
  write_file(folder / "sweep.yaml",
             "model: smollm2-135m\nworkload: {requests: trace.csv}\nvary: {kv.tokens: [1024, 2048]}\n"
             "minimize: requests.ttft_ms.max\n");
  const Json sweep = json_of({"sweep", folder / "sweep.yaml", "-o", folder / "out"})["sweep"];
  EXPECT_EQ(sweep["feasible"], 1);
  EXPECT_EQ(sweep["front"].at(0)["kv.tokens"], 2048);
}

// A session of these ten turns computes 5,100 tokens with its history cached, which takes a card 0.21 s.
TEST(ServerSweep, SessionsAtARateThatAShortRunSurvivesAreFoundTooMany) {
  const TempFolder folder;
  write_file(folder / "sweep.yaml", R"(model: llama-3.1-8b
workload: {arrivals: 2, turns: 10, context_tokens: 0, input_tokens: 500, output_tokens: 10}
vary: {workload.rate: [4, 6]}
)");
  EXPECT_EQ(json_of({"sweep", folder / "sweep.yaml", "-o", folder / "out"})["sweep"]["feasible"], 1);
  for (const std::string rate : {"4", "6"}) {
    const Outcome outcome = hardwire({"sim", "llama-3.1-8b", "--rate", rate, "--arrivals", "2", "--turns", "10",
                                      "--input-tokens", "500", "--output-tokens", "10"});
    EXPECT_EQ(outcome.err.find("to keep up") != std::string::npos, rate == "6") << outcome.err;
  }
}

// Four fifths of this card's time go to attention, mostly in the first turn, whose tokens see half of the history.
TEST(Sessions, OnlyARateAboveWhatABusyCardServesIsFoundTooMany) {
  const auto sessions = [](Words load) {
    load.insert(load.begin(), {"sim", "llama-3.1-8b", "--set", "kv.banks=1", "--set", "kv.multipliers=1024", "--turns",
                               "4", "--context-tokens", "1500", "--input-tokens", "16", "--output-tokens", "4"});
    return load;
  };
  const double served_per_s = 3 / json_of(sessions({"--users", "3"}))["simulation"]["simulated_s"].get<double>();
  for (const double share : {0.99, 1.3}) {
    const Outcome outcome =
        hardwire(sessions({"--rate", fmt::format("{:.2f}", share * served_per_s), "--arrivals", "2"}));
    EXPECT_EQ(outcome.err.find("to keep up") != std::string::npos, share > 1) << outcome.err;
  }
}

TEST(ServerSweep, MeasuresAgainWhenItsTraceChanges) {
  const TempFolder folder;
  write_file(
      folder / "sweep.yaml",
      "model: smollm2-135m\nworkload: {requests: load.csv}\nvary: {cards: [1, 2]}\nminimize: requests.ttft_ms.max\n");
  for (const std::string rows : {"0,900,5\n0,900,5\n", "0,800,5\n0,800,5\n"}) {
    write_file(folder / "load.csv", "arrival_s,input_tokens,output_tokens\n" + rows);
    const Json sweep = json_of({"sweep", folder / "sweep.yaml", "-o", folder / "out"})["sweep"];
    EXPECT_EQ(sweep["computed"], 2);
    EXPECT_EQ(sweep["front"].at(0)["cards"], 2);
  }
  write_file(folder / "sweep.yaml",
             "model: smollm2-135m\nworkload: {requests: load.csv, users: 2}\nvary: {cards: [1, 2]}\n");
  EXPECT_THAT(hardwire({"sweep", folder / "sweep.yaml", "-o", folder / "out"}).err,
              HasSubstr("sweep.yaml:2: workload.requests cannot be combined with workload.users"));
}

}  // namespace
}  // namespace hardwire::testing
