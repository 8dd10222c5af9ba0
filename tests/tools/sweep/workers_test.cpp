// A sweep's table is the same however its work is spread, and whatever befalls its workers.
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "tests/support/program.h"
#include "tests/support/variable.h"
#include "tests/tools/sweep/fixture.h"
#include "tools/sweep/ranks.h"
#include "tools/sweep/worker.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using sweep::Cells;
using sweep::Level;
using ::testing::HasSubstr;
using SweepWorkers = SweepTest;

TEST_F(SweepWorkers, TableIsTheSameWithMoreJobsAndAfterAKill) {
  for (const std::string& text : {grid_, grid_ + kSearch}) {
    const std::string expected = run(text, "one");
    EXPECT_EQ(run(text, "two", {.jobs = 2}), expected);
    fs::remove_all(folder_ / "out");
    sweep::Child victim([&](int) {
      int started = 0;
      run(text, "out", {.jobs = 1, .before_task = [&, leader = getpid()](const Cells&, Level) {
                          if (++started < 12) return;
                          kill(leader, SIGKILL);
                          pause();
                        }});
    });
    ASSERT_EQ(WTERMSIG(victim.wait()), SIGKILL);
    EXPECT_FALSE(fs::exists(folder_ / "out/results.csv"));
    // As if the kill had come in the middle of a line.
    fs::resize_file(folder_ / "out/sweep.journal", fs::file_size(folder_ / "out/sweep.journal") - 5);
    const auto rows = std::ranges::count(expected, '\n') - 1;
    EXPECT_THAT(rows - tasks(text), ::testing::AnyOf(9, 10));  // The eleventh's record may not have been written.
    EXPECT_EQ(table("out"), expected);
    EXPECT_EQ(tasks(text), 0);
  }
}

TEST_F(SweepWorkers, CrashOrHangIsAFailedRowThatARerunTriesAgain) {
  const std::string text = kTiny + std::string("vary: {kv.bits: {from: 4, to: 9, step: 1}}\nminimize: chip.area_mm2\n");
  const auto misbehave = [](const Cells& varied, Level level) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    const int bits = std::stoi(varied[0].second);
    if (bits == 4) std::abort();
    if (bits == 5) pause();
    if (bits == 6) throw std::logic_error("a\tbug");
    if (level == Level::kCycle) _exit(7);
  };
  const std::vector<Row> rows = parse_csv(run(text + "timeout_s: 2", "out", {.jobs = 2, .before_task = misbehave}));
  EXPECT_EQ(rows[0].at("reason"), "failed: crashed (Aborted)");
  EXPECT_EQ(rows[1].at("reason"), "failed: no result within 2 s");
  EXPECT_EQ(rows[2].at("reason"), "failed: a bug");
  EXPECT_EQ(rows[3].at("cycle.reason"), "failed: ended with status 7");
  for (size_t point = 0; point < rows.size(); ++point)
    EXPECT_EQ(rows[point].at("feasible"), point < 3 ? "false" : "true");
  EXPECT_EQ(tasks(text), 3);
  EXPECT_EQ(table("out"), run(text, "clean"));
}

// A worker is two processes, and a user or the kernel may kill either.
TEST_F(SweepWorkers, KilledWorkerIsAFailedRowAndTheSweepGoesOn) {
  const std::string text = kTiny + std::string("vary: {kv.bits: {from: 4, to: 9, step: 1}}\nminimize: chip.area_mm2\n");
  const auto misbehave = [](const Cells& varied, Level) {
    const int bits = std::stoi(varied[0].second);
    if (bits > 6) return;
    kill(bits == 4 ? getpid() : getppid(), bits == 6 ? SIGTERM : SIGKILL);
    pause();
  };
  const std::string expected = run(text, "clean");
  for (const int jobs : {1, 2, 8}) {
    fs::remove_all(folder_ / "out");
    const std::vector<Row> rows = parse_csv(run(text, "out", {.jobs = jobs, .before_task = misbehave}));
    const Words reasons = {
        "failed: crashed (Killed)", "failed: crashed (Killed)", "failed: crashed (Terminated)", "", "", ""};
    for (size_t point = 0; point < reasons.size(); ++point) EXPECT_EQ(rows.at(point).at("reason"), reasons[point]);
    EXPECT_EQ(tasks(text), 3);
    EXPECT_EQ(table("out"), expected);
  }
}

