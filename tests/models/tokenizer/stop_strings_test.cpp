#include "models/tokenizer/stop_strings.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "models/support/random.h"

namespace hardwire {
namespace {

TEST(StopStrings, CutAtTheSamePlaceHoweverTheTextIsDivided) {
  Random random(1);
  const auto word = [&](int64_t length) {
    std::string text;
    while (std::ssize(text) < length) text += static_cast<char>(random.between('a', 'c'));
    return text;
  };
  int found = 0;
  for (int round = 0; round < 2000; ++round) {
    const std::vector<std::string> strings = {word(4), word(4)};
    const std::string text = word(30);
    StopStrings stops(strings);
    std::string sent;
    for (size_t at = 0, size = 0; at < text.size() && !stops.found(); at += size) {
      size = random.between(0, 5);
      sent += stops.push(text.substr(at, size));
      ASSERT_TRUE(stops.found() || sent.size() + 3 >= std::min(at + size, text.size())) << "it holds back too much";
    }
    found += stops.found();
    ASSERT_EQ(sent + stops.finish(), text.substr(0, std::min(text.find(strings[0]), text.find(strings[1]))));
  }
  EXPECT_THAT(found, ::testing::AllOf(::testing::Gt(500), ::testing::Lt(1500)));
}

TEST(StopStrings, PassOverThoseThatEndTooEarly) {
  StopStrings stops({"ab"});
  EXPECT_EQ(stops.push("xab", false), "x");
  EXPECT_EQ(stops.push("a", true), "ab");
  EXPECT_FALSE(stops.found());
  EXPECT_EQ(stops.push("b"), "");
  EXPECT_TRUE(stops.found());
}

}  // namespace
}  // namespace hardwire
