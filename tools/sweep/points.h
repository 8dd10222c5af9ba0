// What the points of a sweep mean. Models and architectures are read once, here, and never again during the run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "models/timing/performance.h"
#include "tools/sweep/accuracy.h"
#include "tools/sweep/folder.h"

namespace hardwire::sweep {

enum class Level { kEstimate, kCycle, kAccuracy };

class Points {
 public:
  // Opens all that the file names, and checks the keys of its goals. `file` must outlive it.
  explicit Points(const SweepFile& file);

  // Of the program, and of everything that gives a point's number its meaning.
  const std::string& digest() const { return digest_; }

  Cells varied(int64_t point) const;
  const std::string& value(int64_t point, const std::string& key) const;  // Of an axis, as written.
  Workload workload(int64_t point) const;
  // Its settings are not yet checked together.
  Architecture draft(int64_t point) const;

  // Equal for any two points, of any sweeps, that one record serves.
  Key key(int64_t point, Level level) const;
  Record measure(int64_t point, Level level, const FolderPaths& folder) const;

 private:
  struct Source {
    Model model;
    std::string digest;
    std::optional<AccuracyStudy> accuracy;
  };

  void open_architectures();
  void open_models();
  void check_goals() const;
  const Source& source(int64_t point) const { return models_.at(value(point, kModelKey)); }

  const SweepFile& file_;
  std::string program_digest_, digest_;
  std::map<std::vector<std::string>, Architecture> drafts_;  // By the values of the axes that name files or presets.
  std::map<std::string, Source> models_;
};

}  // namespace hardwire::sweep
