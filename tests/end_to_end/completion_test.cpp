// The Tab key, pressed in each shell.
#include <gtest/gtest.h>

#include <map>

#include "models/support/file.h"
#include "tests/support/program.h"

namespace hardwire::testing {
namespace {

struct Shell {
  std::string start, load;
};
const std::map<std::string, Shell> kShells = {
    {"bash", {"bash --norc -i", "source ~/script"}},
    {"zsh", {"zsh -f -i", "bindkey -e; mv ~/script ~/_hardwire; fpath+=~; autoload compinit; compinit -u"}},
    {"fish", {"fish --no-config -i", "source ~/script"}}};

class Completion : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!is_installed(GetParam())) GTEST_SKIP() << GetParam() << " is not installed";
    const Outcome probe = run_program({"sh", "-c", "SHELL=/bin/sh script -qc true /dev/null </dev/null"});
    if (probe.status != 0) GTEST_SKIP() << "there is no pseudo-terminal: " << probe.err;
    write_file(home_ / "my trace.csv", "");
    write_file(home_ / "mine.yaml", "");
    std::filesystem::create_directory(home_ / "story.chip");
    write_file(home_ / "story.chip/model.json", "");
  }

  // The words after `hardwire` once these keys are typed, each in brackets.
  std::string line_after(const std::string& keys) const {
    const Shell& shell = kShells.at(GetParam());
    write_file(home_ / "script", read_text(source_dir() / ("tools/cli/shells/hardwire." + GetParam())));
    write_file(home_ / "line", "");
    // Ctrl-A goes back to put printf in front. `script` gives the shell a terminal of its own.
    write_file(home_ / "keys", shell.load + "\nhardwire " + keys + "\001printf '[%s]' >line \nexit\n");
    // A quote that is left open swallows the `exit`, hence the deadline.
    const std::string type =
        R"(cd "$0" && env -i HOME="$0" PATH="$1:$PATH" TERM=xterm timeout 100 script -qc "$2" /dev/null <keys)";
    const Outcome screen = run_program({"sh", "-c", type, home_.path(), binary_dir() / "bin", shell.start});
    const std::string line = read_text(home_ / "line");
    EXPECT_NE(line, "") << screen.out << screen.err;
    return line.substr(line.find(']') + 1);
  }

  const TempFolder home_;
};

TEST_P(Completion, FinishesCommandsOptionsAndChoices) {
  EXPECT_EQ(line_after("val\t--j\t"), "[validate][--json]");
  EXPECT_EQ(line_after("sim x --fid\te\t"), "[sim][x][--fidelity][estimate]");
  EXPECT_EQ(line_after("export x --format=g\t--out\t"), "[export][x][--format=gds][--output]");
  EXPECT_EQ(line_after("simm --fid\t"), "[simm][--fid]");
}

TEST_P(Completion, FinishesPresetsAndSettings) {
  EXPECT_EQ(line_after("sim --json --arch ta\tdeep\t"), "[sim][--json][--arch][taalas-r1][deepseek-r1]");
  EXPECT_EQ(line_after("presets uc\t"), "[presets][ucie]");
  EXPECT_EQ(line_after("sim --set fabric.lan\t64 --set die.cou\ta\tmix\t"),
            "[sim][--set][fabric.lanes=64][--set][die.count=auto][mixtral-8x7b]");
  EXPECT_EQ(line_after("sim x --serving budget.r\t9"), "[sim][x][--serving][budget.reply_ms=9]");
}

TEST_P(Completion, OffersFilesOnlyWhereAPathMayStand) {
  EXPECT_EQ(line_after("sim sto\tmod\t"), "[sim][story.chip/model.json]");
  EXPECT_EQ(line_after("sim x --arch ~/mine\t"), "[sim][x][--arch][" + (home_ / "mine.yaml").string() + "]");
  EXPECT_EQ(line_after("sim x --users sto\t"), "[sim][x][--users][sto]");
  EXPECT_EQ(line_after("run x sto\t"), "[run][x][sto]");
}

TEST_P(Completion, KeepsAQuotedWordWhole) {
  EXPECT_EQ(line_after("sim x --requests my\\ t\t--arch=mine\t"),
            "[sim][x][--requests][my trace.csv][--arch=mine.yaml]");
  EXPECT_EQ(line_after("sim --csv \"a b\" mix\t--requests \"my t\t"),
            "[sim][--csv][a b][mixtral-8x7b][--requests][my trace.csv]");
}

std::string shell_name(const ::testing::TestParamInfo<std::string>& shell) { return shell.param; }
INSTANTIATE_TEST_SUITE_P(, Completion, ::testing::Values("bash"), shell_name);
INSTANTIATE_TEST_SUITE_P(Outside, Completion, ::testing::Values("zsh", "fish"), shell_name);

}  // namespace
}  // namespace hardwire::testing
