// A sweep's output folder. Its journal stores each record as it arrives, keyed by a digest of all the record's inputs,
// so a rerun reuses exactly the records that it would compute again. docs/explore.md gives the format.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "models/support/output.h"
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
  std::filesystem::path scratch(Key key) const;  // The scratch folder of one task.
  std::filesystem::path shared_scratch() const { return scratch(0); }
  // Whether a sweep would replace or remove this file.
  bool is_architecture(const std::filesystem::path& file) const;
};

class Folder : public FolderPaths {
 public:
  // Locks the folder, which must be absent, empty or from an earlier sweep. An earlier run's table, page and
  // architecture files stay until they are replaced. If one of those files was edited or is a link, the folder is
  // refused.
  explicit Folder(const std::filesystem::path& path);

  // An earlier run's failures are left out, and so are tried again.
  bool has(Key key) const { return lines_.contains(key); }
  Record read(Key key) const;
  void write(Key key, const Record& record);

  // Repeats the constructor's check of the files, because a user may edit a file while the sweep runs.
  void check_results() const;
  // The file begins with a comment that holds the text's checksum, so that a later run can detect edits.
  void write_architecture(int64_t point, const std::string& text) const;
  void remove_architectures_except(const std::set<int64_t>& points) const;
  // Writes the table or the page, and records its checksum in the journal. `fill` appends the contents.
  void write_result(const std::filesystem::path& file, const std::function<void(DraftOutput&)>& fill);
  // Removes the tasks' folders, and the scratch folder if it holds nothing else.
  void clear_scratch() const;

 private:
  struct Extent {
    int64_t offset = 0, size = 0;
  };
  struct File {
    int descriptor = -1;
    ~File();
  };

  void read_journal();
  void index_line(std::string_view line, int64_t offset);  // Skips a damaged line, and a failed record.
  void append(const std::string& text);
  std::vector<std::filesystem::path> architecture_files() const;
  OutputKind result_kind() const;
  void record_checksum(const std::filesystem::path& file, const std::filesystem::path& contents);
  void keep_copy_if_unrecorded(const std::filesystem::path& file);

  File journal_;
  int64_t end_ = 0;
  std::unordered_map<Key, Extent> lines_;  // The records themselves stay on disk.
};

}  // namespace hardwire::sweep
