// What a sweep keeps, reuses and refuses in its output folder.
#include <sys/stat.h>

#include "models/support/hash.h"
#include "tests/models/checkpoint/lora.h"
#include "tests/support/program.h"
#include "tests/support/refusal.h"
#include "tests/tools/sweep/fixture.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using sweep::Cells;
using sweep::Level;
using ::testing::HasSubstr;
using SweepFolders = SweepTest;

TEST_F(SweepFolders, RowsNameTheAdapterAndChangeWithIt) {
  fs::create_directory(folder_ / "tuned");
  write_file(folder_ / "tuned/config.json", tiny_config());
  const std::string text =
      "model: tuned\narch: mini\nworkload: {input_tokens: 4, output_tokens: 2}\nvary: {kv.bits: 8}\n";
  EXPECT_EQ(parse_csv(run(text)).at(0).at("model.adapter"), "");
  write_adapter(folder_ / "tuned");
  EXPECT_EQ(parse_csv(run(text)).at(0).at("model.adapter"), "lora");
}

TEST_F(SweepFolders, AMistypedPathBesideTheFileIsNoHubId) {
  fs::create_directories(folder_ / "runs/llama");
  const Outcome outcome =
      hardwire({"sweep", write_sweep("model: runs/lama\nvary: {kv.bits: 8}\n"), "-o", folder_ / "out"});
  EXPECT_THAT(outcome.err, HasSubstr((folder_ / "runs/lama").string() + "' is not a file"));
}

TEST_F(SweepFolders, ChangedInputsNeverMixInStaleRows) {
  const auto text = [](const std::string& clocks, const std::string& more = "") {
    return "model: tiny.json\narch: chip.yaml\nmaximize: clock_mhz\nvary: {clock_mhz: [" + clocks + "]}\n" + more;
  };
  int fresh = 0;
  const auto expect_rerun = [&](const std::string& sweep, int64_t new_tasks) {
    EXPECT_EQ(tasks(sweep), new_tasks);
    EXPECT_EQ(table("out"), run(sweep, std::to_string(++fresh)));
    EXPECT_EQ(std::distance(fs::directory_iterator(folder_ / "out/pareto"), {}), 1);
  };
  write_file(folder_ / "base.yaml", "kv.bits: 8");
  write_file(folder_ / "chip.yaml", "extends: base.yaml");
  expect_rerun(text("600, 800"), 2);
  expect_rerun(text("500, 600, 800"), 1);
  expect_rerun(text("600, 800", "require: clock_mhz < 700"), 0);
  expect_rerun(text("600, 800", "workload: {output_tokens: 2}"), 2);
  write_file(folder_ / "base.yaml", "kv.bits: 4");
  expect_rerun(text("600, 800"), 2);
  write_file(folder_ / "tiny.json", tiny_config("llama", R"({"num_hidden_layers": 3})"));
  expect_rerun(text("600, 800"), 2);
  // The program is another build than this test.
  EXPECT_THAT(hardwire({"sweep", folder_ / "sweep.yaml", "-o", folder_ / "out"}).out, HasSubstr(" 2 computed by"));

  const std::string expected = table("out");
  const auto edit = [&](const Cells&, Level) { write_file(folder_ / "base.yaml", "kv.bits: 16"); };
  EXPECT_EQ(run(text("600, 800"), "edited", {.jobs = 1, .before_task = edit}), expected);
}

TEST_F(SweepFolders, WritesOnlyInItsOwnFolder) {
  fs::create_directory(folder_ / "out");
  write_file(folder_ / "out/results.csv", "mine");
  EXPECT_THAT(refusal([&] { run(grid_); }), HasSubstr("is not a sweep's folder"));
  EXPECT_EQ(table("out"), "mine");
  EXPECT_THAT(refusal([&] { run(grid_, "sweep.yaml"); }), HasSubstr("is not a folder"));

  write_file(folder_ / "out/sweep.journal", "hardwire-sweep 1\n");
  fs::create_directory(folder_ / "out/pareto");
  write_file(folder_ / "out/pareto/mine.yaml", "");
  write_file(folder_ / "out/pareto/point-1.yaml", "");
  EXPECT_THAT(refusal([&] { run("model: tiny.json\narch: out/pareto/point-1.yaml\nvary: {kv.bits: 4}"); }),
              HasSubstr("would replace " + (folder_ / "out/pareto/point-1.yaml").string()));
  write_file(folder_ / "child.yaml", "extends: out/pareto/point-1.yaml");
  EXPECT_THAT(refusal([&] { run("model: tiny.json\narch: child.yaml\nvary: {kv.bits: 4}"); }),
              HasSubstr("would replace " + (folder_ / "out/pareto/point-1.yaml").string()));
  EXPECT_EQ(run(grid_), run(grid_, "clean"));
  EXPECT_TRUE(fs::exists(folder_ / "out/pareto/mine.yaml"));
  const sweep::Folder held(folder_ / "out");
  EXPECT_THAT(refusal([&] { run(grid_); }), HasSubstr("another sweep is writing"));
}

