#include "tools/sweep/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <set>

#include "models/settings/draft.h"
#include "models/support/integers.h"
#include "models/support/progress.h"
#include "models/support/random.h"
#include "models/support/text.h"
#include "tools/report/sweep_page.h"
#include "tools/sweep/json_forms.h"
#include "tools/sweep/table.h"
#include "tools/sweep/worker.h"

namespace hardwire::sweep {
namespace {

using Words = std::vector<std::string>;

constexpr int64_t kPageRows = 5000;  // Not counting the front. A browser slows down with many more.
constexpr size_t kPrintedRows = 10;
constexpr const char* kCycle = "cycle.";
constexpr const char* kOnlyAtCycleLevel = " at cycle level";

const char* truth(bool value) { return value ? "true" : "false"; }

std::string cell(const Cells& row, const std::string& name) {
  const std::string* value = find_cell(row, name);
  return value != nullptr ? *value : "";
}

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) { return std::isalnum(letter) || std::strchr("-_./", letter); };
  if (std::ranges::all_of(text, is_plain)) return text;
  std::string quoted = "'";
  for (const char letter : one_line(text)) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

// Counts the rows of one kind, and keeps the first as an example.
struct Tally {
  int64_t count = 0;
  std::string example;

  void add(const Cells& row, const std::string& text) {
    if (count++ == 0) example = fmt::format("point {}: {}", cell(row, "point"), text);
  }
  void warn_of(std::string_view what) const {
    if (count > 0) warn(fmt::format("{} {}, such as {}", counted(count, "point"), what, example));
  }
};

class Publisher {
 public:
  Publisher(const Findings& findings, const SweepFile& file, const Points& points, Folder& folder)
      : findings_(findings), file_(file), points_(points), folder_(folder) {
    for (const Axis& axis : file.grid.axes) {
      if (axis.is_varied) varied_.push_back(axis.key);
    }
    for (const int64_t point : findings.points) survey(row(point));
    // Scripts and the page look for these, even if no design fitted.
    for (const std::string& key : file.goals.keys()) columns_.add({{columns_.names().back(), ""}, {key, ""}});
  }

  // The table comes last, so a new table means that the other files are new too.
  void write() const {
    folder_.check_results();
    for (const int64_t point : findings_.front) folder_.write_architecture(point, architecture_file(point));
    folder_.remove_architectures_except(front_);
    folder_.write_result(folder_.table(), [&](DraftOutput& table) {
      const std::string page = sweep_page(fill(table));
      folder_.write_result(folder_.page(), [&](DraftOutput& draft) { draft.append(page); });
    });
    folder_.clear_scratch();
  }

  Result summary() const {
    failed_.warn_of("failed, and will be tried again by a rerun");
    warned_.warn_of("came with a warning");
    dropped_.warn_of("met the constraints only by estimate");
    unconfirmed_.warn_of("of the front could not be run at cycle level");
    misjudged_.warn_of(
        "moved at cycle level by more than the estimate's error, so the estimate may have hidden better ones");
    const int64_t count = std::ssize(findings_.points);
    if (infeasible_.count == count) infeasible_.warn_of("tried, and none is feasible");

    Result result;
    Json& json = result.json()["sweep"];
    json = {{"points", count},         {"computed", findings_.computed}, {"feasible", count - infeasible_.count},
            {"failed", failed_.count}, {"workers", findings_.workers},   {"front", Json::array()}};
    result.say("Points", fmt::format("{}: {} feasible, {} failed", extent(), with_commas(count - infeasible_.count),
                                     with_commas(failed_.count)));
    result.say("Work", fmt::format("{} computed by {}, {} already known", with_commas(findings_.computed),
                                   counted(findings_.workers, "worker"), with_commas(count - findings_.computed)));
    if (!findings_.front.empty()) {
      result.say("Front",
                 counted(std::ssize(findings_.front), "point") +
                     (file_.is_over_servers ? ", at cycle level" : " at cycle level, with the estimates in brackets"));
    }
    for (const int64_t point : findings_.front) {
      const Cells cells = row(point);
      Json& entry = json["front"].emplace_back(Json{{"file", folder_.architecture(point).string()}});
      for (const auto& [name, value] : cells) entry[name] = cell_json(value);
      if (json["front"].size() <= kPrintedRows) say_point(result, point, cells);
    }
    if (findings_.front.size() > kPrintedRows)
      result.say("", fmt::format("and {} more", findings_.front.size() - kPrintedRows));
    result.say("Files", fmt::format("{}, {}", folder_.table().string(), folder_.page().string()));
    return result;
  }

