#include "tools/sweep/sweep.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <sstream>
#include <unordered_set>

#include "models/support/error.h"
#include "models/support/progress.h"
#include "tools/sweep/findings.h"
#include "tools/sweep/pool.h"
#include "tools/sweep/search.h"

namespace hardwire::sweep {
namespace fs = std::filesystem;
namespace {

constexpr const char* kLabels[] = {"estimating", "simulating the front", "measuring accuracy"};

std::string task_text(int64_t point, Level level) { return fmt::format("{} {}", point, static_cast<int>(level)); }

Record run_task(const std::string& task, const Points& points, const Options& options) {
  int64_t point = 0;
  int level = 0;
  std::istringstream(task) >> point >> level;
  if (options.before_task) options.before_task(points.varied(point), static_cast<Level>(level));
  return points.measure(point, static_cast<Level>(level), FolderPaths{options.folder});
}

// A path wins over a preset, so a rerun would take the folder for the model.
void refuse_hidden_models(const SweepFile& file, const fs::path& folder) {
  const auto place = [](const fs::path& path) {
    std::error_code ignored;
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored) / "";
  };
  const Axis& models = *file.grid.find(kModelKey);
  for (const std::string& name : models.values) {
    if (place(folder) != place(name) && place(folder) != place(file.path.parent_path() / name)) continue;
    throw InputError(
        fmt::format("{}: the folder {} would be taken for the model {}", models.where, folder.string(), name),
        "another -o");
  }
}

// Call this after the architectures have been opened, because opening them refuses a cycle of `extends`.
void refuse_replaced_architectures(const SweepFile& file, const fs::path& folder) {
  const Axis& architectures = *file.grid.find(kArchKey);
  for (const std::string& name : architectures.values) {
    for (fs::path path = file.locate(name); fs::is_regular_file(path);) {
      if (FolderPaths{folder}.is_architecture(path)) {
        throw InputError(
            fmt::format("{}: a sweep into {} would replace {}", architectures.where, folder.string(), path.string()),
            "a copy of that file, or another -o");
      }
      const std::vector<YamlEntry> entries = read_yaml(path);
      const auto parent = std::ranges::find(entries, "extends", &YamlEntry::key);
      path = parent == entries.end() ? fs::path() : path.parent_path() / parent->value;
    }
  }
}

class Sweep {
 public:
  Sweep(const SweepFile& file, const Points& points, Pool& pool, Folder& folder)
      : file_(file), points_(points), pool_(pool), folder_(folder) {}

  Findings run() && {
    if (file_.search) {
      search();
    } else {
      found_.points.resize(file_.points());
      std::iota(found_.points.begin(), found_.points.end(), 0);
      estimate(found_.points);
    }
    find_front();
    return std::move(found_);
  }

 private:
  // Simulates the estimated front until all of it holds, and then every point whose error could put it on the front.
  void find_front() {
    std::vector<Score> scores;
    scores.reserve(found_.points.size());
    for (const int64_t point : found_.points) scores.push_back(score(point));
    std::vector<size_t> best;
    do {
      best = file_.goals.front(scores);
    } while (simulate(best, scores));

    std::vector<size_t> rivals;
    for (size_t index = 0; index < scores.size() && !file_.goals.objectives.empty(); ++index) {
      const Score hoped =
          file_.goals.best_case(gather(file_, points_, folder_, found_.points[index], Level::kEstimate));
      const auto rules_out = [&](size_t known) { return file_.goals.dominates(scores[known], hoped); };
      if (hoped.feasible && std::ranges::none_of(best, rules_out)) rivals.push_back(index);
    }
    simulate(rivals, scores);
    for (const size_t index : file_.goals.front(scores)) found_.front.push_back(found_.points[index]);
  }

