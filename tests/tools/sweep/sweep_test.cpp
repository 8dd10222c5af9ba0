// What whole sweeps find: their rows, their fronts and their accuracy.
#include "tools/sweep/sweep.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "tests/support/json_of.h"
#include "tests/support/refusal.h"
#include "tests/support/tokenizer.h"
#include "tests/tools/sweep/fixture.h"
#include "tools/sweep/findings.h"
#include "tools/sweep/pool.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using sweep::Level;
using ::testing::HasSubstr;
using Sweeps = SweepTest;

// Every figure of `result` under these sections is in the row, to the bit.
void expect_figures(const Row& row, const std::string& prefix, const Json& result, const Words& sections) {
  for (const std::string& section : sections) {
    const Json flat = result.at(section).flatten();
    for (const auto& [pointer, value] : flat.items()) {
      if (!value.is_number() || pointer == "/wall_s") continue;
      std::string name = prefix + section;
      name += pointer;
      std::ranges::replace(name, '/', '.');
      EXPECT_EQ(std::stod(row.at(name)), value.get<double>()) << name;
    }
  }
}

TEST_F(Sweeps, RowsEqualSimAndTheFrontsFilesGiveThemAgain) {
  const std::string model = folder_ / "tiny.json";
  const Json summary = json_of({"sweep", write_sweep(grid_), "-o", folder_ / "out"})["sweep"];
  const std::vector<Row> rows = parse_csv(table("out"));
  ASSERT_EQ(rows.size(), 48);
  size_t front = 0;
  for (const Row& row : rows) {
    const auto sim = [&](const Words& more) {
      Words words = {"sim", model, "--input-tokens", "16", "--output-tokens", "8", "--users", row.at("workload.users")};
      words.insert(words.end(), more.begin(), more.end());
      return json_of(words);
    };
    if (row.at("fabric.lanes") == "64") {
      EXPECT_EQ(row.at("feasible"), "false");
      EXPECT_THAT(row.at("reason"), HasSubstr("needs a tile"));
    } else if (std::stoi(row.at("point")) % 7 == 0) {
      const Json alone =
          sim({"--fidelity", "estimate", "--arch", "mini", "--set", "fabric.lanes=" + row.at("fabric.lanes"), "--set",
               "clock_mhz=" + row.at("clock_mhz"), "--set", "technology.node=" + row.at("technology.node")});
      expect_figures(row, "", alone, {"model", "chip", "performance", "power", "cost", "simulation"});
    }
    const fs::path file = folder_ / "out/pareto" / ("point-" + row.at("point") + ".yaml");
    ASSERT_EQ(fs::exists(file), row.at("pareto") == "true");
    if (!fs::exists(file)) continue;
    ++front;
    expect_figures(row, "", sim({"--arch", file, "--fidelity", "estimate"}), {"chip", "performance", "power", "cost"});
    expect_figures(row, "cycle.", sim({"--arch", file}), {"performance", "power", "cost", "simulation"});
  }
  EXPECT_GT(front, 1);
  EXPECT_EQ(summary["front"].size(), front);
  EXPECT_THAT(table("out"), ::testing::Not(HasSubstr("wall")));
  EXPECT_THAT(read_text(folder_ / "out/report.html"), HasSubstr("cycle.performance.tokens_per_s_total"));
}

TEST_F(Sweeps, FrontMatchesBruteForceOverTheTable) {
  const std::vector<Row> rows = parse_csv(run(grid_));
  const auto fast_enough = [](const Row& row) {
    const std::string& rate = row.at("performance.tokens_per_s_per_user");
    return !rate.empty() && std::stod(rate) >= 600000;
  };
  const auto gains = [](const Row& row) {
    return std::pair(std::stod(row.at("performance.tokens_per_s_total")), -std::stod(row.at("chip.area_mm2")));
  };
  for (const Row& row : rows) {
    const bool best =
        fast_enough(row) && std::ranges::none_of(rows, [&](const Row& other) {
          return fast_enough(other) && gains(other) > gains(row) && gains(other).second >= gains(row).second;
        });
    EXPECT_EQ(row.at("feasible") == "true", fast_enough(row));
    EXPECT_EQ(row.at("reason").empty(), fast_enough(row));
    EXPECT_EQ(row.at("pareto") == "true", best);
  }
  EXPECT_THAT(table("out"), HasSubstr("breaks performance.tokens_per_s_per_user >= 600000 with "));
}

