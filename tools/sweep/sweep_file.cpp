#include "tools/sweep/sweep_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "models/settings/architecture.h"
#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/separators.h"
#include "models/support/text.h"
#include "models/timing/performance.h"
#include "tools/sweep/server_load.h"

namespace hardwire::sweep {
namespace {

constexpr size_t kMaxGoals = 100;  // Constraints and objectives.
constexpr double kLeastTimeoutS = 0.001;
constexpr int kMaxCount = std::numeric_limits<int>::max();

double seconds(const YamlEntry& entry) {
  refuse_ambiguous_point(entry.where + ": " + entry.key, entry.value);
  const std::optional<double> value = parse_number(entry.value);
  if (value && *value >= kLeastTimeoutS) return *value;
  throw InputError(fmt::format("{}: {} is `{}`, and must be a number from {} up", entry.where, entry.key, entry.value,
                               kLeastTimeoutS));
}

// Whether the entry is the value of `key`, or an item of its list.
bool is_item(const YamlEntry& entry, const std::string& key) {
  return entry.key == key || (entry.key.starts_with(key + ".") &&
                              entry.key.find_first_not_of("0123456789", key.size() + 1) == std::string::npos);
}

class Reader {
 public:
  explicit Reader(const std::filesystem::path& path) : file_{.path = path} {
    for (const YamlEntry& entry : parse_yaml(read_text(path, kMaxYamlBytes), path.string())) read(entry);
  }

  SweepFile finish() && {
    make_grid();
    // A lone user never queues, and a constraint that always holds would only slow a search.
    if (!file_.is_over_servers && file_.grid.find(kUsersKey)->values.back() != "1")
      file_.goals.forbid_queuing_if_speed_is_a_goal();
    if (std::ranges::any_of(file_.grid.axes, [](const Axis& axis) { return axis.key.starts_with("serving.budget."); }))
      require_zero(kBudgetShortfallCell);
    else if (file_.grid.find(kRequestsKey) != nullptr)  // Or the best design would be one that rejects the hard ones.
      require_zero("requests.rejected");
    if (file_.accuracy && file_.accuracy->text.empty()) {
      throw InputError(file_.accuracy->where + ": accuracy needs a text to measure on", "accuracy: {text: FILE}");
    }
    if (file_.search && file_.search->points == 0) {
      throw InputError(search_where_ + ": a search needs a budget of points", "search: {points: 1000}");
    }
    if (file_.search && file_.goals.objectives.empty()) {
      throw InputError(search_where_ + ": a search needs something to look for", "`maximize` or `minimize`");
    }
    check_size();
    if (file_.search && file_.search->points >= file_.grid.size()) file_.search.reset();
    return std::move(file_);
  }

 private:
  void require_zero(const char* key) {
    file_.goals.constraints.push_back(parse_constraint({.value = fmt::format("{} <= 0", key)}));
  }

  void read(const YamlEntry& entry) {
    const std::string& key = entry.key;
    if (key.starts_with("vary.")) {
      varied_.push_back({key.substr(key.find('.') + 1), entry.value, entry.where, entry.follows_bare_comma});
    } else if (key == kModelKey || key == kArchKey || key == kInputTokensKey || key == kOutputTokensKey ||
               key == kUsersKey || is_server_key(key)) {
      fixed_.push_back(entry);
    } else if (key == "draft") {
      file_.draft_model = entry.value;
    } else if (is_item(entry, "require") || is_item(entry, "maximize") || is_item(entry, "minimize")) {
      if (!entry.value.empty()) add_goal(entry);
    } else if (key == "timeout_s") {
      file_.timeout_s = seconds(entry);
    } else if (key == "search.points") {
      search(entry).points = whole_number(entry, 1, kMaxPoints);
    } else if (key == "search.seed") {
      search(entry).seed = whole_number(entry, 0, kMaxCount);
    } else if (key == "accuracy.text") {
      accuracy(entry).text = entry.value.empty() ? "" : file_.locate(entry.value);
    } else if (key == "accuracy.method") {
      if (entry.value != "nearest" && entry.value != "calibrated") {
        throw InputError(
            fmt::format("{}: {} is `{}`, and must be nearest or calibrated", entry.where, key, entry.value));
      }
      accuracy(entry).calibrated = entry.value == "calibrated";
    } else if (key == "accuracy.context") {
      accuracy(entry).context = static_cast<int>(whole_number(entry, 2, 1 << 22));
    } else if (key == "accuracy.max_windows") {
      accuracy(entry).max_windows = static_cast<int>(whole_number(entry, 1, kMaxCount));
    } else if (key == "accuracy.timeout_s") {
      accuracy(entry).timeout_s = seconds(entry);
    } else if (!entry.value.empty() || (key != "vary" && key != "workload" && key != "serving")) {
      refuse(entry);
    }
  }