 private:
  // Returns the page's data, which comes from the same pass over the rows.
  Json fill(DraftOutput& table) const {
    table.append(csv_line(columns_.names()));
    Json page = page_heading();
    const int64_t stride = ceil_div(std::ssize(findings_.points), kPageRows);
    if (stride > 1)
      page["notes"].push_back(
          fmt::format("Shown and counted below: the front, and one in {} of the other rows.", stride));
    Random random(1);  // A fixed stride could alias with an axis.
    for (const int64_t point : findings_.points) {
      const Words values = columns_.arrange(row(point));
      table.append(csv_line(values));
      if (random.between(1, stride) != 1 && !front_.contains(point)) continue;
      Json& cells = page["rows"].emplace_back(Json::array());
      for (const std::string& value : values) cells.push_back(cell_json(value));
    }
    return page;
  }

  bool is_simulated(int64_t point) const { return findings_.simulated.contains(point); }

  Cells row(int64_t point) const {
    Record record = gather(file_, points_, folder_, point, Level::kEstimate);
    const Record simulated = is_simulated(point) ? gather(file_, points_, folder_, point, Level::kCycle) : Record();
    std::string reason;
    const bool has_run = is_simulated(point) && file_.goals.is_decided_by(simulated);
    const bool feasible = file_.goals.score(has_run ? simulated : record, reason).feasible;
    if (has_run && !feasible && file_.goals.score(record, reason).feasible) {
      file_.goals.score(simulated, reason);
      reason += kOnlyAtCycleLevel;
    }
    Cells cells = std::move(record.cells);
    const std::string warning = cell(cells, kWarningCell);
    std::erase_if(cells, [](const auto& named) { return named.first == kWarningCell; });
    cells.insert(cells.begin() + std::ssize(varied_), {{"feasible", truth(feasible)},
                                                       {"reason", reason},
                                                       {"pareto", truth(front_.contains(point))},
                                                       {kWarningCell, warning}});
    cells.emplace(cells.begin(), "point", std::to_string(point));
    if (!is_simulated(point) || file_.is_over_servers) return cells;

    cells.emplace_back(kCycle + std::string("feasible"), truth(file_.goals.score(simulated, reason).feasible));
    cells.emplace_back(kCycle + std::string("reason"), reason);
    for (const auto& [name, value] : simulated.cells) {
      if (depends_on_level(name) && name != kWarningCell && file_.grid.find(name) == nullptr)
        cells.emplace_back(kCycle + name, value);
    }
    return cells;
  }

  void survey(const Cells& cells) {
    columns_.add(cells);
    const std::string reason = cell(cells, "reason"), warning = cell(cells, kWarningCell);
    if (cell(cells, "feasible") == "false") infeasible_.add(cells, reason);
    if (reason.starts_with(kFailedPrefix)) failed_.add(cells, reason);
    if (!warning.empty()) warned_.add(cells, warning);
    if (cell(cells, "cycle.feasible") == "false" && cell(cells, "pareto") == "true")
      unconfirmed_.add(cells, cell(cells, "cycle.reason"));
    if (reason.ends_with(kOnlyAtCycleLevel)) dropped_.add(cells, reason);
    const double error = cell_number(cell(cells, kEstimateErrorCell)).value_or(0);
    for (const std::string& key : file_.goals.keys()) {
      const auto estimated = cell_number(cell(cells, key)), simulated = cell_number(cell(cells, kCycle + key));
      if (!estimated || !simulated || std::abs(*simulated - *estimated) <= error * std::abs(*simulated)) continue;
      misjudged_.add(cells, fmt::format("{} went from {} to {}", key, figure(*estimated), figure(*simulated)));
      break;
    }
  }

  std::string extent() const {
    const std::string count = with_commas(std::ssize(findings_.points));
    if (!file_.search) return count + " in a full grid";
    return fmt::format("{} searched of {}, with seed {}", count, with_commas(file_.grid.size()), file_.search->seed);
  }

