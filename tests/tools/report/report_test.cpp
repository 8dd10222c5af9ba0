// The data that the pages embed, and then the pages themselves in Chromium.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "compiler/emit/compile.h"
#include "models/support/file.h"
#include "tests/support/json_of.h"
#include "tools/measure/result_json.h"
#include "tools/report/chip_data.h"
#include "tools/report/design_page.h"
#include "tools/report/sweep_page.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

const std::string kMarkup = "</script><!--<script><img src=x onerror=\"alert(1)\">&amp;{data}";

// As a browser finds it: up to the first end tag.
Json data_in(const std::string& page) {
  const std::string opening = R"(type="application/json">)";
  const size_t start = page.find(opening) + opening.size();
  return Json::parse(page.substr(start, page.find("</script", start) - start));
}

double sum(const Json& numbers) {
  double total = 0;
  for (const Json& number : numbers) total += number.get<double>();
  return total;
}

// A grid of `side` x `side` x 2 points. Those of the most lanes are too large, and one of them gave no results.
Json grid_sweep(int side) {
  Json sweep = {
      {"title", kMarkup},
      {"notes", {kMarkup}},
      {"varied", {"model", "fabric.lanes", "clock_mhz"}},
      {"maximize", {"performance.tokens_per_s_per_user"}},
      {"minimize", {"power.card_w"}},
      {"require", {"chip.area_mm2 <= 815"}},
      {"columns",
       {"model", "fabric.lanes", "clock_mhz", "chip.area_mm2", "chip.dies", "performance.tokens_per_s_per_user",
        "power.card_w", "feasible", "reason", "pareto", "cycle.reason"}}};
  for (const std::string& model : {std::string("plain"), kMarkup}) {
    for (int lanes = 1; lanes <= side; ++lanes) {
      for (int clock = 1; clock <= side; ++clock) {
        const bool plain = model == "plain";
        const bool feasible = lanes < side;
        const double rate = (plain ? 100 : 80) * std::sqrt(lanes * clock);
        sweep["rows"].push_back({model, 1'048'576.0 + lanes, 500 + clock, 600 + 215.5 * lanes / side, 1,
                                 feasible || clock > 1 ? Json(rate) : Json(), (lanes + clock) / 3.0, feasible,
                                 feasible ? "" : "too large " + kMarkup, plain && feasible && lanes == clock,
                                 lanes == side - 1 ? Json("failed: crashed") : Json()});
      }
    }
  }
  return sweep;
}

Json report(const TempFolder& folder, Words arguments) {
  arguments.insert(arguments.begin(), {"report", "-o", folder / "report.html"});
  return json_of(arguments);
}

