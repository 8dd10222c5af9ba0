// A point that may group thousands, in the numbers of the command line.
#include <gmock/gmock.h>

#include "tests/support/program.h"

namespace hardwire::testing {
namespace {

TEST(CommandLine, PointThatMayGroupThousandsIsRefused) {
  for (Words words : {Words{"--users", "1.000"},
                      {"--rate", "1.000"},
                      {"--set", "cost.volume=1.000"},
                      {"--rate", "1", "--serving", "budget.reply_ms=1.000"}}) {
    words.insert(words.begin(), {"sim", "smollm2-135m", "--input-tokens", "2", "--output-tokens", "2"});
    const Outcome outcome = hardwire(words);
    EXPECT_EQ(outcome.status, 2) << words.back();
    EXPECT_THAT(outcome.err, ::testing::HasSubstr("is 1.000, which is ambiguous")) << words.back();
  }
}

}  // namespace
}  // namespace hardwire::testing
