#include "models/checkpoint/hub.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <utility>

#include "models/checkpoint/backoff.h"
#include "models/checkpoint/blob_checksum.h"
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

// Git's rules for the name of a ref, as far as they make it safe as a path below refs/.
bool is_revision(const std::string& text) {
  const std::string path = "/" + text + "/";
  return text.size() <= 255 && path.find("//") == std::string::npos && path.find("/.") == std::string::npos &&
         std::ranges::none_of(text, [](unsigned char letter) { return letter <= ' '; });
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

std::optional<HubId> parse_hub_id(const std::string& text) {
  const size_t at = text.find('@');
  HubId id{text.substr(0, at), at == std::string::npos ? "" : text.substr(at + 1)};
  const std::string& name = id.repository;
  const size_t slash = name.find('/');
  // The cache writes the slash as two dashes, so the hub allows those in no name.
  if (slash == std::string::npos || name.find("--") != std::string::npos) return std::nullopt;
  if (!is_plain_name(name.substr(0, slash)) || !is_plain_name(name.substr(slash + 1))) return std::nullopt;
  if (at != std::string::npos && !is_revision(id.revision)) return std::nullopt;
  return id;
}

HubRepository::HubRepository(const HubId& id)
    : settings_(read_hub_settings()),
      id_(id.repository),
      revision_(id.revision.empty() ? "main" : id.revision),
      root_(settings_.cache / ("models--" + std::string(id_).replace(id_.find('/'), 1, "--"))),
      offline_(settings_.offline) {
  const std::string spec = id.revision.empty() ? id_ : id_ + "@" + revision_;
  const bool cached = find_cached();
  if (offline_) {
    if (cached) return;
    throw InputError(fmt::format("{} is not a path, nor in {}, and HF_HUB_OFFLINE is set", spec, root_.string()),
                     "unset HF_HUB_OFFLINE, and its older name TRANSFORMERS_OFFLINE, to download it");
  }

  // With a copy in the cache, only a hub that says when to come back is worth waiting for.
  const std::string url = fmt::format("{}/api/models/{}/revision/{}", settings_.endpoint, id_, url_escape(revision_));
  HttpResponse response;
  Backoff backoff;
  do {
    response = ask({.url = url}, Redirects::kWithinHub);
  } while ((!cached || requested_wait_s(response)) && backoff.wait(response));

  offline_ = !response.ok();
  if (!offline_) {
    read_listing(response.body);
  } else if (cached) {
    warn(fmt::format("using the cached commit {} of {}, since {} gave: {}", commit_, spec, settings_.endpoint,
                     response.cause()));
  } else {
    explain(response, spec);
  }
}

void HubRepository::read_listing(const std::string& text) {
  const std::string source = fmt::format("the answer of {} about {}", settings_.endpoint, id_);
  const Json listing = parse_json(text, source);
  files_.clear();
  try {
    commit_ = listing.at("sha").get<std::string>();
    for (const Json& file : listing.at("siblings")) files_.insert(file.at("rfilename").get<std::string>());
  } catch (const Json::exception&) {
    commit_.clear();
  }
  if (!is_plain_name(commit_)) throw InputError(source + " lacks a commit and its files", "check HF_ENDPOINT");
  if (is_checksum(revision_) && commit_ != revision_) {
    throw InputError(fmt::format("{} is of the commit {}, not {}", source, commit_, revision_), "check HF_ENDPOINT");
  }
  std::erase_if(files_, [](const std::string& name) { return name.find('/') != std::string::npos; });
}

bool HubRepository::find_cached() {
  commit_ = is_checksum(revision_) ? revision_ : word_in(root_ / "refs" / revision_);
  std::error_code ignored;
  if (!is_plain_name(commit_) || !fs::is_directory(folder(), ignored)) return false;
  files_ = list_folder(folder());
  return true;
}

HttpResponse HubRepository::ask(HttpRequest request, Redirects redirects) const {
  const auto on_hub = [&](const std::string& url) { return url.starts_with(settings_.endpoint + "/"); };
  request.user_agent = settings_.user_agent;
  request.timeout_s = request.receive ? settings_.download_timeout_s : settings_.metadata_timeout_s;
  for (int hop = 0;; ++hop) {
    request.token = on_hub(request.url) ? settings_.token : "";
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
  const std::string& endpoint = settings_.endpoint;
  const std::string code = response.header("x-error-code");
  const std::string allow = settings_.withholds_token ? ", and unset HF_HUB_DISABLE_IMPLICIT_TOKEN" : "";
  if (code == "GatedRepo") {
    const char* no_token = settings_.withholds_token ? "no token may be sent" : "no token is set";
    throw InputError(
        fmt::format("{} is a gated model, and {}", id_,
                    settings_.token.empty() ? no_token : "the token has no access to it"),
        fmt::format("accept its licence at {}/{}, and set HF_TOKEN to that account's token{}", endpoint, id_, allow));
  }
  if (code == "RevisionNotFound") {
    throw InputError(fmt::format("{} has no revision {}", id_, revision_), "a branch, a tag, a commit or refs/pr/N");
  }
  if (response.status == 401 || response.status == 403 || response.status == 404) {
    throw InputError(fmt::format("{} is not a path here, and {} does not have it or does not allow access ({})", what,
                                 endpoint, response.cause()),
                     "check the spelling; for a private model, set a valid HF_TOKEN" + allow);
  }
  const int64_t wait_s = requested_wait_s(response).value_or(0);
  const std::string remedy = wait_s > 0 ? fmt::format("run again in {} s, as the hub asks", with_commas(wait_s))
                                        : "check the network and HF_ENDPOINT, and run again";
  throw InputError(fmt::format("cannot fetch {} from {}: {}", what, endpoint, response.cause()),
                   remedy + "; a download goes on from where it stopped");
}

bool HubRepository::lacks(const std::string& name) const {
  const fs::path marker = root_ / ".no_exist" / commit_ / name;
  std::error_code ignored;  // A cache that cannot be written is still of use.
  if (files_.contains(name)) return false;
  if (offline_) return fs::exists(marker, ignored);
  fs::create_directories(marker.parent_path(), ignored);
  std::ofstream(marker).close();
  return true;
}

void HubRepository::fetch(const std::string& name, size_t max_bytes) const try {
  if (!fs::exists(folder() / name)) {
    if (offline_ || !files_.contains(name)) {
      throw InputError(fmt::format("{} of {} is not {}", name, id_, offline_ ? "in the cache" : "on the hub"),
                       offline_ ? "run again when the hub can be reached, without HF_HUB_OFFLINE" : "");
    }
    const RemoteFile file = describe(name);
    if (std::cmp_greater(file.size, max_bytes)) {
      throw InputError(fmt::format("{} of {} has {} bytes, and the limit for a file of its kind is {} MiB", name, id_,
                                   with_commas(file.size), max_bytes / kMiB));
    }
    store(file);
  }
  const fs::path ref = root_ / "refs" / revision_;
  if (!offline_ && revision_ != commit_ && word_in(ref) != commit_) {
    fs::create_directories(ref.parent_path());
    write_file(ref, commit_);
  }
} catch (const fs::filesystem_error& error) {
  fail_to_write(error.path1(), error.code().message());
}

HubRepository::RemoteFile HubRepository::describe(const std::string& name) const {
  RemoteFile file{name, fmt::format("{}/{}/resolve/{}/{}", settings_.endpoint, id_, commit_, url_escape(name))};
  HttpResponse head;
  Backoff backoff;
  do {
    head = ask({.url = file.url, .head_only = true}, Redirects::kWithinHub);
  } while (backoff.wait(head));
  if (!head.ok() && head.redirect.empty()) explain(head, id_ + "/" + name);

  // The hub describes a large file in its redirect to the store that holds it.
  const std::string etag = head.header(head.headers.contains("x-linked-etag") ? "x-linked-etag" : "etag");
  const std::string size =
      head.header(head.headers.contains("x-linked-size") || !head.ok() ? "x-linked-size" : "content-length");
  file.etag = trimmed(etag, "W/\"");
  std::from_chars(size.data(), size.data() + size.size(), file.size);
  if (!is_checksum(file.etag) || file.size < 0) {
    throw InputError(
        fmt::format("cannot verify {}/{}: {} gave no ETag that is a checksum, or no size", id_, name,
                    settings_.endpoint),
        "use a mirror that passes on the hub's headers, or download the model into a folder and give that");
  }
  return file;
}

void HubRepository::store(const RemoteFile& file) const {
  const fs::path locks = root_.parent_path() / ".locks" / root_.filename();
  const fs::path blob = root_ / "blobs" / file.etag, partial = blob.string() + ".incomplete",
                 link = folder() / file.name;
  for (const fs::path& needed : {locks, blob.parent_path(), folder()}) fs::create_directories(needed);
  const FileLock lock(locks / (file.etag + ".lock"));
  if (fs::exists(link)) return;

  // The damage may be in a part from an earlier run, so a second download starts afresh.
  const bool is_new = !fs::exists(blob);
  for (int attempt = 1; !fs::exists(blob); ++attempt) {
    download(file, partial);
    const std::string checksum = blob_checksum(partial, file.etag);
    if (checksum == file.etag) {
      fs::rename(partial, blob);
      break;
    }
    fs::remove(partial);
    if (attempt == 1) continue;
    throw InputError(fmt::format("{}/{} arrived damaged twice: its checksum is {}, and {} announced {}", id_, file.name,
                                 checksum, settings_.endpoint, file.etag),
                     "check HF_ENDPOINT and any proxy, and run again");
  }

  fs::remove(link);  // It may dangle.
  if (settings_.symlinks) return fs::create_symlink(fs::path("../../blobs") / file.etag, link);
  if (!is_new) fs::copy_file(blob, partial, fs::copy_options::overwrite_existing);  // Other snapshots link to it.
  fs::rename(is_new ? blob : partial, link);
}

void HubRepository::download(const RemoteFile& file, const fs::path& partial) const {
  const int64_t size = file.size;
  int64_t have = fs::exists(partial) ? static_cast<int64_t>(fs::file_size(partial)) : 0;
  if (have > size) have = 0;
  std::ofstream out(partial, std::ios::binary | (have > 0 ? std::ios::app : std::ios::trunc));
  Progress progress("downloading " + file.name, size, have);

  for (Backoff backoff; have < size;) {
    const int64_t start = have;
    int64_t received = 0;
    const auto receive = [&](int status, std::string_view piece) {
      // A server that ignores the range sends what we have again.
      const int64_t offset = (status == 206 ? start : 0) + std::exchange(received, received + std::ssize(piece));
      piece.remove_prefix(std::min<int64_t>(have - offset, std::ssize(piece)));
      if (have + std::ssize(piece) > size) {
        fs::remove(partial);
        explain({.failure = fmt::format("it sent more than the {} bytes that it announced", with_commas(size))},
                file.name);
      }
      if (!(out << piece)) fail_to_write(partial, std::strerror(errno));
      have += std::ssize(piece);
      if (settings_.progress_bars) progress.advance(std::ssize(piece));
    };
    HttpResponse response = ask({.url = file.url, .first_byte = start, .receive = receive}, Redirects::kAnywhere);
    if (have == size) break;
    if (response.ok()) {
      response.failure = fmt::format("it sent {} of {} bytes", with_commas(have), with_commas(size));
      response.interrupted = true;
    }
    if (have > start) backoff = {};
    if (!backoff.wait(response)) explain(response, id_ + "/" + file.name);
  }
  out.close();
  if (!out) fail_to_write(partial, std::strerror(errno));
}

}  // namespace hardwire