TEST_F(Sweeps, PointThatBreaksAConstraintAtCycleLevelGivesWayToTheNext) {
  const std::string text = kTiny + std::string("vary: {clock_mhz: [300, 600, 900]}\n");
  const std::string key = "performance.tokens_per_s_total";
  const Row middle = parse_csv(run(text + "maximize: " + key + "\nminimize: clock_mhz"))[1];
  ASSERT_NE(middle.at(key), middle.at("cycle." + key));
  // A limit that the middle point's estimate just keeps, and that makes it the best.
  const bool rises = std::stod(middle.at("cycle." + key)) > std::stod(middle.at(key));
  const std::string goals =
      (rises ? "maximize: clock_mhz\nrequire: " + key + " <= " : "minimize: clock_mhz\nrequire: " + key + " >= ") +
      middle.at(key);
  const Outcome outcome = hardwire({"sweep", write_sweep(text + goals), "-o", folder_ / "out"});
  EXPECT_THAT(outcome.err, HasSubstr("1 point met the constraints only by estimate, such as point 1: breaks"));
  const std::vector<Row> rows = parse_csv(table("out"));
  EXPECT_EQ(rows[1].at("feasible"), "false");
  EXPECT_EQ(rows[1].at("pareto"), "false");
  EXPECT_THAT(rows[1].at("reason"), ::testing::EndsWith(" at cycle level"));
  for (const std::string& column : {key, "cycle." + key}) EXPECT_EQ(rows[1].at(column), middle.at(column));
  EXPECT_FALSE(fs::exists(folder_ / "out/pareto/point-1.yaml"));
  EXPECT_EQ(rows[rises ? 0 : 2].at("pareto"), "true");
  EXPECT_EQ(rows[rises ? 0 : 2].at("cycle.feasible"), "true");
}

// With room for one user, that user has the chip alone and is fastest, while the others wait.
TEST_F(Sweeps, PointWhoseUsersQueueIsInfeasibleWhereAUsersSpeedIsAGoal) {
  // Each user ends with 64 tokens, so 128 hold all four prompts and only two whole replies.
  const std::string grid =
      "model: tiny.json\narch: mini\nworkload: {input_tokens: 16, output_tokens: 48, users: 4}\n"
      "vary: {kv.tokens: [64, 128, 256], host.slots: [3, 4]}\n";
  const Words queued = {"3", "3", "2", "2", "1", "0"};
  for (const Row& row : parse_csv(run(grid + "minimize: performance.ttft_ms"))) EXPECT_EQ(row.at("feasible"), "true");
  for (const char* goal : {"maximize: performance.tokens_per_s_per_user", "minimize: performance.tpot_us",
                           "minimize: performance.tpot_by_cause_us.attention",
                           "minimize: chip.area_mm2\nrequire: performance.tokens_per_s_per_user > 1",
                           "minimize: chip.area_mm2\nrequire: queued_users == 0"}) {
    EXPECT_EQ(tasks(grid + goal), 0);  // Rows from the journal are judged by the new goals.
    const std::vector<Row> rows = parse_csv(table("out"));
    for (size_t point = 0; point < queued.size(); ++point) {
      const bool all_run = queued[point] == "0";
      EXPECT_EQ(rows[point].at("queued_users"), queued[point]);
      EXPECT_EQ(rows[point].at("feasible") == "true", all_run) << goal;
      EXPECT_EQ(rows[point].at("pareto") == "true", all_run) << goal;
      EXPECT_EQ(rows[point].at("reason").find("cannot hold all users at once") == std::string::npos, all_run) << goal;
    }
  }
}