  [[noreturn]] static void refuse(YamlEntry entry) {
    std::vector<std::string> known = {kModelKey, kArchKey,   "workload",  "vary",    "require", "maximize", "minimize",
                                      "search",  "accuracy", "timeout_s", kCardsKey, "serving", "draft"};
    const std::string section = entry.key.substr(0, entry.key.find('.'));
    const std::string all = "one of " + join(known);
    if (std::ranges::find(known, section) == known.end()) {
      refuse_key({section, "", entry.where}, "a key of a sweep file", known, all + "; settings go under `vary`");
    }
    known = {kInputTokensKey, kOutputTokensKey,  kUsersKey,          "search.points",        "search.seed",
             "accuracy.text", "accuracy.method", "accuracy.context", "accuracy.max_windows", "accuracy.timeout_s"};
    known.insert(known.end(), server_keys().begin(), server_keys().end());
    std::erase_if(known, [&](const std::string& key) { return !key.starts_with(section + "."); });
    if (entry.key.ends_with(".0") || known.empty() || entry.key == section) {
      if (entry.key.ends_with(".0")) entry.key.resize(entry.key.size() - 2);
      throw InputError(fmt::format("{}: {} cannot take this kind of value", entry.where, entry.key),
                       "the form in docs/explore.md; lists and ranges of values go under `vary`");
    }
    refuse_key(entry, "a key of a sweep file", known, "one of " + join(known));
  }

  void add_goal(const YamlEntry& entry) {
    auto& [objectives, constraints] = file_.goals;
    if (objectives.size() + constraints.size() == kMaxGoals) {
      throw InputError(fmt::format("{}: there are more than {} constraints and objectives", entry.where, kMaxGoals),
                       "only the tightest limits on each key");
    }
    if (is_item(entry, "require")) return constraints.push_back(parse_constraint(entry));
    if (std::ranges::find(objectives, entry.value, &Objective::key) != objectives.end()) {
      throw InputError(fmt::format("{}: {} is an objective twice", entry.where, entry.value), "keep one of them");
    }
    objectives.push_back({entry.value, entry.where, entry.key.starts_with("maximize")});
  }

  SearchSettings& search(const YamlEntry& entry) {
    if (search_where_.empty()) search_where_ = entry.where;
    return file_.search ? *file_.search : file_.search.emplace();
  }

  AccuracySettings& accuracy(const YamlEntry& entry) {
    return file_.accuracy ? *file_.accuracy : file_.accuracy.emplace(AccuracySettings{entry.where});
  }

  // Varied values override fixed values, which override the defaults.
  void make_grid() {
    Grid& grid = file_.grid;
    const std::string source = file_.path.string();
    grid.axes = parse_axes(varied_);
    if (grid.axes.empty()) throw InputError(source + " varies nothing", "vary: {clock_mhz: [600, 800, 1000]}");
    const Workload usual;
    const std::vector<YamlEntry> defaults = {{kArchKey, kDefaultArchitecture, source},
                                             {kInputTokensKey, std::to_string(usual.input_tokens), source},
                                             {kOutputTokensKey, std::to_string(usual.output_tokens), source},
                                             {kUsersKey, std::to_string(usual.users), source}};
    const auto add_fixed = [&](const std::vector<YamlEntry>& entries) {
      for (Axis& axis : parse_axes(entries)) {
        axis.is_varied = false;
        if (grid.find(axis.key) == nullptr) grid.axes.push_back(std::move(axis));
      }
    };
    add_fixed(fixed_);
    check_server_keys(grid);
    add_fixed(defaults);
    file_.is_over_servers = std::ranges::any_of(grid.axes, is_server_key, &Axis::key);
    if (grid.find(kModelKey) == nullptr) throw InputError(source + " names no model", "model: llama-3.1-8b");
  }

  void check_size() const {
    if (file_.points() <= kMaxPoints) return;
    std::vector<std::string> factors;
    for (const Axis& axis : file_.grid.axes) {
      if (axis.size() > 1) factors.push_back(fmt::format("{} of {}", with_commas(axis.size()), axis.key));
    }
    throw InputError(fmt::format("{}: the grid has {} points ({}), and the limit is {}", varied_.front().where,
                                 with_commas(file_.points()), join(factors, " x "), with_commas(kMaxPoints)),
                     "fewer values, or search: {points: 10000}");
  }

  SweepFile file_;
  std::vector<YamlEntry> varied_, fixed_;
  std::string search_where_;
};

}  // namespace

std::string SweepFile::locate(const std::string& name) const {
  std::error_code ignored;
  const std::filesystem::path beside = path.parent_path() / name;
  // A mistyped path must not be taken for a hub id.
  const bool is_mistyped = std::filesystem::path(name).has_parent_path() && name.find('@') == std::string::npos &&
                           !std::filesystem::exists(name, ignored) &&
                           std::filesystem::is_directory(beside.parent_path(), ignored);
  return std::filesystem::exists(beside, ignored) || is_mistyped ? beside.string() : name;
}

SweepFile read_sweep_file(const std::filesystem::path& path) { return Reader(path).finish(); }

}  // namespace hardwire::sweep
