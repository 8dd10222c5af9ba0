#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "models/support/file.h"
#include "models/support/random.h"
#include "models/workload/date_time.h"
#include "models/workload/trace.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;
using testing::refusal;

Arrivals without_lines(Arrivals arrivals) {
  arrivals.change_each([](Arrival& arrival) { arrival = {arrival.time, arrival.input_tokens, arrival.output_tokens}; });
  return arrivals;
}

const std::string kHeader = "arrival_s,input_tokens,output_tokens\n";

// The same two requests, 1.25 s apart.
const std::string kSpellings[] = {
    "TIMESTAMP,ContextTokens,GeneratedTokens\r\n2023-12-31 23:59:59.5000000,1000,7\r\n2024-01-01 00:00:00.7500000,20,3",
    "TIMESTAMP,ContextTokens,GeneratedTokens\n2024-05-10 00:00:00+00:00,1000,7\n2024-05-10T02:00:01.25+02:00,20,3\n",
    "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n5,A,1000,7,1007,x\n6.25,B,20,3,23,x\n",
    "arrived_at,num_prefill_tokens,num_decode_tokens\n0.0,1000,7\n1.2500000000000002,20,3\n",
    (R"({"timestamp": 100, "input_length": 1000, "output_length": 7, "hash_ids": [0, 1]})"
     "\r\n\n"
     R"({"output_length": "3", "timestamp": 1350, "input_length": 20})"),
    (R"(# A title, and a note
{"timestamp_ms": 0, "input_length": "1_000", "output_length": 7, "more": {"a": 1}}
{"timestamp_ms": 1.25e3, "input_length": 20, "output_length": 3})"),
    "timestamp,input_length,output_length,hash_ids\n0,1000,7,[]\n1250,20,3,[]\n",
    (R"({"chat_id": 1, "parent_chat_id": -1, "timestamp": 3, "input_length": 1000, "output_length": 7, "hash_ids": []}
{"chat_id": 2, "parent_chat_id": 1, "timestamp": 4.25, "input_length": 20, "output_length": 3, "hash_ids": []})"),
    "Timestamp (µs),input_tokens,output_tokens\n0,1000,7\n1250000,20,3\n",
    "arrivalTimeMs,input_tokens,output_tokens\n0,1000,7\n1250,20,3\n",
    "\xef\xbb\xbf" + kHeader + "0,1e3,7\n1.25,2_0,3.0\n\n\n",
    "OUTPUT TOKENS , Input-Tokens,Arrived_At [s]\r7, \"1000\" ,0\r3,20,1.25\r",
    "My timestamp, \"a title\"\n\n# note\n" + kHeader + "0,1000,7,\n,,\n  \n" + kHeader + "\"1,25\",20,3\n",
    "sep=;\narrival_s;input_tokens;output_tokens\n0,0;1000;7\n1,250;20;3\n",
    "arrival_s;input_tokens;output_tokens\n0.000;1000;7\n1.250;20;3\n",
    kHeader + "0.000,1000.000,7.000\n1.250,20.000,3.000\n",
    "arrival_s\tinput_tokens\toutput_tokens\n0,000\t1000\t7\n1,250\t20\t3\n",
    ",note,timestamp_s,input_tokens,output_tokens\n0,\"a, \"\"b\"\",\nc\",1700000001.25,20,3\n1,,1700000000,1000,7\n",
};

TEST(Trace, EverySpellingGivesTheSameRequests) {
  for (const std::string& text : kSpellings) {
    EXPECT_EQ(without_lines(parse_trace(text, "t").arrivals), (Arrivals{{0s, 1000, 7}, {1250ms, 20, 3}})) << text;
  }
}

TEST(Trace, AFileMayStartWithAByteOrderMark) {
  const testing::TempFolder folder;
  for (const std::string& text : {kSpellings[0], kSpellings[4]}) {
    write_file(folder / "trace", "\xef\xbb\xbf" + text);
    EXPECT_EQ(read_trace(folder / "trace").arrivals, parse_trace(text, "t").arrivals) << text;
  }
}