TEST_F(Sweeps, AWarningStaysInItsOwnRow) {
  const std::vector<Row> rows =
      parse_csv(run("model: tiny.json\nworkload: {output_tokens: 2}\nvary: {workload.input_tokens: [8, 5000, 16]}\n"));
  ASSERT_EQ(rows.size(), 3);
  for (const Row& row : rows) EXPECT_EQ(row.at("warning").empty(), row.at("workload.input_tokens") != "5000");
}

TEST_F(Sweeps, WarnsWhereTheCycleLevelIsFarFromTheEstimate) {
  const std::string key = "performance.tokens_per_s_total";
  const std::string file = write_sweep(kTiny + ("vary: {clock_mhz: 600}\nmaximize: " + key));
  const sweep::SweepFile read = sweep::read_sweep_file(file);
  const sweep::Points points(read);
  sweep::Folder folder(folder_ / "out");
  folder.write(points.key(0, Level::kEstimate), {.cells = {{key, "100"}, {sweep::kEstimateErrorCell, "0.05"}}});
  for (const std::string simulated : {"94", "96", "104", "106"}) {
    folder.write(points.key(0, Level::kCycle), {.cells = {{key, simulated}}});
    ::testing::internal::CaptureStderr();
    sweep::publish({.points = {0}, .front = {0}, .simulated = {0}}, read, points, folder);
    const std::string said = ::testing::internal::GetCapturedStderr();
    EXPECT_EQ(said.find("moved at cycle level") != std::string::npos, simulated == "94" || simulated == "106") << said;
  }
}

// The journal is given estimates that rank the points wrongly, by less than their error or by more.
TEST_F(Sweeps, SimulatesEveryPointThatItsErrorCouldPutOnTheFront) {
  const std::string key = "performance.tokens_per_s_total";
  const std::string text = kTiny + ("vary: {clock_mhz: [200, 580, 600, 620, 640]}\nmaximize: " + key);
  const std::vector<Row> truth = parse_csv(run(text + "\nminimize: clock_mhz", "truth"));
  const auto rate = [&](int point) { return std::stod(truth[point].at("cycle." + key)); };
  const std::string limit = fmt::format("\nrequire: {} <= {}", key, (rate(3) + rate(4)) / 2);
  {
    const sweep::SweepFile read = sweep::read_sweep_file(write_sweep(text + limit));
    const sweep::Points points(read);
    sweep::Folder folder(folder_ / "out");
    for (int point = 0; const double bias : {1.0, 1.04, 0.95, 1.08, 0.92}) {
      folder.write(points.key(point, Level::kEstimate),
                   {.cells = {{key, std::to_string(bias * rate(point))}, {sweep::kEstimateErrorCell, "0.1"}}});
      ++point;
    }
  }
  const std::vector<Row> rows = parse_csv(run(text + limit));
  for (int point = 0; point < 5; ++point) {
    EXPECT_EQ(rows[point].at("pareto") == "true", point == 3) << point;
    EXPECT_EQ(rows[point].at("feasible") == "true", point < 4) << point;
    EXPECT_EQ(rows[point].at("cycle." + key).empty(), point == 0) << point;
  }
}

TEST_F(Sweeps, APointThatIsRefusedAtCycleLevelLeavesTheFront) {
  const std::string text =
      kTiny + std::string("vary: {clock_mhz: [300, 600]}\nmaximize: performance.tokens_per_s_total");
  {
    const sweep::SweepFile read = sweep::read_sweep_file(write_sweep(text));
    sweep::Folder(folder_ / "out")
        .write(sweep::Points(read).key(1, Level::kCycle), {sweep::Record::Status::kRefused, "too hot"});
  }
  const std::vector<Row> rows = parse_csv(run(text));
  EXPECT_EQ(rows[0].at("pareto"), "true");
  EXPECT_EQ(rows[1].at("pareto"), "false");
  EXPECT_EQ(rows[1].at("reason"), "too hot at cycle level");
}