TEST_F(SweepFolders, RerunLosesNoEditedArchitecture) {
  const std::string text = kTiny + std::string("vary: {kv.bits: [4, 8]}\nminimize: chip.area_mm2");
  const std::string expected = run(text);
  const fs::path best = folder_ / "out/pareto/point-0.yaml";
  const std::string edited = read_text(best) + "pcie.lanes: 8\n";
  write_file(best, edited);
  EXPECT_THAT(refusal([&] { run(text); }), HasSubstr("point-0.yaml has been edited"));
  EXPECT_EQ(read_text(best), edited);
  EXPECT_EQ(table("out"), expected);

  fs::remove(best);
  ASSERT_EQ(mkfifo(best.c_str(), 0600), 0);
  EXPECT_THAT(refusal([&] { run(text); }), HasSubstr("point-0.yaml: it is a link, or not an ordinary file"));
  fs::remove(best);
  const Words copies = {"point-0.1.yaml", "point-00.yaml", "point--1.yaml", "point-1e3.yaml"};
  for (const std::string& name : copies) write_file(best.parent_path() / name, edited);
  EXPECT_EQ(run(text), expected);
  for (const std::string& name : copies) EXPECT_EQ(read_text(best.parent_path() / name), edited);
}

TEST_F(SweepFolders, FolderThatWouldHideTheModelIsRefused) {
  EXPECT_THAT(refusal([&] { run("model: llama-3.1-8b\nvary: {kv.bits: 4}", "llama-3.1-8b/"); }),
              HasSubstr("would be taken for the model llama-3.1-8b"));
  EXPECT_FALSE(fs::exists(folder_ / "llama-3.1-8b"));
}

TEST_F(SweepFolders, DamagedLinesAreComputedAgain) {
  const std::string text = kTiny + std::string("vary: {kv.bits: [4, 6, 8]}");
  const std::string expected = run(text);
  const fs::path journal = folder_ / "out/sweep.journal";
  std::string lines = read_text(journal);
  lines[lines.find("chip.dies=1") + 10] = '2';
  const std::string keyless = "this is not a key\tdone\t";
  write_file(journal, lines + hash_text(keyless) + "\t" + keyless + "\n\n\xff\xfe\n" + std::string(100, '\0'));
  EXPECT_EQ(tasks(text), 1);
  EXPECT_EQ(table("out"), expected);
  EXPECT_EQ(tasks(text), 0);
}

TEST_F(SweepFolders, ForeignJournalIsRefusedAndKept) {
  const fs::path journal = folder_ / "out/sweep.journal";
  const auto expect_refusal = [&](const char* cause) {
    const Outcome outcome = capped_hardwire({"sweep", write_sweep(grid_), "-o", folder_ / "out"});
    EXPECT_EQ(outcome.status, 2) << cause;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  };
  fs::create_directory(folder_ / "out");
  for (const char* text :
       {"notes\n", "hardwire-sweep 0\n", "hardwire-sweep -1\n", "hardwire-sweep 1.5\n", "hardwire-sweep "}) {
    write_file(journal, text);
    expect_refusal("the first line of its journal is not `hardwire-sweep 1`");
    EXPECT_EQ(read_text(journal), text);
  }
  fs::resize_file(journal, 3000 * kMiB);  // One line, of holes, that is larger than the memory allowed.
  expect_refusal("the first line of its journal");
  write_file(journal, "hardwire-sweep 2\n");
  expect_refusal("of version 2, and this hardwire reads up to version 1");

  fs::remove(journal);
  ASSERT_EQ(mkfifo(journal.c_str(), 0600), 0);
  expect_refusal("its journal is not a regular file");
  fs::remove(journal);
  fs::create_symlink(folder_ / "elsewhere", journal);
  expect_refusal("its journal is not a regular file");
  EXPECT_FALSE(fs::exists(folder_ / "elsewhere"));
}

// The folder in version1 is of a run that stopped before it wrote its table. Every later release must take it up, so
// it is never written again.
TEST_F(SweepFolders, StoredVersion1IsReadAndFinished) {
  fs::copy(source_dir() / "tests/tools/sweep/version1", folder_.path(), fs::copy_options::recursive);
  const std::string journal = read_text(folder_ / "out/sweep.journal");
  const Architecture best = load_architecture(folder_ / "out/pareto/point-1.yaml");
  EXPECT_EQ(std::pair(best.kv.bits, best.fabric.lanes), std::pair(4, 8192));
  fs::copy(folder_ / "out", folder_ / "copy", fs::copy_options::recursive);
  const sweep::Folder stored(folder_ / "copy");
  EXPECT_EQ(stored.read(0x14667dd83d827124).status, sweep::Record::Status::kRefused);
  EXPECT_THAT(stored.read(0xa9d30c79b05a8411).cells,
              ::testing::Contains(::testing::Pair("chip.area_mm2", "46.35354324773777")));

  const std::string text = read_text(folder_ / "sweep.yaml");
  EXPECT_EQ(tasks(text), 4);  // Another build's results are kept, and never taken for this one's.
  EXPECT_THAT(read_text(folder_ / "out/sweep.journal"), ::testing::StartsWith(journal));
  EXPECT_EQ(table("out"), run(text, "clean"));
  EXPECT_EQ(tasks(text), 0);
}

}  // namespace
}  // namespace hardwire::testing
