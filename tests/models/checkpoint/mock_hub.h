// A small hub that each test serves on the loopback address.
#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <openssl/sha.h>

#include <map>
#include <optional>

#include "compiler/import/seeded.h"
#include "models/checkpoint/checkpoint.h"
#include "models/checkpoint/weight_files.h"
#include "models/support/file.h"
#include "models/support/hash.h"
#include "tests/support/files.h"
#include "tests/support/local_server.h"
#include "tests/support/refusal.h"
#include "tests/support/variable.h"

namespace hardwire::testing {

namespace fs = std::filesystem;
using httplib::Request;
using httplib::Response;

inline constexpr char kLaterCommit[] = "decade0000000000000000000000000000000000";

// Changes the environment until it goes out of scope.
class Variables {
 public:
  void set(const char* name, const std::string& value) {
    variables_.erase(name);
    variables_.try_emplace(name, name, value);
  }
  void use_home(const fs::path& home) {
    for (const char* name : {"HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN", "HF_TOKEN_PATH", "HUGGINGFACE_HUB_CACHE",
                             "TRANSFORMERS_OFFLINE", "HUGGING_FACE_HUB_TOKEN", "HF_HUB_DISABLE_IMPLICIT_TOKEN",
                             "HF_HUB_DISABLE_SYMLINKS"}) {
      set(name, "");
      unsetenv(name);
    }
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
    if (!retry_after_.empty()) response.set_header("Retry-After", retry_after_);
    response.set_header("X-Repo-Commit", commit_);
    const std::string resolve = "/owner/tiny/resolve/";
    if (status_ != 200) {
      response.status = status_;
    } else if (request.path == "/api/models/owner/tiny/revision/" + revision_) {
      std::string files = R"({"rfilename": ")" + stray_name_ + "\"}";
      for (const std::string& file : list_folder(repository_.path())) files += R"(, {"rfilename": ")" + file + "\"}";
      response.set_content(R"({"sha": ")" + head_.value_or(commit_) + R"(", "siblings": [)" + files + "]}",
                           "text/json");
    } else if (request.path.starts_with("/api/models/owner/tiny/revision/")) {
      response.status = 404;
      response.set_header("X-Error-Code", "RevisionNotFound");
    } else if (gated_ && hub_tokens_.back() != "Bearer made-up") {
      response.status = 401;
      response.set_header("X-Error-Code", "GatedRepo");
    } else if (request.path == "/small/" + name) {
      response.set_header("ETag", "W/\"" + etag_of(name) + '"');
      response.set_content(contents_of(name), "application/octet-stream");
    } else if (request.path != resolve + commit_ + "/" + name && request.path != resolve + revision_ + "/" + name) {
      response.status = 404;
    } else if (!fs::exists(repository_ / name)) {
      response.status = 404;
      response.set_header("X-Error-Code", "EntryNotFound");
    } else if (is_large(name)) {
      response.set_header("X-Linked-Etag", '"' + etag_prefix_ + etag_of(name) + '"');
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
    const std::string data = contents_of(fs::path(request.path).filename());
    if (!retry_after_.empty()) response.set_header("Retry-After", retry_after_);
    response.set_content_provider(data.size(), "application/octet-stream",
                                  [data, end = break_at_](size_t offset, size_t length, httplib::DataSink& sink) {
                                    if (offset >= end) return false;
                                    return sink.write(&data[offset], std::min(length, end - offset));
                                  });
  }

  bool is_large(const std::string& name) const { return name.ends_with(".safetensors") || name == large_name_; }
  std::string contents_of(const std::string& name) const {
    std::string data(MappedFile(repository_ / name).text());
    if (name == damaged_name_) data[data.size() - 2] ^= 1;
    return data;
  }
  // Git LFS names a large file by its SHA-256, and Git any other by the SHA-1 of a header and the contents.
  std::string etag_of(const std::string& name) const {
    std::string data(MappedFile(repository_ / name).text());
    if (!is_large(name)) data = "blob " + std::to_string(data.size()) + '\0' + data;
    std::vector<unsigned char> digest(is_large(name) ? SHA256_DIGEST_LENGTH : SHA_DIGEST_LENGTH);
    (is_large(name) ? SHA256 : SHA1)(reinterpret_cast<const unsigned char*>(data.data()), data.size(), digest.data());
    return fmt::format("{:02x}", fmt::join(digest, ""));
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
  std::string revision_ = "main", commit_ = "c0ffee0000000000000000000000000000000000";
  std::optional<std::string> head_;  // Where the revision has moved to, if it has.
  std::string retry_after_ = "0";    // So that failures take no time.
  std::string etag_prefix_, store_url_, large_name_, damaged_name_, stray_name_ = "onnx/model.bin";
  int status_ = 200, size_error_ = 0;
  size_t break_at_ = SIZE_MAX;
  bool gated_ = false, ignore_ranges_ = false;
  std::vector<std::string> hub_tokens_, store_tokens_, ranges_;
  LocalServer store_{[this](const Request& request, Response& response) { serve_store(request, response); }};
  LocalServer hub_{[this](const Request& request, Response& response) { serve_hub(request, response); }};
};

}  // namespace hardwire::testing