  // Replaces these points' scores with the cycle level's. Returns whether any had not been simulated.
  bool simulate(std::vector<size_t> indices, std::vector<Score>& scores) {
    std::erase_if(indices, [&](size_t index) { return !found_.simulated.insert(found_.points[index]).second; });
    std::vector<int64_t> points(indices.size());
    std::ranges::transform(indices, points.begin(), [&](size_t index) { return found_.points[index]; });
    complete(points, Level::kCycle);
    for (const size_t index : indices) {
      const int64_t point = found_.points[index];
      if (file_.goals.is_decided_by(gather(file_, points_, folder_, point, Level::kCycle)))
        scores[index] = score(point, Level::kCycle);
    }
    return !indices.empty();
  }

  void search() {
    Search search(file_.grid, file_.goals, file_.search->points, file_.search->seed);
    Progress progress("searching", file_.search->points);
    for (auto batch = search.propose(); !batch.empty(); batch = search.propose()) {
      estimate(batch, &progress);
      for (const int64_t point : batch) search.learn(point, score(point));
      found_.points.insert(found_.points.end(), batch.begin(), batch.end());
    }
    std::ranges::sort(found_.points);
  }

  void estimate(const std::vector<int64_t>& points, Progress* progress = nullptr) {
    found_.computed += complete(points, Level::kEstimate, progress);
    if (!file_.accuracy) return;
    std::vector<int64_t> with_values;
    std::ranges::copy_if(points, std::back_inserter(with_values), [&](int64_t point) {
      return AccuracyEvaluator::covers(points_.draft(point)) &&
             folder_.read(points_.key(point, Level::kEstimate)).done();
    });
    complete(with_values, Level::kAccuracy);
  }

  // Computes the records that the folder lacks, and returns their number.
  int64_t complete(const std::vector<int64_t>& points, Level level, Progress* shared = nullptr) {
    struct Task {
      int64_t point;
      Key key, run;
    };
    std::vector<Task> missing;
    std::unordered_set<Key> seen;
    for (const int64_t point : points) {
      const Key key = points_.key(point, level);
      if (seen.insert(key).second && !folder_.has(key)) missing.push_back({point, key, points_.run_key(point, level)});
    }
    // Points that differ only in price go to one worker in a row, which simulates them once.
    if (points_.shares_runs(level)) std::ranges::stable_sort(missing, {}, &Task::run);
    Progress own(kLabels[static_cast<int>(level)], std::ssize(seen), std::ssize(seen) - std::ssize(missing));
    if (shared != nullptr) shared->advance(std::ssize(points) - std::ssize(missing));
    pool_.run(
        missing.size(), [&](size_t index) { return task_text(missing[index].point, level); },
        [&](size_t index) { return missing[index].run == missing[index - 1].run; },
        level == Level::kAccuracy ? file_.accuracy->timeout_s : file_.timeout_s,
        [&](size_t index, const Record& record) {
          folder_.write(missing[index].key, record);
          (shared != nullptr ? *shared : own).advance();
        });
    return std::ssize(missing);
  }

  Score score(int64_t point, Level level = Level::kEstimate) const {
    std::string reason;
    return file_.goals.score(gather(file_, points_, folder_, point, level), reason);
  }

  const SweepFile& file_;
  const Points& points_;
  Pool& pool_;
  Folder& folder_;
  Findings found_;
};

}  // namespace

std::optional<Result> run_sweep(const fs::path& path, const Options& options) {
  const SweepFile file = read_sweep_file(path);
  refuse_hidden_models(file, options.folder);
  const Points points(file);
  refuse_replaced_architectures(file, options.folder);
  const Work work = [&](const std::string& task) { return run_task(task, points, options); };
  Pool pool(options.jobs, work, points.digest());
  if (!pool.leads()) {
    pool.serve();
    return std::nullopt;
  }
  Folder folder(options.folder);  // After the workers are forked, so that none holds its lock.
  Findings findings = Sweep(file, points, pool, folder).run();
  findings.workers = pool.workers();
  return publish(findings, file, points, folder);
}

}  // namespace hardwire::sweep