TEST(SweepWorker, KilledBetweenTasksCostsNoRecord) {
  sweep::Worker worker([](const std::string& task) {
    return sweep::Record{.reason = std::to_string(task == "supervisor" ? getppid() : getpid())};
  });
  const auto ask = [&](const std::string& task) {
    worker.start(sweep::Worker::request(task, 600));
    const sweep::Record record = sweep::decode(worker.finish());
    EXPECT_TRUE(record.done()) << record.reason;
    return std::stoi(record.reason);
  };
  for (const char* victim : {"child", "supervisor"}) {
    const pid_t id = ask(victim);
    // A process has closed its sockets by the time that its descriptor is readable. The child dies with its supervisor.
    std::vector<pollfd> ends;
    for (const pid_t dying : {id, ask("child")})
      ends.push_back({static_cast<int>(syscall(SYS_pidfd_open, dying, 0)), POLLIN, 0});
    if (ends[0].fd < 0) GTEST_SKIP() << "needs pidfd_open";
    kill(id, SIGKILL);
    for (pollfd& end : ends) {
      poll(&end, 1, -1);
      close(end.fd);
    }
    EXPECT_NE(ask(victim), id);
  }
}

TEST_F(SweepWorkers, RanksThatCannotBeJoinedAreRefused) {
  Words command = hardwire_command({"sweep", write_sweep(grid_), "-o", folder_ / "out"});
  command.insert(command.begin(), {"env", sweep::has_mpi() ? "PMI_SIZE=2" : "OMPI_COMM_WORLD_SIZE=2"});
  const Outcome outcome = run_program(command);
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("started as 2 ranks"));
  EXPECT_FALSE(fs::exists(folder_ / "out"));
}

using OutsideSweeps = SweepTest;

TEST_F(OutsideSweeps, TwoMpiRanksGiveTheSameTable) {
  if (!sweep::has_mpi() || !is_installed("mpirun")) GTEST_SKIP() << "needs OpenMPI";
  // OpenMPI's plug-ins leak, and are unloaded before a suppression could name them.
  const Variable leaks("LSAN_OPTIONS", "detect_leaks=0");
  // Both ranks run here, and talk through shared memory and the loopback interface alone.
  const auto two_ranks = [&](const std::string& first, const std::string& second, const std::string& output) {
    Words command = {"mpirun", "--allow-run-as-root", "--oversubscribe"};
    for (const auto& [name, value] :
         {std::pair("plm", "isolated"), {"pml", "ob1"}, {"btl", "self,vader"}, {"oob_tcp_if_include", "lo"}}) {
      command.insert(command.end(), {"--mca", name, value});
    }
    for (const std::string& file : {first, second}) {
      command.insert(command.end(),
                     {"-np", "1", binary_dir() / "bin/hardwire", "sweep", folder_ / file, "-o", folder_ / output, ":"});
    }
    command.pop_back();
    return run_program(command);
  };
  for (const auto& [text, output] : {std::pair(grid_, "grid"), std::pair(grid_ + kSearch, "search")}) {
    const std::string expected = run(text);
    const Outcome outcome = two_ranks("sweep.yaml", "sweep.yaml", output);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.out, HasSubstr("computed by 2 workers"));
    EXPECT_EQ(table(output), expected);
  }
  write_file(folder_ / "other.yaml", kTiny + std::string("vary: {kv.bits: 4}"));
  const Outcome outcome = two_ranks("sweep.yaml", "other.yaml", "mixed");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("rank 1 has another sweep file"));
}

}  // namespace
}  // namespace hardwire::testing
