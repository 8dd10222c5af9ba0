// The Tab key, pressed in an interactive bash.
#include <gtest/gtest.h>

#include "models/support/file.h"
#include "tests/support/program.h"

namespace hardwire::testing {
namespace {

// The words after `hardwire` once these keys are typed, each in brackets.
std::string line_after(const std::string& keys) {
  const TempFolder folder;
  write_file(folder / "my trace.csv", "");
  write_file(folder / "mine.yaml", "");
  std::filesystem::create_directory(folder / "story.chip");
  // Ctrl-A goes back to put printf in front. In a session of its own, bash cannot take over the real terminal.
  const std::string script = R"(cd "$0" && printf '%s\n' "source '$2'" "hardwire $3"$'\001''printf "[%s]" ' |
                                PATH=$1:$PATH INPUTRC=/dev/null HISTFILE= setsid --wait bash --norc -i)";
  const Outcome outcome = run_program({"bash", "-c", script, folder.path(), binary_dir() / "bin",
                                       source_dir() / "tools/cli/shells/hardwire.bash", keys});
  return outcome.out.substr(outcome.out.find(']') + 1);
}

TEST(Completion, FinishesCommandsOptionsAndChoices) {
  EXPECT_EQ(line_after("val\t--j\t"), "[validate][--json]");
  EXPECT_EQ(line_after("sim x --fid\te\t"), "[sim][x][--fidelity][estimate]");
  EXPECT_EQ(line_after("export x --format=g\t--out\t"), "[export][x][--format=gds][--output]");
  EXPECT_EQ(line_after("simm --fid\t"), "[simm][--fid]");
}

TEST(Completion, FinishesPresetsAndSettings) {
  EXPECT_EQ(line_after("sim --json --arch ta\tdeep\t"), "[sim][--json][--arch][taalas-r1][deepseek-r1]");
  EXPECT_EQ(line_after("presets uc\t"), "[presets][ucie]");
  EXPECT_EQ(line_after("sim --set fabric.lan\t64 --set die.cou\ta\tmix\t"),
            "[sim][--set][fabric.lanes=64][--set][die.count=auto][mixtral-8x7b]");
  EXPECT_EQ(line_after("sim x --serving budget.r\t9"), "[sim][x][--serving][budget.reply_ms=9]");
}

TEST(Completion, OffersFilesOnlyWhereAPathMayStand) {
  EXPECT_EQ(line_after("run sto\t"), "[run][story.chip/]");
  EXPECT_EQ(line_after("sim x --requests my\\ t\t--arch=mine\t"),
            "[sim][x][--requests][my trace.csv][--arch=mine.yaml]");
  EXPECT_EQ(line_after("sim x --users sto\t"), "[sim][x][--users][sto]");
  EXPECT_EQ(line_after("run x sto\t"), "[run][x][sto]");
}

}  // namespace
}  // namespace hardwire::testing
