// A sweep loses nothing that a user keeps in its folder.
#include <sys/resource.h>

#include <csignal>

#include "tests/support/program.h"
#include "tests/support/refusal.h"
#include "tests/tools/sweep/fixture.h"
#include "tools/sweep/worker.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using sweep::Cells;
using sweep::Level;
using ::testing::HasSubstr;

class SweepsLoseNoWork : public SweepTest {
 protected:
  static std::string sweep_of(const std::string& bits) {
    return kTiny + ("minimize: chip.area_mm2\nvary: {kv.bits: [" + bits + "]}");
  }
  fs::path out(const std::string& name) const { return folder_ / "out" / name; }

  const std::string first_ = sweep_of("4, 8"), second_ = sweep_of("4, 6, 8");
  const Words results_ = {"results.csv", "report.html", "pareto/point-0.yaml"};
};

TEST_F(SweepsLoseNoWork, NotesInTheTableOrThePageStopARerunBeforeAnyWork) {
  const std::string clean = run(first_), page = read_text(out("report.html")),
                    journal = read_text(out("sweep.journal"));
  std::string column = clean, cell = clean;
  column.insert(column.find('\n'), ",notes");
  cell.replace(cell.find("true,,"), 6, "true,ask the foundry,");
  for (const auto& [name, edited] : {std::pair("results.csv", column),
                                     {"results.csv", cell},
                                     {"results.csv", clean + "point 0 looks best\n"},
                                     {"report.html", page + "<p>Approved</p>"}}) {
    const std::string before = read_text(out(name));
    write_file(out(name), edited);
    EXPECT_THAT(refusal([&] { run(second_); }), HasSubstr(name + std::string(" has been edited")));
    EXPECT_EQ(read_text(out(name)), edited);
    EXPECT_EQ(read_text(out("sweep.journal")), journal);
    write_file(out(name), before);
  }
  fs::rename(out("results.csv"), out("notes.csv"));
  EXPECT_EQ(run(second_), run(second_, "clean"));
}

TEST_F(SweepsLoseNoWork, NotesSavedDuringARunAreKeptAndSoIsTheRunsWork) {
  for (const std::string& name : results_) {
    fs::remove_all(folder_ / "out");
    run(first_);
    const auto save = [&](const Cells&, Level) { write_file(out(name), "notes"); };
    EXPECT_THAT(refusal([&] { run(second_, "out", {.jobs = 1, .before_task = save}); }), HasSubstr("has been edited"));
    EXPECT_EQ(read_text(out(name)), "notes");
    fs::remove(out(name));
    EXPECT_EQ(tasks(second_), 0);
  }
}

TEST_F(SweepsLoseNoWork, OtherFilesAndPermissionsAreKept) {
  run(first_);
  fs::create_directory(out("sweep.scratch"));
  const Words notes = {"notes.txt", "pareto/notes.txt", "sweep.scratch/notes.txt"};
  for (const std::string& name : notes) write_file(out(name), "notes");
  const fs::perms mine = fs::perms::owner_read | fs::perms::owner_write;
  for (const std::string& name : results_) fs::permissions(out(name), mine);
  EXPECT_EQ(run(second_), run(second_, "clean"));
  for (const std::string& name : results_) EXPECT_EQ(fs::status(out(name)).permissions(), mine) << name;
  for (const std::string& name : notes) EXPECT_EQ(read_text(out(name)), "notes");
}

TEST_F(SweepsLoseNoWork, NothingIsWrittenThroughALink) {
  const std::string clean = run(first_);
  fs::create_directory(out("sweep.scratch"));
  for (const char* name :
       {"results.csv", "report.html", "pareto/point-0.yaml", "pareto", "sweep.journal", "sweep.scratch"}) {
    fs::rename(out(name), folder_ / "elsewhere");
    fs::create_symlink(folder_ / "elsewhere", out(name));
    EXPECT_THAT(refusal([&] { run(second_); }), HasSubstr("will not write")) << name;
    ASSERT_TRUE(fs::is_symlink(out(name))) << name;
    EXPECT_EQ(table("out"), clean);
    fs::remove(out(name));
    fs::rename(folder_ / "elsewhere", out(name));
  }
}

// A limit on a file's size stands for a full disk. The journal and the table are within it, and the page is not.
TEST_F(SweepsLoseNoWork, FailedWriteLeavesTheEarlierTableAndPage) {
  const std::string clean = run(first_), page = read_text(out("report.html"));
  sweep::Child limited([&](int) {
    const rlimit most = {page.size() - 1, page.size() - 1};
    std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &most);
    _exit(refusal([&] { run(second_); }).find("report.html: File too large") == std::string::npos ? 1 : 0);
  });
  EXPECT_EQ(limited.wait(), 0);
  EXPECT_EQ(table("out"), clean);
  EXPECT_EQ(read_text(out("report.html")), page);
  EXPECT_EQ(tasks(second_), 0);
}

// The first release wrote this folder, and its journal has no checksums of the table and the page.
TEST_F(SweepsLoseNoWork, FinishedFolderOfVersion1IsSweptIntoAndKeepsItsNotes) {
  fs::copy(source_dir() / "tests/tools/sweep/version1_finished", folder_.path(), fs::copy_options::recursive);
  const std::string text = read_text(folder_ / "sweep.yaml"), noted = table("out") + "point 0 looks best\n";
  ASSERT_EQ(parse_csv(table("out"))[0].at("pareto"), "true");
  write_file(out("results.csv"), noted);
  write_file(out("results.1.csv"), "taken");
  write_file(out("report.html"), "a page");
  for (int rerun = 0; rerun < 2; ++rerun) {
    const std::vector<Row> rows = parse_csv(run(text));
    EXPECT_EQ(rows[0].at("feasible"), "false");  // It ran one user of four at a time.
    EXPECT_EQ(rows[1].at("pareto"), "true");
    EXPECT_FALSE(fs::exists(out("pareto/point-0.yaml")));
  }
  EXPECT_EQ(read_text(out("results.1.csv")), "taken");
  EXPECT_EQ(read_text(out("results.2.csv")), noted);
  EXPECT_EQ(read_text(out("report.1.html")), "a page");
  EXPECT_FALSE(fs::exists(out("results.3.csv")));
}

}  // namespace
}  // namespace hardwire::testing
