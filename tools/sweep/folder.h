// A sweep's output folder. Its journal keeps each record as it comes, under a digest of everything that went into it,
// so a record is found again by exactly the runs that would have made it. docs/explore.md gives the format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <unordered_map>

#include "tools/sweep/record.h"

namespace hardwire::sweep {

inline constexpr int kFolderVersion = 1;

// A digest: 16 hexadecimal digits, as a number.
using Key = uint64_t;

struct FolderPaths {
  std::filesystem::path root;

  std::filesystem::path journal() const { return root / "sweep.journal"; }
  std::filesystem::path table() const { return root / "results.csv"; }
  std::filesystem::path page() const { return root / "report.html"; }
  std::filesystem::path architectures() const { return root / "pareto"; }
  std::filesystem::path architecture(int64_t point) const;
  std::filesystem::path scratch() const { return root / "sweep.scratch"; }
  // Whether a sweep would remove this file.
  bool is_architecture(const std::filesystem::path& file) const;
};

class Folder : public FolderPaths {
 public:
  // The folder must be free, empty or a sweep's, and one process holds it at a time. An earlier run's table, page and
  // architecture files are removed, so that they cannot be taken for this run's. One that was edited is refused.
  explicit Folder(const std::filesystem::path& path);

  // An earlier run's failures are left out, and so are tried again.
  bool has(Key key) const { return lines_.contains(key); }
  Record read(Key key) const;
  void write(Key key, const Record& record);
  // Under a comment with the text's checksum, by which a later run knows that it is still the sweep's.
  void write_architecture(int64_t point, const std::string& text) const;

 private:
  struct Extent {
    int64_t offset = 0, size = 0;
  };
  struct File {
    int descriptor = -1;
    ~File();
  };

  void read_journal();
  void index_line(std::string_view line, int64_t offset);  // Unless it is damaged, or a failure.
  void append(const std::string& text);
  void remove_results() const;

  File journal_;
  int64_t end_ = 0;
  std::unordered_map<Key, Extent> lines_;  // The records themselves stay on disk.
};

}  // namespace hardwire::sweep