TEST_F(Sweeps, PointsThatDifferOnlyInPriceShareARun) {
  const std::string text =
      kTiny + std::string("vary: {cost.usd_per_kwh: [0.1, 0.5], clock_mhz: [600, 601], cost.volume: [10, 1000]}\n");
  const sweep::SweepFile read = sweep::read_sweep_file(write_sweep(text));
  const sweep::Points points(read), fresh(read);
  const sweep::FolderPaths folder{folder_ / "out"};
  for (const int point : {0, 1, 4, 5, 2, 3, 6, 7}) {
    EXPECT_EQ(points.run_key(point, Level::kCycle) == points.run_key(0, Level::kCycle), point % 4 < 2);
    fresh.measure(point ^ 2, Level::kCycle, folder);
    EXPECT_EQ(points.measure(point, Level::kCycle, folder).cells, fresh.measure(point, Level::kCycle, folder).cells);
  }
  EXPECT_EQ(points.runs(), 2);
  EXPECT_GT(fresh.runs(), 8);
}

TEST(Pool, GivesATaskThatFollowsToTheSameWorker) {
  sweep::Pool pool(3, [](const std::string&) { return sweep::Record{.reason = std::to_string(getpid())}; }, "");
  Words workers(20);
  pool.run(
      workers.size(), [](size_t) { return "task"; }, [](size_t index) { return index % 4 > 0; }, 60,
      [&](size_t index, const sweep::Record& record) { workers[index] = record.reason; });
  for (size_t index = 0; index < workers.size(); ++index) EXPECT_EQ(workers[index], workers[index / 4 * 4]);
  EXPECT_EQ(std::set(workers.begin(), workers.end()).size(), 3);
}

TEST_F(Sweeps, ArchitectureFileKeepsACustomNodeAndItsRanges) {
  write_file(folder_ / "node.yaml",
             "extends: n5\nrom_mbit_per_mm2: {value: 70, range: [69, 90], grade: M, source: 'a: b'}");
  write_file(folder_ / "chip.yaml", "extends: mini\ntechnology.node: node.yaml");
  const Row row =
      parse_csv(run("model: tiny.json\narch: chip.yaml\nworkload: {input_tokens: 4, output_tokens: 4}\n"
                    "vary: {weights.bits: 8}\nminimize: chip.area_mm2"))[0];
  fs::remove(folder_ / "node.yaml");
  const Architecture arch = load_architecture(folder_ / "out/pareto/point-0.yaml");
  EXPECT_EQ(arch.evidence.at("technology.rom_mbit_per_mm2").low, 69);
  EXPECT_EQ(arch.evidence.at("technology.rom_mbit_per_mm2").source, "a: b");
  expect_figures(row, "",
                 json_of({"sim", folder_ / "tiny.json", "--arch", folder_ / "out/pareto/point-0.yaml", "--fidelity",
                          "estimate", "--input-tokens", "4", "--output-tokens", "4"}),
                 {"chip", "power", "cost"});
}

TEST_F(Sweeps, NamesStayTextInTheTable) {
  fs::copy(folder_ / "tiny.json", folder_ / "=1+1.json");
  const Row row = parse_csv(run("vary: {model: ['=1+1.json'], die.max_area_mm2: 0.01}\nminimize: chip.dies"))[0];
  EXPECT_EQ(row.at("chip.dies"), "");
  EXPECT_EQ(row.at("model"), "'=1+1.json");
  EXPECT_THAT(row.at("reason"), ::testing::StartsWith("'=1+1 does not fit"));
}

