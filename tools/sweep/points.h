// Maps a point's number to its model, architecture and workload, and measures it. Files are read once, at the start.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "models/timing/performance.h"
#include "tools/sweep/accuracy.h"
#include "tools/sweep/folder.h"
#include "tools/sweep/server_load.h"

namespace hardwire::sweep {

enum class Level { kEstimate, kCycle, kAccuracy };

class Points {
 public:
  // Opens every model and architecture that `file` names, and checks its goals' keys. `file` must outlive this object.
  explicit Points(const SweepFile& file);

  // A digest of the program and of the sweep's inputs. Two processes with the same digest number their points alike.
  const std::string& digest() const { return digest_; }

  Cells varied(int64_t point) const;
  const std::string& value(int64_t point, const std::string& key) const;  // The axis's value, as text.
  Workload workload(int64_t point) const;
  ServerLoad server_load(int64_t point) const;
  // The point's architecture, before its settings are checked against one another.
  Architecture draft(int64_t point) const;

  // The journal key. Two points, even of different sweeps, have the same key if they would have the same record.
  Key key(int64_t point, Level level) const;
  // Points with one run key differ only in price. Where runs are shared, measure() reuses its latest simulation for
  // such a point, unless the prices have changed the design.
  bool shares_runs(Level level) const;
  Key run_key(int64_t point, Level level) const;
  Record measure(int64_t point, Level level, const FolderPaths& folder) const;
  int64_t runs() const { return runs_; }  // The estimates and simulations that measure() has made in this process.

 private:
  struct Source {
    Model model;
    std::string digest;
    std::optional<AccuracyEvaluator> accuracy;
  };

  // The latest simulation in this process.
  struct Run {
    std::string design;  // A digest, with the load and without the prices.
    std::optional<Performance> performance;
    std::optional<Served> served;
  };

  Key key(int64_t point, Level level, const Architecture& arch) const;
  Run& run_of(int64_t point, Level level, const Design& priced) const;
  void open_architectures();
  void open_models();
  void open_traces();
  void check_goals() const;
  const Source& source(int64_t point) const { return models_.at(value(point, kModelKey)); }

  const SweepFile& file_;
  std::string program_digest_, digest_;
  std::map<std::vector<std::string>, Architecture> drafts_;  // By the values of the axes that name files or presets.
  std::map<std::string, Source> models_;
  std::map<std::string, std::pair<Trace, std::string>> traces_;  // Each with its file's digest.
  mutable Run latest_;
  mutable int64_t runs_ = 0;
};

}  // namespace hardwire::sweep
