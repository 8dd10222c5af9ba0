#include "models/network/hub.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <strings.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "models/support/environment.h"
#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/file.h"
#include "models/support/json.h"
#include "models/support/progress.h"
#include "models/support/text.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr int kMaxRedirects = 10;
constexpr int kMaxIdleAttempts = 3;  // Downloads in a row that bring nothing new.

// Safe as a file name, and in a URL.
bool is_plain_name(std::string_view text) {
  constexpr std::string_view kAllowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
  return !text.empty() && text.size() <= 128 && text.front() != '.' &&
         text.find_first_not_of(kAllowed) == std::string_view::npos;
}

// The one word that a file holds, or nothing if there is no such file.
std::string word_in(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) ? std::string(trimmed(read_text(path, kMiB))) : "";
}

fs::path path_from(const char* variable, const fs::path& fallback) {
  const std::string value = environment(variable, fallback);
  return value.starts_with("~/") ? environment("HOME", ".") + value.substr(1) : value;
}

bool offline_is_set() {
  const std::string value = environment("HF_HUB_OFFLINE");
  return std::ranges::any_of(std::array{"1", "on", "yes", "true"},
                             [&](const char* yes) { return strcasecmp(value.c_str(), yes) == 0; });
}

bool may_pass(const HttpResponse& response) {
  return !response.failure.empty() || response.status >= 500 || response.status == 429;
}

std::string cause_of(const HttpResponse& response) {
  return response.failure.empty() ? fmt::format("HTTP status {}", response.status) : response.failure;
}

[[noreturn]] void fail_to_write(const fs::path& path, const std::string& cause) {
  throw InputError(fmt::format("cannot write {}: {}", path.string(), cause),
                   "make room there, or set HF_HUB_CACHE to another folder");
}

// Keeps two downloads, ours or Python's, from appending to one file.
class FileLock {
 public:
  explicit FileLock(const fs::path& path) : descriptor_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0664)) {
    if (descriptor_ < 0) fail_to_write(path, std::strerror(errno));
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
    warn("waiting for another program to download the same file");
    flock(descriptor_, LOCK_EX);
  }
  ~FileLock() { close(descriptor_); }
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

 private:
  int descriptor_;
};

}  // namespace

bool is_hub_id(const std::string& text) {
  const size_t slash = text.find('/');
  return slash != std::string::npos && is_plain_name(text.substr(0, slash)) && is_plain_name(text.substr(slash + 1));
}

HubRepository::HubRepository(std::string id)
    : id_(std::move(id)), endpoint_(trimmed(environment("HF_ENDPOINT", "https://huggingface.co"), "/ ")) {
  const fs::path home = path_from("HF_HOME", path_from("XDG_CACHE_HOME", "~/.cache") / "huggingface");
  root_ = path_from("HF_HUB_CACHE", home / "hub") / ("models--" + std::string(id_).replace(id_.find('/'), 1, "--"));
  if (offline_is_set()) {
    if (open_cached()) return;
    throw InputError(fmt::format("{} is not a path, nor in {}, and HF_HUB_OFFLINE is set", id_, root_.string()),
                     "unset HF_HUB_OFFLINE to download it");
  }
  token_ = trimmed(environment("HF_TOKEN"));
  if (token_.empty()) token_ = word_in(path_from("HF_TOKEN_PATH", home / "token"));

  const HttpResponse response =
      ask({.url = fmt::format("{}/api/models/{}/revision/main", endpoint_, id_)}, Redirects::kWithinHub);
  if (response.ok()) {
    read_listing(response.body);
  } else if (open_cached()) {
    warn(fmt::format("using the cached copy of {}, since {} gave: {}", id_, endpoint_, cause_of(response)));
  } else {
    explain(response, id_);
  }
}

void HubRepository::read_listing(const std::string& text) {
  const std::string source = fmt::format("the answer of {} about {}", endpoint_, id_);
  const Json listing = parse_json(text, source);
  try {
    commit_ = listing.at("sha").get<std::string>();
    for (const Json& file : listing.at("siblings")) files_.insert(file.at("rfilename").get<std::string>());
  } catch (const Json::exception&) {
    commit_.clear();
  }
  if (!is_plain_name(commit_)) throw InputError(source + " lacks a commit and its files", "check HF_ENDPOINT");
  std::erase_if(files_, [](const std::string& name) { return name.find('/') != std::string::npos; });
}

bool HubRepository::open_cached() {
  offline_ = true;
  commit_ = word_in(root_ / "refs" / "main");
  std::error_code ignored;
  if (!is_plain_name(commit_) || !fs::is_directory(folder(), ignored)) return false;
  files_ = list_folder(folder());
  return true;
}

HttpResponse HubRepository::ask(HttpRequest request, Redirects redirects) const {
  const auto on_hub = [&](const std::string& url) { return url.starts_with(endpoint_ + "/"); };
  for (int hop = 0;; ++hop) {
    request.token = on_hub(request.url) ? token_ : "";
    HttpResponse response = send(request);
    if (response.redirect.empty() || (redirects == Redirects::kWithinHub && !on_hub(response.redirect))) {
      return response;
    }
    if (hop == kMaxRedirects) return {.failure = fmt::format("more than {} redirects", kMaxRedirects)};
    if (request.url.starts_with("https:") && !response.redirect.starts_with("https:")) {
      return {.failure = "a redirect to an unencrypted address"};
    }
    request.url = response.redirect;
  }
}

