#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "models/support/json_rules.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

std::string parsing(const std::string& text, const JsonRules& rules = {}) {
  return refusal([&] { parse_json(text, "f", rules); });
}

TEST(Json, GivesWhatTheLibrarysOwnBuilderGives) {
  for (const char* text : {"7", "null", "[]", "{}", R"([-1, 18446744073709551615, 2.5, 1e3, true, "\u00e9\u0000"])",
                           R"({"z": {"b": [[], {}], "a": null}, "": [{"k": 1}, {"k": 2}]})",
                           R"({"b": 1, "a": 2, "b": [3], "c": 4, "b": {"d": 5}, "a": 6})"}) {
    EXPECT_EQ(parse_json(text, "f").dump(), Json::parse(text).dump());
  }
}

TEST(Json, EachRuleHoldsAtItsLimit) {
  EXPECT_EQ(parsing(std::string(100, '[') + std::string(100, ']')), "accepted");
  EXPECT_THAT(parsing(std::string(101, '[')), HasSubstr("f nests more than 100 levels deep"));
  EXPECT_EQ(parsing("[1, [2]]", {.max_values = 4}), "accepted");
  EXPECT_THAT(parsing("[1, [2]]", {.max_values = 3}), HasSubstr("f holds more than 3 values"));
  EXPECT_EQ(parsing(R"({"a": {"a": 1}})", {.unique_keys = true}), "accepted");
  EXPECT_THAT(parsing(R"({"a": 1, "b": 2, "a": 1})", {.unique_keys = true}), HasSubstr("f names a twice"));
}

TEST(Json, PythonsNumbersAreReadOnlyWhenAskedFor) {
  const std::string text = R"([null, Infinity, "NaN \" null \\", -Infinity, {"Infinity": NaN}, null])";
  const Json json = parse_json(text, "f", {.non_finite = true});
  EXPECT_TRUE(json[0].is_null() && json[5].is_null());
  EXPECT_EQ(json[1], INFINITY);
  EXPECT_EQ(json[2], "NaN \" null \\");
  EXPECT_EQ(json[3], -INFINITY);
  EXPECT_TRUE(std::isnan(json[4].at("Infinity").get<double>()));
  EXPECT_THAT(parsing(text), HasSubstr("not valid JSON"));
  for (const char* bad : {"-NaN", "+Infinity", "infinity", "[1Infinity]", "NaNNaN", "{NaN: 1}", "\"\\"}) {
    EXPECT_THAT(parsing(bad, {.non_finite = true}), HasSubstr("not valid JSON")) << bad;
  }
}

TEST(Json, AMistakeIsNamed) {
  EXPECT_THAT(parsing("{\n\"a\": 1,\n}"), HasSubstr("f is not valid JSON: parse error at line 3"));
  EXPECT_THAT(parsing("{} {}"), HasSubstr("expected end of input"));
  EXPECT_THAT(parsing("1e999"), HasSubstr("overflow"));
  EXPECT_THAT(parsing(" \n"), HasSubstr("it is empty"));
  EXPECT_THAT(parsing({"{}\0{}", 5}), HasSubstr("byte 2 is zero"));
}

}  // namespace
}  // namespace hardwire::testing
