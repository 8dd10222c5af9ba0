// Downloads, from a small hub that each test serves on the loopback address.
#include <gmock/gmock.h>

#include <atomic>
#include <map>

#include "models/network/checkpoint.h"
#include "models/network/seeded.h"
#include "models/network/weight_files.h"
#include "models/support/file.h"
#include "models/support/hash.h"
#include "tests/support/local_server.h"
#include "tests/support/program.h"
#include "tests/support/refusal.h"
#include "tests/support/variable.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using httplib::Request;
using httplib::Response;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Changes the environment until it goes out of scope.
class Variables {
 public:
  void set(const char* name, const std::string& value) {
    variables_.erase(name);
    variables_.try_emplace(name, name, value);
  }
  void use_home(const fs::path& home) {
    for (const char* name : {"HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN", "HF_TOKEN_PATH"}) set(name, "");
    set("HF_HOME", home);
  }

 private:
  std::map<std::string, Variable> variables_;
};

// Like the real hub, it serves small files itself and redirects to a store for the weights.
class Hub : public ::testing::Test {
 protected:
  Hub() {
    write_seeded_checkpoint(repository_.path(), tiny_config());
    for (const char* name : {"tokenizer.json", "README.md"}) write_file(repository_ / name, name);
    write_file(repository_ / "generation_config.json", R"({"eos_token_id": 7})");
    variables_.use_home(home_.path());
    variables_.set("HF_ENDPOINT", hub_.url() + "/");
    variables_.set("no_proxy", "127.0.0.1");
  }

  void serve_hub(const Request& request, Response& response) {
    hub_tokens_.push_back(request.get_header_value("Authorization"));
    const std::string name = fs::path(request.path).filename();
    if (status_ != 200) {
      response.status = status_;
    } else if (request.path == "/api/models/owner/tiny/revision/main") {
      std::string files = R"({"rfilename": ")" + stray_name_ + "\"}";
      for (const std::string& file : list_folder(repository_.path())) files += R"(, {"rfilename": ")" + file + "\"}";
      response.set_content(R"({"sha": ")" + commit_ + R"(", "siblings": [)" + files + "]}", "text/json");
    } else if (gated_ && hub_tokens_.back() != "Bearer made-up") {
      response.status = 401;
      response.set_header("X-Error-Code", "GatedRepo");
    } else if (request.path == "/small/" + name) {
      response.set_header("ETag", "W/\"" + hash_file(repository_ / name) + '"');
      response.set_content(read_text(repository_ / name), "application/octet-stream");
    } else if (request.path != "/owner/tiny/resolve/" + commit_ + "/" + name) {
      response.status = 404;
    } else if (name.ends_with(".safetensors") || name == large_name_) {
      response.set_header("X-Linked-Etag", '"' + etag_prefix_ + hash_file(repository_ / name) + '"');
      response.set_header("X-Linked-Size", std::to_string(fs::file_size(repository_ / name) + size_error_));
      response.set_redirect((store_url_.empty() ? store_.url() : store_url_) + "/" + name);
    } else {
      response.set_redirect("/small/" + name, 307);
    }
  }

  void serve_store(const Request& request, Response& response) {
    store_tokens_.push_back(request.get_header_value("Authorization"));
    ranges_.push_back(request.get_header_value("Range"));
    if (ignore_ranges_) const_cast<Request&>(request).ranges.clear();
    const std::string data = read_text(repository_ / fs::path(request.path).filename());
    response.set_content_provider(data.size(), "application/octet-stream",
                                  [data, end = break_at_](size_t offset, size_t length, httplib::DataSink& sink) {
                                    if (offset >= end) return false;
                                    return sink.write(&data[offset], std::min(length, end - offset));
                                  });
  }

  static std::string opening(const std::string& id = "owner/tiny") {
    return refusal([&] { Checkpoint(open_model(id, Need::kWeights)); });
  }
  fs::path cache() const { return home_ / "hub/models--owner--tiny"; }
  fs::path snapshot() const { return cache() / "snapshots" / commit_; }
  bool has_whole_weights() const {
    return hash_file(snapshot() / kWeightsFile) == hash_file(repository_ / kWeightsFile);
  }

  TempFolder repository_, home_;
  Variables variables_;
  std::string commit_ = "c0ffee", etag_prefix_, store_url_, large_name_, stray_name_ = "onnx/model.bin";
  int status_ = 200, size_error_ = 0;
  size_t break_at_ = SIZE_MAX;
  bool gated_ = false, ignore_ranges_ = false;
  std::vector<std::string> hub_tokens_, store_tokens_, ranges_;
  LocalServer store_{[this](const Request& request, Response& response) { serve_store(request, response); }};
  LocalServer hub_{[this](const Request& request, Response& response) { serve_hub(request, response); }};
};