Words small_with(const Words& more) {
  Words arguments = {"smollm2-135m", "--input-tokens", "40", "--output-tokens", "20"};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

// The page for one user, without the command.
std::string page_of(const Image& image, const Workload& workload, Result& result) {
  const JudgedRun run{workload, Fidelity::kCycle, perform(image.design, workload, Fidelity::kCycle)};
  result = describe(image, workload, run.performance, run.fidelity, 0);
  return design_page(image, run, {}, result);
}

TEST(SweepPage, PackedColumnsGiveBackEveryCell) {
  const Json sweep = grid_sweep(7);
  const Json data = data_in(sweep_page(sweep));
  ASSERT_EQ(data["columns"].size(), sweep["columns"].size());
  for (size_t column = 0; column < sweep["columns"].size(); ++column) {
    const Json& packed = data["columns"][column];
    for (size_t row = 0; row < sweep["rows"].size(); ++row) {
      const Json& values = packed["values"];
      const Json& cell = values.at(packed.contains("picks") ? packed["picks"][row].get<size_t>() : row % values.size());
      const Json& given = sweep["rows"][row][column];
      if (given.is_number() && std::fmod(given.get<double>(), 1) != 0) {
        EXPECT_NEAR(cell.get<double>(), given.get<double>(), 5e-6 * given.get<double>());
      } else {
        EXPECT_EQ(cell, given);
      }
    }
  }
}

TEST(SweepPage, MarkupAndBrokenTextCannotLeaveTheData) {
  Json sweep = grid_sweep(2);
  sweep["notes"] = {"cut \xE2\x82"};
  const std::string page = sweep_page(sweep);
  EXPECT_THAT(page, Not(HasSubstr("<img")));
  EXPECT_EQ(data_in(page)["title"], kMarkup);
  EXPECT_EQ(data_in(page)["notes"][0], "cut \uFFFD");
}

TEST(Report, AgreesWithSimAndWithItself) {
  const TempFolder folder;
  const Json result = report(folder, small_with({"--set", "fabric.stages=3", "--set", "cost.spare_tiles=5"}));
  Words same = small_with({"--set", "fabric.stages=3", "--set", "cost.spare_tiles=5"});
  same.insert(same.begin(), "sim");
  const Json sim = json_of(same);
  for (const char* key : {"chip", "performance", "power", "cost"}) EXPECT_EQ(result[key], sim[key]) << key;
  EXPECT_TRUE(result["uncertainty"].is_object());

  const Json data = data_in(read_text(folder / "report.html"));
  const auto expect_close = [](double found, double expected, double share = 1e-4) {
    EXPECT_NEAR(found, expected, share * expected);
  };
  const Json& layout = data["layouts"][0];
  expect_close(layout["width_mm"].get<double>() * layout["height_mm"].get<double>(), sim["chip"]["area_mm2"]);
  expect_close(sum(layout["area_by_block_mm2"]), sim["chip"]["area_mm2"]);
  double parts_mm2 = 0, blocks_mm2 = 0;
  for (const Json& part : layout["parts"]) parts_mm2 += part[6].get<double>() * part[7].get<double>();
  for (const char* block :
       {"weight_rom", "lanes", "embedding_rom", "kv_sram", "attention", "vector", "sampler", "host_interface"}) {
    blocks_mm2 += sim["chip"]["area_by_block_mm2"][block].get<double>();
  }
  expect_close(parts_mm2, blocks_mm2);
  const std::vector<double> celsius = layout["heat"]["celsius"];
  EXPECT_EQ(celsius.size(), (layout["heat"]["x_mm"].size() - 1) * (layout["heat"]["y_mm"].size() - 1));
  EXPECT_NEAR(std::ranges::max(celsius), sim["power"]["junction_c"].get<double>(), 1);
  EXPECT_EQ(data["verdict"]["pays"]["reasons"], result["verdict"]["pays"]["reasons"]);

  // The timeline leaves out only the dispatcher and the way back to it.
  const Json& last = data["token"]["steps"].back();
  expect_close(last[4].get<double>() + last[6].get<double>(), sim["performance"]["tpot_us"], 0.02);
  EXPECT_EQ(last[2], 2);

  const double usd = sim["cost"]["usd_per_million_tokens"];
  expect_close(sum(data["cost"]["by_item_usd"]), usd);
  for (const auto& [key, curve] : data["cost"]["curves"].items()) {
    const Json& stated = sim["arch"]["cost"][key.substr(key.find('.') + 1)];
    const auto point = std::find_if(curve.begin(), curve.end(), [&](const Json& each) { return each[0] == stated; });
    ASSERT_NE(point, curve.end()) << key;
    expect_close((*point)[1], usd);
    EXPECT_GT(curve.front()[1], curve.back()[1]) << key;
  }
  const Json& spares = data["cost"]["spares"];
  ASSERT_EQ(spares[5][0], 5);
  expect_close(spares[5][4], sim["cost"]["die_usd"]);
  EXPECT_GT(spares[1][3], spares[0][3]);
  EXPECT_TRUE(data["quoted_rates"].empty());
}

TEST(Report, TimelineOfSeveralDiesHoldsTheTimeOnLinks) {
  const Architecture arch = default_architecture({"die.count=6", "die.group=2"});
  Result result;
  const Image image{.design = lower(open_model("smollm2-135m"), arch)};
  const Json data = data_in(page_of(image, {40, 20}, result));
  double links_us = 0;
  int sends = 0;
  for (const Json& step : data["token"]["steps"]) {
    links_us += step[3] == "links" ? step[5].get<double>() : 0;
    sends += step[0] == "send on links" ? 1 : 0;
  }
  EXPECT_EQ(sends, 2);
  const double charged_us = data["result"]["performance"]["tpot_by_cause_us"]["links"];
  // The timeline ends before the token's way home, which among six dies is one to five hops.
  const double hops = (charged_us - links_us) * 1e3 / arch.link.latency_ns;
  EXPECT_GE(hops, 1);
  EXPECT_LT(hops, 6);
}

TEST(Report, DrawsInstructionsThatShareANameAndAStart) {
  Design design = open_image(source_dir() / "tests/end_to_end/version1.chip").design;
  for (Instruction& instruction : design.program.instructions) {
    instruction.name = "twin";
    instruction.waits = false;
  }
  EXPECT_EQ(token_data(design, Workload{2, 2})["steps"].size(), design.program.instructions.size());
}

TEST(Report, RefusalsLeaveTheOldFile) {
  const TempFolder folder;
  report(folder, small_with({}));
  const std::string old = read_text(folder / "report.html");
  EXPECT_EQ(hardwire({"report", "llama-3.1-8b", "--input-tokens", "9999", "-o", folder / "report.html"}).status, 2);
  EXPECT_EQ(read_text(folder / "report.html"), old);
  EXPECT_EQ(hardwire({"report", "llama-3.1-8b", "-o", folder / "absent/report.html"}).status, 2);
  write_file(folder / "trace.csv", "old");
  EXPECT_EQ(hardwire({"report", "llama-3.1-8b", "-o", folder / "trace.csv"}).status, 2);
  EXPECT_EQ(read_text(folder / "trace.csv"), "old");
}

// browser.py has a function for each of these tests, which looks at the pages in the folder.
class OutsideBrowser : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!outside_python()) GTEST_SKIP() << "HARDWIRE_TEST_PYTHON is not set";
    if (!is_installed("chromium")) GTEST_SKIP() << "chromium is not installed";
    write_file(folder_ / "markup.txt", kMarkup);
  }

  void look(const std::string& check) const {
    const Outcome outcome =
        run_program({*outside_python(), source_dir() / "tests/tools/report/browser.py", check, folder_.path()});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
  }

  const TempFolder folder_;
};

