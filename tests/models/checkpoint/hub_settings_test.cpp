// The variables of `huggingface_hub`, and waiting for a busy hub.
#include "models/checkpoint/hub_settings.h"

#include <gmock/gmock.h>

#include <chrono>
#include <future>

#include "models/checkpoint/backoff.h"
#include "tests/models/checkpoint/mock_hub.h"

namespace hardwire::testing {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST_F(Hub, NoTokenIsSentWhereImplicitTokensAreDisabled) {
  write_file(home_ / "token", "stored");
  variables_.set("HF_TOKEN", "made-up");
  variables_.set("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
  gated_ = true;
  EXPECT_THAT(opening(), HasSubstr("unset HF_HUB_DISABLE_IMPLICIT_TOKEN"));
  gated_ = false;
  variables_.set("HF_TOKEN", "");
  EXPECT_EQ(opening(), "accepted");
  EXPECT_THAT(hub_tokens_, AllOf(::testing::Not(::testing::IsEmpty()), Each("")));
}

TEST_F(Hub, OlderNamesOfVariablesCountWhereTheNewerAreUnset) {
  variables_.set("HUGGING_FACE_HUB_TOKEN", "made-up\n");
  variables_.set("HUGGINGFACE_HUB_CACHE", "${HF_HOME}/older");
  gated_ = true;
  EXPECT_EQ(opening(), "accepted");
  EXPECT_THAT(list_folder(home_.path()), ElementsAre("older"));
  variables_.set("TRANSFORMERS_OFFLINE", "yes");
  EXPECT_THAT(opening("owner/other"), HasSubstr("TRANSFORMERS_OFFLINE"));

  variables_.set("HF_HUB_OFFLINE", "0");
  variables_.set("HF_TOKEN", "newer");
  variables_.set("HF_HUB_CACHE", "~/$HF_TOKEN/$NOT_A_VARIABLE");
  variables_.set("HOME", home_.path());
  EXPECT_EQ(read_hub_settings().token, "newer");
  EXPECT_EQ(read_hub_settings().cache, home_ / "newer/$NOT_A_VARIABLE");
}

TEST_F(Hub, CacheMayDoWithoutSymbolicLinks) {
  EXPECT_EQ(opening(), "accepted");
  const fs::path linked = snapshot() / kWeightsFile;
  variables_.set("HF_HUB_DISABLE_SYMLINKS", "1");
  commit_ = kLaterCommit;
  write_file(repository_ / "tokenizer.json", "changed");
  EXPECT_EQ(opening(), "accepted");
  for (const auto& entry : fs::directory_iterator(snapshot())) EXPECT_FALSE(entry.is_symlink()) << entry;
  EXPECT_TRUE(has_whole_weights());
  EXPECT_TRUE(fs::exists(linked));
}

// The server answers only when the test is over, so the cache can be reached only through the timeout.
TEST_F(Hub, SilentHubIsLeftAfterTheTimeout) {
  EXPECT_EQ(opening(), "accepted");
  std::promise<void> over;
  std::promise<std::string> agent;
  const LocalServer silent([&](const Request& request, Response& /*response*/) {
    agent.set_value(request.get_header_value("User-Agent"));
    over.get_future().wait();
  });
  variables_.set("HF_ENDPOINT", silent.url());
  variables_.set("HF_HUB_ETAG_TIMEOUT", "1");
  variables_.set("HF_HUB_USER_AGENT_ORIGIN", "lab");
  ::testing::internal::CaptureStderr();
  EXPECT_EQ(opening(), "accepted");
  over.set_value();
  EXPECT_THAT(::testing::internal::GetCapturedStderr(),
              AllOf(HasSubstr("cached commit " + commit_), HasSubstr("the last 1 seconds")));
  EXPECT_EQ(agent.get_future().get(), "hardwire; origin/lab");
  variables_.set("HF_HUB_DOWNLOAD_TIMEOUT", "soon");
  EXPECT_THAT(opening(), HasSubstr("HF_HUB_DOWNLOAD_TIMEOUT is 'soon'"));
}

TEST(Backoff, WaitsDoubleUpToALimitAndThenEnd) {
  for (const HttpResponse& response :
       {HttpResponse{.status = 503}, {.status = 429}, {.failure = "reset", .interrupted = true}}) {
    Backoff backoff;
    std::vector<int64_t> waits;
    while (const auto seconds = backoff.next_wait_s(response)) waits.push_back(*seconds);
    EXPECT_THAT(waits, ElementsAre(1, 2, 4, 8, 8));
  }
  for (const int status : {200, 302, 401, 404}) EXPECT_FALSE(Backoff().next_wait_s({.status = status}));
}

TEST(Backoff, ServerMayNameTheWait) {
  const auto wait_after = [](const std::map<std::string, std::string>& headers) {
    return Backoff().next_wait_s({.status = 429, .headers = headers}).value_or(-1);
  };
  EXPECT_EQ(wait_after({{"retry-after", "120"}}), 120);
  EXPECT_EQ(wait_after({{"retry-after", "601"}}), -1);
  EXPECT_EQ(wait_after({{"retry-after", "soon"}}), 1);
  EXPECT_EQ(wait_after({{"retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"}}), 0);
  EXPECT_EQ(wait_after({{"retry-after", "Fri, 01 Jan 2500 00:00:00 GMT"}}), -1);
  EXPECT_EQ(wait_after({{"retry-after", "3"}, {"ratelimit", R"("api";r=0;t=55)"}}), 55);
  EXPECT_EQ(wait_after({{"retry-after", "3"}, {"ratelimit", R"("api";r=10;t=55)"}}), 3);
}

// The listing, the HEAD and the GET of the weights are each turned away for a second, and so would an early retry be.
TEST_F(Hub, EachKindOfRequestComesBackWhenItIsToldTo) {
  using Clock = std::chrono::steady_clock;
  std::map<std::string, Clock::time_point> allowed;
  int refused = 0;
  const LocalServer busy([&](const Request& request, Response& response) {
    const bool limited = request.path.starts_with("/api/") || request.path.ends_with(kWeightsFile);
    const auto from = [&] {
      return allowed.try_emplace(request.method + request.path, Clock::now() + std::chrono::seconds(1)).first->second;
    };
    if (!limited || from() <= Clock::now()) return serve_hub(request, response);
    ++refused;
    response.status = 429;
    response.set_header("Retry-After", "1");
  });
  variables_.set("HF_ENDPOINT", busy.url());
  ::testing::internal::CaptureStderr();
  EXPECT_EQ(opening(), "accepted");
  EXPECT_THAT(::testing::internal::GetCapturedStderr(), HasSubstr("HTTP status 429; retry 1 of 5 is in 1 s"));
  EXPECT_EQ(refused, 3);
}

TEST_F(Hub, WaitThatIsTooLongIsReported) {
  status_ = 429;
  retry_after_ = "3600";
  EXPECT_THAT(opening(), HasSubstr("run again in 3,600 s"));
  EXPECT_EQ(hub_tokens_.size(), 1);
}

}  // namespace
}  // namespace hardwire::testing