  std::string architecture_file(int64_t point) const {
    const Workload load = points_.workload(point);
    const ServerLoad server = points_.server_load(point);
    std::string options = fmt::format(" --input-tokens {} --output-tokens {}", load.input_tokens, load.output_tokens);
    if (const std::string* trace = server.value(kRequestsKey)) {
      options = " --requests " + shell_word(file_.locate(*trace));
    } else if (server.value("workload.rate") == nullptr) {
      options += fmt::format(" --users {}", load.users);
    }
    options += file_.is_over_servers ? server.options() : " --fidelity estimate";
    if (points_.draft(point).speculation.method == Speculation::kDraft)
      options += " --draft " + shell_word(file_.locate(file_.draft_model));
    return fmt::format(
               "# Point {} of {}. Edit a copy: a rerun replaces this file. Its row is what this gives:\n"
               "#   hardwire sim {} --arch {}{}\n",
               point, one_line(file_.path.filename()), shell_word(file_.locate(points_.value(point, kModelKey))),
               shell_word(folder_.architecture(point)), options) +
           architecture_text(settled(points_.draft(point)), points_.varied(point));
  }

  Json page_heading() const {
    const auto values_of = [&](const char* key) { return join(file_.grid.find(key)->values); };
    Words fixed, maximize, minimize, require;
    for (const Axis& axis : file_.grid.axes) {
      if (!axis.is_varied && axis.is_numeric) fixed.push_back(axis.key + " is " + axis.values.front());
    }
    for (const Objective& objective : file_.goals.objectives)
      (objective.maximize ? maximize : minimize).push_back(objective.key);
    require.reserve(file_.goals.constraints.size());
    for (const Constraint& constraint : file_.goals.constraints) require.push_back(constraint.text);
    Words notes = {"Points: " + extent() + ".", file_.is_over_servers
                                                    ? "Every point is simulated cycle by cycle."
                                                    : "Figures are estimates. Those whose names start with cycle are "
                                                      "simulated cycle by cycle, and decide the front."};
    if (!fixed.empty()) notes.push_back(join(fixed) + ".");
    return {{"title", values_of(kModelKey) + " on " + values_of(kArchKey)},
            {"notes", notes},
            {"varied", varied_},
            {"maximize", maximize},
            {"minimize", minimize},
            {"require", require},
            {"columns", columns_.names()},
            {"rows", Json::array()}};
  }

  void say_point(Result& result, int64_t point, const Cells& cells) const {
    Words settings;
    for (const std::string& key : varied_) {
      if (file_.grid.find(key)->size() > 1) settings.push_back(key + "=" + one_line(cell(cells, key)));
    }
    result.say("", folder_.architecture(point).string() + ": " + join(settings, " "));
    for (const Objective& objective : file_.goals.objectives) {
      const double estimated = *cell_number(cell(cells, objective.key));
      const std::optional<double> at_cycle = cell_number(cell(cells, kCycle + objective.key));
      result.say("", fmt::format("  {:<36}{:>9}{}", objective.key, figure(at_cycle.value_or(estimated)),
                                 at_cycle ? " (" + figure(estimated) + ")" : ""));
    }
  }

  const Findings& findings_;
  const SweepFile& file_;
  const Points& points_;
  Folder& folder_;
  const std::set<int64_t> front_{findings_.front.begin(), findings_.front.end()};
  Words varied_;
  Columns columns_;
  Tally infeasible_, failed_, warned_, dropped_, unconfirmed_, misjudged_;
};

}  // namespace

Record gather(const SweepFile& file, const Points& points, const Folder& folder, int64_t point, Level level) {
  Record record = folder.read(points.key(point, level));
  const Cells varied = points.varied(point);
  record.cells.insert(record.cells.begin(), varied.begin(), varied.end());
  if (!file.accuracy || !record.done()) return record;
  const Architecture arch = points.draft(point);
  if (!AccuracyEvaluator::covers(arch)) return record;
  const Record accuracy = folder.read(points.key(point, Level::kAccuracy));
  record.status = accuracy.status;
  record.reason = accuracy.done() ? "" : "measuring accuracy: " + accuracy.reason;
  std::ranges::move(AccuracyEvaluator::results(accuracy, arch), std::back_inserter(record.cells));
  return record;
}

Result publish(const Findings& findings, const SweepFile& file, const Points& points, Folder& folder) {
  const Publisher publisher(findings, file, points, folder);
  publisher.write();
  return publisher.summary();
}

}  // namespace hardwire::sweep
