// A model on the Hugging Face hub, fetched into the cache that `huggingface_hub` uses too.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "models/checkpoint/http.h"
#include "models/checkpoint/hub_settings.h"
#include "models/checkpoint/weight_files.h"

namespace hardwire {

struct HubId {
  std::string repository;  // owner/name.
  std::string revision;    // A branch, a tag, a commit or refs/pr/N. Empty stands for main.
};

// From owner/name or owner/name@revision.
std::optional<HubId> parse_hub_id(const std::string& text);

// One commit of a repository.
class HubRepository {
 public:
  // Finds the revision's commit. Offline, or if the hub does not answer, takes the commit that the cache has.
  explicit HubRepository(const HubId& id);

  // The files at the top of the repository; when offline, the files in the cache.
  const FileNames& files() const { return files_; }
  bool offline() const { return offline_; }
  const std::string& commit() const { return commit_; }
  std::filesystem::path folder() const { return root_ / "snapshots" / commit_; }

  // Whether the commit is known to have no such file. The cache records a missing file, for use offline.
  bool lacks(const std::string& name) const;

  // Puts a file in folder(), unless it is already there. An interrupted download resumes.
  void fetch(const std::string& name, size_t max_bytes = SIZE_MAX) const;

 private:
  struct RemoteFile {
    std::string name, url, etag;
    int64_t size = -1;
  };
  enum class Redirects { kWithinHub, kAnywhere };

  HttpResponse ask(HttpRequest request, Redirects redirects) const;
  [[noreturn]] void explain(const HttpResponse& response, const std::string& what) const;
  void read_listing(const std::string& text);
  bool find_cached();
  RemoteFile describe(const std::string& name) const;
  void store(const RemoteFile& file) const;
  void download(const RemoteFile& file, const std::filesystem::path& partial) const;

  HubSettings settings_;
  std::string id_, revision_;
  std::filesystem::path root_;
  std::string commit_;
  FileNames files_;
  bool offline_ = false;
};

}  // namespace hardwire