TEST_F(Hub, FetchesOnlyWhatIsNeededIntoTheStandardLayout) {
  const Model model = open_model("owner/tiny");
  EXPECT_EQ(model.name, "owner/tiny");
  EXPECT_TRUE(model.has_weights);
  EXPECT_THAT(model.shape.stop_ids, ElementsAre(2, 7));
  EXPECT_THAT(list_folder(snapshot()), ElementsAre("config.json", "generation_config.json"));
  open_model("owner/tiny", Need::kTokenizer);
  EXPECT_THAT(list_folder(snapshot()), ElementsAre("config.json", "generation_config.json", "tokenizer.json"));

  EXPECT_EQ(opening(), "accepted");
  EXPECT_EQ(fs::read_symlink(snapshot() / kWeightsFile), "../../blobs/" + hash_file(repository_ / kWeightsFile));
  EXPECT_EQ(read_text(cache() / "refs/main"), commit_);
  EXPECT_EQ(open_model(snapshot()).name, "owner/tiny");
}

TEST_F(Hub, NewCommitReusesUnchangedShards) {
  write_seeded_checkpoint(repository_.path(), tiny_config(), {.shard_bytes = 200'000});
  write_file(repository_ / "consolidated.safetensors", "stray");
  EXPECT_EQ(opening(), "accepted");
  commit_ = "decade";
  EXPECT_EQ(opening(), "accepted");
  EXPECT_EQ(ranges_.size(), 3);
  EXPECT_EQ(read_text(cache() / "refs/main"), "decade");
}

TEST_F(Hub, GatedModelNeedsATokenThatOnlyTheHubSees) {
  gated_ = true;
  EXPECT_THAT(opening(), AllOf(HasSubstr("gated model, and no token is set"), HasSubstr("HF_TOKEN")));
  write_file(home_ / "token", "stale\n");
  EXPECT_THAT(opening(), HasSubstr("the token has no access"));
  EXPECT_EQ(hub_tokens_.back(), "Bearer stale");
  variables_.set("HF_TOKEN", "made-up");
  EXPECT_EQ(opening(), "accepted");
  EXPECT_THAT(store_tokens_, ElementsAre(""));
}

// The store is also the proxy, so these hosts' names are never looked up.
TEST_F(Hub, TokenGoesToNoOtherHostHoweverAlikeItsAddress) {
  variables_.set("HF_TOKEN", "made-up");
  variables_.set("http_proxy", store_.url());
  const std::string port = hub_.url().substr(hub_.url().rfind(':'));
  for (const std::string& url : {"http://store.invalid" + port, hub_.url() + "@store.invalid"}) {
    store_url_ = url;
    store_tokens_.clear();
    fs::remove_all(cache());
    EXPECT_EQ(opening(), "accepted") << url;
    EXPECT_THAT(store_tokens_, ElementsAre(::testing::Not(HasSubstr("Bearer")))) << url;
  }
  EXPECT_THAT(hub_tokens_, Each("Bearer made-up"));
}

TEST_F(Hub, ListingIsNotFollowedToAnotherServer) {
  const LocalServer mirror(
      [this](const Request& request, Response& response) { response.set_redirect(hub_.url() + request.path); });
  variables_.set("HF_ENDPOINT", mirror.url());
  variables_.set("HF_TOKEN", "made-up");
  EXPECT_THAT(opening(), HasSubstr("HTTP status 302"));
  EXPECT_TRUE(hub_tokens_.empty());
}

TEST_F(Hub, RedirectFromHttpsToHttpIsNotFollowed) {
  if (!is_installed("openssl")) GTEST_SKIP() << "openssl is not installed";
  const std::string certificate = home_ / "certificate.pem", key = home_ / "key.pem";
  ASSERT_EQ(run_program({"openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=hub", "-addext",
                         "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key})
                .status,
            0);
  const LocalServer secure([this](const Request& request, Response& response) { serve_hub(request, response); },
                           certificate, key);
  variables_.set("HF_ENDPOINT", secure.url());
  variables_.set("REQUESTS_CA_BUNDLE", certificate);
  variables_.set("HF_TOKEN", "made-up");
  for (const std::string& url : {store_.url(), "http" + secure.url().substr(5)}) {
    store_url_ = url;
    EXPECT_THAT(opening(), HasSubstr("a redirect to an unencrypted address")) << url;
  }
  EXPECT_EQ(hub_tokens_.back(), "Bearer made-up");
  EXPECT_TRUE(store_tokens_.empty());
}

TEST_F(Hub, BrokenDownloadGoesOnFromWhereItStopped) {
  break_at_ = 100'000;
  EXPECT_THAT(opening(), HasSubstr("cannot fetch owner/tiny/model.safetensors"));
  EXPECT_FALSE(fs::exists(snapshot() / kWeightsFile));
  break_at_ = SIZE_MAX;
  ranges_.clear();
  EXPECT_EQ(opening(), "accepted");
  EXPECT_THAT(ranges_, ElementsAre("bytes=100000-"));
  EXPECT_TRUE(has_whole_weights());
}

TEST_F(Hub, ResumingSurvivesAServerThatIgnoresRanges) {
  break_at_ = 100'000;
  EXPECT_NE(opening(), "accepted");
  break_at_ = SIZE_MAX;
  ignore_ranges_ = true;
  EXPECT_EQ(opening(), "accepted");
  EXPECT_TRUE(has_whole_weights());
}

TEST_F(Hub, FileOfTheWrongSizeNeverEntersTheCache) {
  ignore_ranges_ = true;
  size_error_ = -1;
  EXPECT_THAT(opening(), HasSubstr("more than the"));
  size_error_ = 1;
  EXPECT_THAT(opening(), HasSubstr("it sent"));
  EXPECT_FALSE(fs::exists(cache() / "blobs" / hash_file(repository_ / kWeightsFile)));
}

TEST_F(Hub, NamesFromTheServerCannotLeadOutOfTheCache) {
  etag_prefix_ = "../";
  EXPECT_THAT(opening(), HasSubstr("no ETag"));
  commit_ = "../up";
  fs::remove_all(cache());
  EXPECT_THAT(opening(), HasSubstr("lacks a commit"));
}

TEST_F(Hub, ShardThatIsListedAndIndexedCannotLeadOutOfTheCache) {
  fs::remove(repository_ / kWeightsFile);
  for (const std::string& name : {std::string("../../../up.safetensors"), (home_ / "up.safetensors").string()}) {
    stray_name_ = name;
    write_file(repository_ / kIndexFile, R"({"weight_map": {"lm_head.weight": ")" + name + "\"}}");
    fs::remove_all(cache());
    EXPECT_THAT(opening(), HasSubstr("not a safetensors file in the same folder"));
    EXPECT_THAT(list_folder(home_.path()), ElementsAre("hub"));
    EXPECT_THAT(list_folder(home_ / "hub"), ElementsAre(".locks", "models--owner--tiny"));
  }
}

TEST_F(Hub, AnswersAndSmallFilesHaveLimits) {
  fs::resize_file(repository_ / "config.json", 16 * kMiB + 1);
  EXPECT_THAT(opening(), AllOf(HasSubstr("config.json of owner/tiny has 16,777,217 bytes"), HasSubstr("16 MiB")));
  fs::remove_all(cache());
  stray_name_.assign(64 * kMiB, 'x');
  EXPECT_THAT(opening(), HasSubstr("its answer is larger than 64 MiB"));
}

TEST_F(Hub, FilePastItsLimitIsNotDownloaded) {
  fs::remove(repository_ / kWeightsFile);
  const std::pair<std::string, size_t> limits[] = {
      {kIndexFile, 64}, {"tokenizer.json", 256}, {"generation_config.json", 16}, {"config.json", 16}};
  for (const auto& [name, mib] : limits) {
    write_file(repository_ / kIndexFile, "{}");
    large_name_ = name;
    size_error_ = static_cast<int>(mib * kMiB + 1 - fs::file_size(repository_ / name));
    fs::remove_all(cache());
    EXPECT_THAT(opening(), AllOf(HasSubstr(name + " of owner/tiny has"), HasSubstr(std::to_string(mib) + " MiB")));
  }
  EXPECT_TRUE(ranges_.empty());
}

TEST_F(Hub, RedirectsMustEnd) {
  std::atomic<int> requests = 0;
  const LocalServer circle([&](const Request& request, Response& response) {
    ++requests;
    response.set_redirect(request.path);
  });
  variables_.set("HF_ENDPOINT", circle.url());
  EXPECT_THAT(opening(), HasSubstr("more than 10 redirects"));
  EXPECT_EQ(requests, 11);
}

TEST_F(Hub, CacheServesWhenOfflineOrTheHubIsDown) {
  variables_.set("HF_HUB_CACHE", home_ / "elsewhere");
  status_ = 503;
  EXPECT_THAT(opening(), HasSubstr("HTTP status 503"));
  status_ = 200;
  EXPECT_EQ(opening(), "accepted");
  EXPECT_THAT(list_folder(home_ / "elsewhere"), Contains("models--owner--tiny"));
  status_ = 503;
  EXPECT_EQ(opening(), "accepted");

  hub_tokens_.clear();
  variables_.set("HF_HUB_OFFLINE", "True");
  EXPECT_EQ(opening(), "accepted");
  EXPECT_THAT(opening("owner/other"), HasSubstr("HF_HUB_OFFLINE is set"));
  EXPECT_TRUE(hub_tokens_.empty());
}

TEST_F(Hub, CachedShapeIsNotTakenForAModelWithoutWeights) {
  open_model("owner/tiny");
  variables_.set("HF_HUB_OFFLINE", "1");
  EXPECT_TRUE(open_model("owner/tiny").has_weights);
  EXPECT_THAT(opening(), HasSubstr("model.safetensors of owner/tiny is not in the cache"));
}

TEST_F(Hub, UnusableModelsAreExplainedBeforeAnyLargeDownload) {
  EXPECT_THAT(opening("owner/absent"), HasSubstr("owner/absent is not a path here"));
  write_file(repository_ / "config.json", tiny_config("llama", R"({"quantization_config": {"quant_method": "awq"}})"));
  EXPECT_THAT(opening(), HasSubstr("already quantised, with awq"));
  commit_ = "decade";
  write_file(repository_ / "config.json", tiny_config());
  fs::rename(repository_ / kWeightsFile, repository_ / "tiny.gguf");
  EXPECT_THAT(opening(), HasSubstr("tiny.gguf is a GGUF file"));
  EXPECT_TRUE(ranges_.empty());
}

TEST(OutsideHub, DownloadsARealModel) {
  if (!outside_hub()) GTEST_SKIP() << "HARDWIRE_TEST_HUB is not set";
  const TempFolder home;
  Variables variables;
  variables.use_home(home.path());
  const Model model = open_model("HuggingFaceTB/SmolLM2-135M-Instruct", Need::kWeights);
  const NetworkShape preset = open_model("smollm2-135m").shape;
  EXPECT_EQ(model.shape.parameters(), preset.parameters());
  EXPECT_EQ(model.shape.rope_frequencies, preset.rope_frequencies);
  EXPECT_THAT(list_folder(model.folder), Contains("tokenizer.json"));
  EXPECT_EQ(Checkpoint(model).read(preset.final_gain().name).size(), 576);
}

}  // namespace
}  // namespace hardwire::testing