TEST(Trace, KeepsEmptyRequestsLinesAndTheOrderOfTies) {
  const Trace trace = parse_trace(kHeader + "9,1,1\n\n7,2,0\n9,3,3\n7,0,4\n", "t");
  EXPECT_EQ(trace.arrivals, (Arrivals{{0s, 2, 0, 4}, {0s, 0, 4, 6}, {2s, 1, 1, 2}, {2s, 3, 3, 5}}));
  EXPECT_EQ(std::ranges::count_if(trace.arrivals, &Arrival::is_empty), 2);
}

TEST(Trace, RefusesWhatItCouldMisreadAndNamesTheLine) {
  const std::string json = R"({"timestamp": 0, "input_length": 1, "output_length": 1, "hash_ids": []})"
                           "\n";
  const std::pair<std::string, std::string> cases[] = {
      {"", "t holds no requests"},
      {kHeader, "t holds no requests"},
      {"1,2,3\n", "t:1: no row near the top names"},
      {"title\ntimestamp,input_tokens\n1,2\n", "t:2: no column gives output tokens"},
      {"timestamp,arrived_at,input_tokens,output_tokens\n", "both give the arrival time"},
      {kHeader + "0,1,1\n0,-1,1\n", R"(t:3: "input_tokens" is "-1", and must be a whole number)"},
      {kHeader + "0,1.5,1\n", "whole number"},
      {kHeader + "0,nan,1\n", "whole number"},
      {kHeader + "0,1,1\n#N/A,1,1\n", R"(t:3: "arrival_s" is "#N/A")"},
      {kHeader + "0,1,3e9\n", "2,147,483,647"},
      {kHeader + "0,1\n", R"(t:2: "output_tokens" is empty)"},
      {kHeader + "0,\x1b[2J,1\n", "\"?[2J\""},
      {kHeader + "0,5,1,1\n", "t:2 has 4 cells, and the header names 3"},
      {kHeader + "0,1,\"1\n1,1,1\n", "t:2: a quote is never closed"},
      {kHeader + "0,\"1,000\",1\n", "decimals or thousands"},
      {kHeader + "5,1,1\n\"37,274\",1,1\n", "t:3"},
      {"arrival_s;input_tokens;output_tokens\n0;2.000;1\n", "decimals or thousands"},
      {"arrival_s;input_tokens;output_tokens\n0;2,000;1\n", R"(t:2: "input_tokens" is "2,000", in which , could mark)"},
      {"arrival_s\tinput_tokens\toutput_tokens\n0\t20\t1\n1.250\t20\t1.000\n",
       R"(t:3: "output_tokens" is "1.000", in)"},
      {kHeader + "01/02/2024 10:00:00,1,1\n", "the year first"},
      {kHeader + "2023-02-29 10:00:00,1,1\n", "date and time"},
      {kHeader + "1700000000000,1,1\n", "in s may be up to"},
      {kHeader + "2024-02-29 10:00:00,1,1\n5,1,1\n", "earlier rows have dates"},
      {kHeader + "0,1,1\n1e9,1,1\n", "t:3: this request comes more than 3,650 days after that of line 2"},
      {json + "{\"timestamp\": \n", "t:2 is not valid JSON"},
      {json + "[1]\n", "t:2 is not a JSON object"},
      {json + "{}\n", "t:2: no column gives the arrival time"},
      {json + R"({"timestamp": null, "input_length": 1, "output_length": 1})", R"(t:2: "timestamp" is "null")"},
      {"[\n" + json + "]", "t is one JSON array"},
      {json.substr(20) + json, "t:1: no row near the top names"},
      {R"({"timestamp": 0, "timestamp": 1})", "t:1 names timestamp twice"},
      {json.substr(0, json.size() - 1) + '\0' + json, "is zero"},
      {"5,1,1\n" + kHeader + "6,1,1\n", "t:1 looks like a request, and is above the header, on line 2"},
      {"\x1f\x8b\x08", "compressed"},
  };
  for (const auto& [text, reason] : cases) {
    const std::string& trace = text;
    EXPECT_THAT(refusal([&] { parse_trace(trace, "t"); }), HasSubstr(reason));
  }
  EXPECT_THAT(refusal([] { read_trace("/no/such/trace.csv"); }), HasSubstr("/no/such/trace.csv"));
}

TEST(Trace, AsksForAUnitThatNothingSettles) {
  const std::string mooncake = "timestamp,input_length,output_length,hash_ids\n";
  const std::pair<std::string, const char*> cases[] = {
      {"timestamp,input_tokens,output_tokens\n", "2000"},
      {"timestamp,input_length,output_length\n", "2000"},
      {"timestamp,input_length,output_length,hash_ids,session\n", "2000"},
      {"TIMESTAMP,ContextTokens,GeneratedTokens\n", "2000"},
      {"arrived_at,input_tokens,output_tokens\n", "2000"},
      {mooncake, "2000.5"},
      {mooncake, "1700000000"}};
  for (const auto& [header, time] : cases) {
    const std::string text = header + time + ",1,1\n";
    EXPECT_THAT(refusal([&] { parse_trace(text, "t"); }), ::testing::AllOf(HasSubstr("t:2"), HasSubstr("--time-unit")));
    EXPECT_EQ(parse_trace(text, "t", {TimeUnit::kSeconds}).time_unit, TimeUnit::kSeconds);
  }
  EXPECT_THAT(refusal([] { parse_trace("timestamps,input_tokens,output_tokens\n5,1,1", "t"); }),
              HasSubstr("no column gives the arrival time"));
}

TEST(Trace, AGivenUnitOverrulesAFormatButNotANameOrADate) {
  const TraceOptions in_us = {TimeUnit::kMicroseconds};
  EXPECT_EQ(parse_trace(kSpellings[4], "t", in_us).arrivals.back().time, 1250us);
  EXPECT_THAT(refusal([&] { parse_trace(kHeader, "t", in_us); }), HasSubstr("is in s, and --time-unit is us"));
  EXPECT_THAT(refusal([&] { parse_trace(kSpellings[0], "t", in_us); }), HasSubstr("a date, and --time-unit is us"));
  EXPECT_THAT(refusal([] { parse_trace(kSpellings[4] + "\n" + kSpellings[7], "t"); }),
              HasSubstr("t:4: these keys mean times in s, and those of earlier lines mean ms"));
}

TEST(Trace, OfLengthsAloneKeepsItsOrderAndTakesNoTotalForARequest) {
  const std::string text = "name,input_length,output_length\na,9,1\nb,2,3\n";
  EXPECT_EQ(parse_trace(text, "t", {.lengths_alone = true}).arrivals, (Arrivals{{0s, 9, 1, 2}, {0s, 2, 3, 3}}));
  EXPECT_THAT(refusal([&] { parse_trace(text + "Total,11,4\n", "t", {.lengths_alone = true}); }),
              HasSubstr("t:4 starts with \"Total\""));
}

TEST(Trace, ALongFileIsReadAcrossItsPieces) {
  const testing::TempFolder folder;
  const std::string pad(50'000, 'x'), header = "arrival_s,input_tokens,output_tokens,note\n";
  std::string table, lines;
  Arrivals expected;
  for (int row = 0; row < 400; ++row) {  // 20 MB.
    const std::string number = std::to_string(row);
    table.append(header).append(number).append(",7,").append(number).append(",").append(pad).append("\n");
    lines.append(R"({"input_tokens": 7, "arrival_s": )").append(number).append(R"(, "output_tokens": )").append(number);
    lines.append(R"(, "note": ")").append(pad).append("\"}\n");
    expected.push_back({std::chrono::seconds(row), 7, row});
  }
  for (const std::string& text : {table, lines}) {
    write_file(folder / "trace", text);
    EXPECT_EQ(without_lines(read_trace(folder / "trace").arrivals), expected);
  }
}

TEST(Trace, DamagedTextIsRefusedOrGivesOrderedArrivals) {
  constexpr std::string_view kLetters = "0123456789,;.\t\r\n\"-+e:{}[]# \xff";
  Random random(1);
  int accepted = 0;
  for (int trial = 0; trial < 10'000; ++trial) {
    std::string text = kSpellings[trial % std::size(kSpellings)];
    for (int64_t edits = random.between(1, 3); edits > 0 && !text.empty(); --edits) {
      text.replace(random.between(0, std::ssize(text) - 1), random.between(0, 2), random.between(0, 2),
                   kLetters[random.between(0, std::ssize(kLetters) - 1)]);
    }
    Arrivals arrivals;
    if (refusal([&] { arrivals = parse_trace(text, "t").arrivals; }) != "accepted") continue;
    ++accepted;
    ASSERT_EQ(arrivals.front().time, 0s) << text;
    ASSERT_LE(arrivals.back().time, kMaxLoadSpan) << text;
    ASSERT_TRUE(std::ranges::is_sorted(arrivals, {}, &Arrival::time)) << text;
  }
  EXPECT_GT(accepted, 1000);
}

TEST(DateTime, CountsFrom1970) {
  EXPECT_EQ(parse_date_time("2023-11-16 18:15:46.6805901"), 1'700'158'546s + 680'590'100ns);
  EXPECT_EQ(parse_date_time("2000/03/01T00:00:00,5Z"), 951'868'800s + 500ms);
  EXPECT_EQ(parse_date_time("1970-01-01 00:00:00-0530"), 330min);
  for (const char* text : {"2023-11-16", "2023-13-01 00:00:00", "2023-11-16 24:00:00", "2023-11-16 10:00:00 PM"}) {
    EXPECT_EQ(parse_date_time(text), std::nullopt) << text;
  }
}

TEST(Arrivals, PoissonGapsAreExponentialAndFollowTheSeed) {
  const Arrivals arrivals = poisson_arrivals(100'001, 50, 3, 4, 1);
  EXPECT_EQ(arrivals.front(), (Arrival{0s, 3, 4}));
  EXPECT_NEAR(to_seconds(arrivals.back().time), 2000, 20);
  for (const int means : {1, 3}) {
    double longer = 0;
    for (size_t i = 1; i < arrivals.size(); ++i) {
      longer += arrivals[i].time - arrivals[i - 1].time > means * 20ms ? 1 : 0;
    }
    EXPECT_NEAR(longer / 1e5, std::exp(-means), 0.004);
  }
  EXPECT_TRUE(std::ranges::equal(poisson_arrivals(9, 50, 3, 4, 1), arrivals | std::views::take(9)));
  EXPECT_NE(poisson_arrivals(9, 50, 3, 4, 2), poisson_arrivals(9, 50, 3, 4, 1));
  EXPECT_THAT(refusal([] { poisson_arrivals(1000, 1e-6, 1, 1, 0); }), HasSubstr("3,650 days"));
}

TEST(Arrivals, ScaleWithinTheLongestSpan) {
  Arrivals arrivals = {{0s, 1, 1}, {3s, 1, 1}};
  scale_times(arrivals, 0.5);
  EXPECT_EQ(arrivals[1].time, 1500ms);
  EXPECT_THAT(refusal([&] { scale_times(arrivals, 1e9); }), HasSubstr("--time-scale"));
}

TEST(OutsideTraces, ReadAsPublished) {
  const auto folder = testing::outside_data("traces");
  if (!folder) GTEST_SKIP() << "HARDWIRE_TEST_DATA has no traces";
  const Arrivals azure = read_trace(*folder / "azure-2023-conv.csv").arrivals;
  EXPECT_EQ(azure, read_trace(*folder / "vidur-splitwise-conv.csv").arrivals);
  EXPECT_EQ(azure.back(), (Arrival{424'259'457us, 424, 96, 2001}));
  EXPECT_EQ(read_trace(*folder / "burstgpt-1.csv").arrivals.back(), (Arrival{37'269s, 67, 58, 401}));
  const Arrivals mooncake = read_trace(*folder / "mooncake-conversation.jsonl").arrivals;
  const Arrival last = mooncake.back();
  EXPECT_EQ(last, (Arrival{669s, 1504, 462, 2000, last.origin}));
  EXPECT_EQ(last.origin->block_tokens, 512);
}

}  // namespace
}  // namespace hardwire
