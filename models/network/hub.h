// A model on the Hugging Face hub, fetched into the cache that `huggingface_hub` uses too.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "models/network/http.h"
#include "models/network/weight_files.h"

namespace hardwire {

// Whether `text` has the form owner/name.
bool is_hub_id(const std::string& text);

class HubRepository {
 public:
  // Finds the head of the main branch. Offline, or if the hub does not answer, it takes what the cache has.
  explicit HubRepository(std::string id);

  // At the top of the repository; when offline, those in the cache.
  const FileNames& files() const { return files_; }
  bool offline() const { return offline_; }
  std::filesystem::path folder() const { return root_ / "snapshots" / commit_; }

  // Puts a file in folder(), unless it is there. A download that broke off goes on from where it stopped.
  void fetch(const std::string& name, size_t max_bytes = SIZE_MAX) const;

 private:
  enum class Redirects { kWithinHub, kAnywhere };
  HttpResponse ask(HttpRequest request, Redirects redirects) const;
  [[noreturn]] void explain(const HttpResponse& response, const std::string& what) const;
  void read_listing(const std::string& text);
  bool open_cached();
  void download(const std::string& url, const std::string& name, int64_t size, const std::filesystem::path& blob) const;

  std::string id_, endpoint_, token_;
  std::filesystem::path root_;
  std::string commit_;
  FileNames files_;
  bool offline_ = false;
};

}  // namespace hardwire