void HubRepository::explain(const HttpResponse& response, const std::string& what) const {
  if (response.header("x-error-code") == "GatedRepo") {
    throw InputError(
        fmt::format("{} is a gated model, and {}", id_,
                    token_.empty() ? "no token is set" : "the token has no access to it"),
        fmt::format("accept its licence at {}/{}, and set HF_TOKEN to that account's token", endpoint_, id_));
  }
  if (response.status == 401 || response.status == 403 || response.status == 404) {
    throw InputError(fmt::format("{} is not a path here, and {} does not have it or does not allow access ({})", what,
                                 endpoint_, cause_of(response)),
                     "check the spelling; a private model needs a valid HF_TOKEN");
  }
  throw InputError(fmt::format("cannot fetch {} from {}: {}", what, endpoint_, cause_of(response)),
                   "check the network and HF_ENDPOINT, and run again; a download goes on from where it stopped");
}

void HubRepository::fetch(const std::string& name, size_t max_bytes) const try {
  const fs::path link = folder() / name;
  if (!fs::exists(link)) {
    if (offline_ || !files_.contains(name)) {
      throw InputError(fmt::format("{} of {} is not {}", name, id_, offline_ ? "in the cache" : "on the hub"),
                       offline_ ? "run again when the hub can be reached, without HF_HUB_OFFLINE" : "");
    }
    const std::string url = fmt::format("{}/{}/resolve/{}/{}", endpoint_, id_, commit_, url_escape(name));
    const HttpResponse head = ask({.url = url, .head_only = true}, Redirects::kWithinHub);
    if (!head.ok() && head.redirect.empty()) explain(head, id_ + "/" + name);

    // The hub describes a large file in its redirect to the store that holds it.
    const bool linked = !head.ok() || !head.header("x-linked-size").empty();
    const std::string quoted_etag = head.header(linked ? "x-linked-etag" : "etag");
    const std::string etag(trimmed(quoted_etag.substr(quoted_etag.starts_with("W/") ? 2 : 0), "\""));
    const std::string length = head.header(linked ? "x-linked-size" : "content-length");
    int64_t size = -1;
    std::from_chars(length.data(), length.data() + length.size(), size);
    if (!is_plain_name(etag) || size < 0) explain({.failure = "it gave no ETag and size"}, id_ + "/" + name);
    if (std::cmp_greater(size, max_bytes)) {
      throw InputError(fmt::format("{} of {} has {} bytes, and the limit for a file of its kind is {} MiB", name, id_,
                                   with_commas(size), max_bytes / kMiB));
    }

    const fs::path locks = root_.parent_path() / ".locks" / root_.filename();
    const fs::path blob = root_ / "blobs" / etag;
    for (const fs::path& needed : {locks, blob.parent_path(), folder()}) fs::create_directories(needed);
    const FileLock lock(locks / (etag + ".lock"));
    if (!fs::exists(blob)) download(url, name, size, blob);
    if (!fs::exists(link)) {
      fs::remove(link);  // It may dangle.
      fs::create_symlink(fs::path("../../blobs") / etag, link);
    }
  }
  if (!offline_ && word_in(root_ / "refs" / "main") != commit_) {
    fs::create_directories(root_ / "refs");
    write_file(root_ / "refs" / "main", commit_);
  }
} catch (const fs::filesystem_error& error) {
  fail_to_write(error.path1(), error.code().message());
}

void HubRepository::download(const std::string& url, const std::string& name, int64_t size,
                             const fs::path& blob) const {
  const fs::path partial = blob.string() + ".incomplete";
  int64_t have = fs::exists(partial) ? static_cast<int64_t>(fs::file_size(partial)) : 0;
  if (have > size) have = 0;
  std::ofstream out(partial, std::ios::binary | (have > 0 ? std::ios::app : std::ios::trunc));
  Progress progress("downloading " + name, size, have);

  for (int idle = 0; have < size;) {
    const int64_t start = have;
    int64_t received = 0;
    const auto receive = [&](int status, std::string_view piece) {
      // A server that ignores the range sends what we have again.
      const int64_t offset = (status == 206 ? start : 0) + std::exchange(received, received + std::ssize(piece));
      piece.remove_prefix(std::min<int64_t>(have - offset, std::ssize(piece)));
      if (have + std::ssize(piece) > size) {
        fs::remove(partial);
        explain({.failure = fmt::format("it sent more than the {} bytes that it announced", with_commas(size))}, name);
      }
      if (!(out << piece)) fail_to_write(partial, std::strerror(errno));
      have += std::ssize(piece);
      progress.advance(std::ssize(piece));
    };
    HttpResponse response = ask({.url = url, .first_byte = start, .receive = receive}, Redirects::kAnywhere);
    if (have == size) break;
    if (response.ok()) response.failure = fmt::format("it sent {} of {} bytes", with_commas(have), with_commas(size));
    idle = have > start ? 0 : idle + 1;
    if (!may_pass(response) || idle == kMaxIdleAttempts) explain(response, id_ + "/" + name);
  }
  out.close();
  if (!out) fail_to_write(partial, std::strerror(errno));
  fs::rename(partial, blob);
}

}  // namespace hardwire