TEST_F(Sweeps, AccuracyEqualsEvalAndEachQuantizationIsDoneOnce) {
  write_seeded_checkpoint(folder_ / "model", tiny_config("llama", R"({"vocab_size": 288})"));
  write_tiny_tokenizer(folder_ / "model", 288);
  write_file(folder_ / "text", "the quick brown fox jumps over the lazy dog, and then it rests for a while");
  const std::string text =
      "model: model\narch: mini\nworkload: {input_tokens: 4, output_tokens: 4}\n"
      "vary: {weights.bits: [3, 8], weights.high_bits: [6, 8], kv.bits: [4, 8], fabric.lanes: [256, 512]}\n"
      "accuracy: {text: text, method: nearest, context: 16, max_windows: 2}\n"
      "minimize: [accuracy.kl_divergence, chip.area_mm2]";
  EXPECT_EQ(tasks(text, Level::kAccuracy), 3);  // A high width of 6 is raised to 8.
  const std::vector<Row> rows = parse_csv(table("out"));
  for (const Row& row : {rows[0], rows[7], rows[9]}) {
    Words compile = {"compile", folder_ / "model", "-o", folder_ / "chip", "--arch", "mini", "--method", "nearest"};
    for (const std::string key : {"weights.bits", "weights.high_bits", "kv.bits", "fabric.lanes"}) {
      compile.insert(compile.end(), {"--set", key + "=" + row.at(key)});
    }
    json_of(compile);
    const Json accuracy = json_of({"eval", folder_ / "chip", "--reference", folder_ / "model", "--text",
                                   folder_ / "text", "--context", "16", "--max-windows", "2"})["accuracy"];
    for (const std::string key : {"kl_divergence", "perplexity", "top1_agreement"}) {
      EXPECT_DOUBLE_EQ(std::stod(row.at("accuracy." + key)), accuracy[key].get<double>());
    }
  }
  EXPECT_FALSE(fs::exists(folder_ / "out/sweep.scratch"));
  EXPECT_EQ(tasks(text, Level::kAccuracy), 0);
  write_file(folder_ / "text", "another text altogether");
  EXPECT_EQ(tasks(text, Level::kAccuracy), 3);
  write_seeded_checkpoint(folder_ / "model", tiny_config("llama", R"({"vocab_size": 288})"), {.seed = 2});
  EXPECT_EQ(tasks(text, Level::kAccuracy), 3);
}

TEST_F(Sweeps, SearchComesWithinTwoPercentWithATenthOfThePoints) {
  const std::string text = R"(
model: llama-3.1-8b
vary:
  fabric.lanes: {from: 65536, to: 589824, step: 65536}
  vector.width: {from: 128, to: 2048, times: 2}
  clock_mhz: {from: 700, to: 1000, step: 100}
  kv.banks: [16, 48, 96]
require: [chip.area_mm2 <= 815, power.card_w <= 250]
maximize: performance.tokens_per_s_per_user
)";
  const auto best = [&](const std::string& search, int64_t points) {
    Result result = *sweep::run_sweep(write_sweep(text + search), {folder_ / "out"});
    EXPECT_EQ(result.json()["sweep"]["points"], points);
    return result.json()["sweep"]["front"].at(0)["performance.tokens_per_s_per_user"].get<double>();
  };
  const double optimum = best("", 540);
  int near = 0;
  for (int seed = 1; seed <= 10; ++seed) {
    near += best("search: {points: 54, seed: " + std::to_string(seed) + "}", 54) >= 0.98 * optimum ? 1 : 0;
  }
  EXPECT_GE(near, 9);
}

TEST_F(Sweeps, StudyFilesAreValidAndTheirPresetKeepsTheLimits) {
  for (const char* name : {"fastest.yaml", "cheapest.yaml"}) {
    const auto file = sweep::read_sweep_file(source_dir() / "docs/study" / name);
    EXPECT_EQ(refusal([&] { const sweep::Points points(file); }), "accepted");
  }
  const Json hc1 = json_of({"sim", "llama-3.1-8b"}), fast = json_of({"sim", "llama-3.1-8b", "--arch", "fast-8b"});
  for (const char* section : {"technology", "weights"}) EXPECT_EQ(fast["arch"][section], hc1["arch"][section]);
  for (const char* key : {"tokens", "bits"}) EXPECT_EQ(fast["arch"]["kv"][key], hc1["arch"]["kv"][key]);
  EXPECT_LE(fast["arch"]["clock_mhz"], fast["arch"]["technology"]["rated_clock_mhz"]);
  EXPECT_LE(fast["chip"]["area_mm2"], 815);
  EXPECT_LE(fast["power"]["card_w"], 250);
  EXPECT_GT(fast["performance"]["tokens_per_s_per_user"], hc1["performance"]["tokens_per_s_per_user"]);
}

}  // namespace
}  // namespace hardwire::testing