TEST_F(OutsideBrowser, ReportOfThe8B) {
  write_file(folder_ / "result.json", report(folder_, {"llama-3.1-8b"}).dump());
  EXPECT_LT(std::filesystem::file_size(folder_ / "report.html"), 3'000'000);
  look("one_die");
}

// No file can have such a name, so this goes through the library. The image also lacks its config, and the reply has
// no decoded token.
TEST_F(OutsideBrowser, MarkupStaysTextInTheBarestReport) {
  Image image{.design = lower(open_model("smollm2-135m"), default_architecture())};
  image.design.model.name = image.design.arch.name = image.design.arch.evidence.at("cost.pue").source = kMarkup;
  Result result;
  write_file(folder_ / "report.html", page_of(image, {8, 1}, result));
  EXPECT_TRUE(result.json().at("uncertainty").is_null());
  look("markup");
}

TEST_F(OutsideBrowser, ReportOfADesignThatDoesNotFit) {
  const Outcome outcome = hardwire({"report", "llama-3.1-8b", "--set", "die.max_area_mm2=400", "--set",
                                    "clock_mhz=5000", "--json", "-o", folder_ / "report.html"});
  write_file(folder_ / "result.json", outcome.out);
  look("misfit");
}

TEST_F(OutsideBrowser, ReportOfAGpu) {
  write_file(folder_ / "result.json", report(folder_, small_with({"--arch", "h200"})).dump());
  look("gpu");
}

TEST_F(OutsideBrowser, ReportOfPoissonArrivals) {
  write_file(folder_ / "result.json", report(folder_, small_with({"--rate", "300", "--arrivals", "200"})).dump());
  look("load");
}

TEST_F(OutsideBrowser, ReportOfSeveralDies) {
  report(folder_, small_with({"--set", "die.count=12", "--set", "die.group=2", "--set", "kv.separate_dies=true",
                              "--set", "die.base=separate", "--users", "1,3,5"}));
  look("dies");
}

TEST_F(OutsideBrowser, SweepOfTwentyThousandPoints) {
  write_file(folder_ / "sweep.html", sweep_page(grid_sweep(100)));
  EXPECT_LT(std::filesystem::file_size(folder_ / "sweep.html"), 3'000'000);
  write_file(folder_ / "infeasible.html", sweep_page(grid_sweep(1)));
  look("sweep");
}

}  // namespace
}  // namespace hardwire::testing
