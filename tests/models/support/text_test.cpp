// Text as people write it: files, numbers, names and YAML.
#include "models/support/text.h"

#include <gmock/gmock.h>

#include "models/support/excerpt.h"
#include "models/support/file.h"
#include "models/support/yaml.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

// As "key=value key=value", or the refusal.
std::string flattened(const std::string& yaml) {
  std::vector<std::string> pairs;
  const std::string outcome = refusal([&] {
    for (const YamlEntry& entry : parse_yaml(yaml, "f")) pairs.push_back(entry.key + "=" + entry.value);
  });
  return outcome == "accepted" ? join(pairs, " ") : outcome;
}

TEST(TextFile, LosesItsByteOrderMarkAndKeepsToItsLimit) {
  const TempFolder folder;
  const auto reading = [&](const std::string& contents) {
    write_file(folder / "f", contents);
    return refusal([&] { read_text(folder / "f", kMiB); });
  };
  EXPECT_EQ(reading(std::string(kMiB, 'a')), "accepted");
  EXPECT_THAT(reading(std::string(kMiB + 1, 'a')), HasSubstr("f is larger than 1 MiB"));
  EXPECT_THAT(reading("\xff\xfe!"), HasSubstr("is UTF-16 text"));
  EXPECT_EQ(reading("\xef\xbb\xbf!"), "accepted");
  EXPECT_EQ(read_text(folder / "f"), "!");
  EXPECT_THAT(refusal([] { const MappedFile file("/dev/zero"); }), HasSubstr("is a pipe or a device"));
}

TEST(Text, NumbersAreFiniteAndDecimal) {
  for (const char* text : {"1000", "1e3", "1_000", "01000", "+1000.0"}) EXPECT_EQ(parse_number(text), 1000) << text;
  for (const char* text : {"", "+-1", "_1", "0x10", "1,000", "nan", "inf", "1e999"}) {
    EXPECT_EQ(parse_number(text), std::nullopt) << text;
  }
}

TEST(Text, NearestNameIsNear) {
  EXPECT_EQ(nearest_name("LANE", {"stages", "lanes", "\xc3\xa9"}), "lanes");
  EXPECT_EQ(nearest_name("clock", {"stages", "lanes"}), "");
}

TEST(Text, ExcerptsAreShortAndPrintable) {
  EXPECT_EQ(excerpt("\x1b[2J\xff", 5), "?[2J?");
  EXPECT_EQ(excerpt("abcdef", 5), "abcde...");
  EXPECT_EQ(trimmed(" \ta b\r\n"), "a b");
}

TEST(Yaml, EveryLineEndGivesTheSameEntriesAndLines) {
  for (const char* text : {"a:\n  b: 1\n\nc: [2]\n", "a:\r\n  b: 1\r\n\r\nc: [2]", "a:\r  b: 1\r\rc: [2]\r"}) {
    EXPECT_EQ(flattened(text), "a.b=1 c.0=2");
    EXPECT_EQ(parse_yaml(text, "f").back().where, "f:4");
  }
}

// PyYAML gives the same values.
TEST(Yaml, AMergeGivesOnlyTheKeysThatAreLacking) {
  EXPECT_EQ(flattened("{<<: {a: 1, b: 2}, b: 3}"), "a=1 b=3");
  EXPECT_EQ(flattened("{<<: {a: [1, 2, 3]}, a: [9]}"), "a.0=9");
  EXPECT_EQ(flattened("{a: [9], <<: {a: {from: 1, to: 3}}}"), "a.0=9");
  EXPECT_EQ(flattened("{<<: [{<<: {a: 1}}, {a: 2, b: 2}]}"), "a=1 b=2");
  EXPECT_EQ(flattened("x: &x {a: 1}\ny: {<<: *x}\nz: *x"), "x.a=1 y.a=1 z.a=1");
}

TEST(Yaml, ADottedKeyWinsOverAMergedOne) { EXPECT_EQ(flattened("{<<: {a: {b: 1, c: 2}}, a.b: 3}"), "a.b=3 a.c=2"); }

TEST(Yaml, AMistakeNamesItsCause) {
  const std::pair<const char*, const char*> cases[] = {{"a:\n\tb: 1\n", "the tab that indents line 2"},
                                                       {"a: 1\nb:\u00a02\nc: 3\n", "no-break space on line 2"},
                                                       {"a:\u00a01\n", "no-break space on line 1"},
                                                       {",a,b\n", "f:1: not valid YAML: a stray comma"},
                                                       {"{a: 1}\n,\n", "f:2: not valid YAML: a stray comma"},
                                                       {"<<: 1", "f:1: << takes a mapping"},
                                                       {"[a]: 1", "a key must be a plain name"},
                                                       {"&a {<<: *a}", "nests more than 32 levels deep"},
                                                       {"- 1", "must hold `key: value` lines"}};
  for (const auto& [text, reason] : cases) EXPECT_THAT(flattened(text), HasSubstr(reason)) << text;
}

}  // namespace
}  // namespace hardwire::testing
