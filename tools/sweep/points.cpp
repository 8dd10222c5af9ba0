#include "tools/sweep/points.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "compiler/emit/compile.h"
#include "compiler/import/model.h"
#include "compiler/import/seeded.h"
#include "models/settings/draft.h"
#include "models/settings/evidence.h"
#include "models/settings/settings.h"
#include "models/support/error.h"
#include "models/support/hash.h"
#include "models/support/text.h"
#include "sim/estimate/estimate.h"
#include "tools/choose/choose.h"
#include "tools/measure/measure.h"
#include "tools/measure/power_result.h"
#include "tools/measure/simulate.h"
#include "tools/sweep/json_forms.h"

namespace hardwire::sweep {
namespace fs = std::filesystem;
namespace {

constexpr int kMaxOpened = 1000;  // Of models, and of architectures. Each is read before any work, and stays in memory.

void check_opened(int64_t count, const std::string& what, const Axis& axis) {
  if (count <= kMaxOpened) return;
  throw InputError(fmt::format("{}: there are {} {}, and the limit is {}", axis.where, with_commas(count), what,
                               with_commas(kMaxOpened)),
                   "several sweeps");
}

// Calls `open`, and puts `where` before the message of its InputError.
void open_at(const std::string& where, const std::function<void()>& open) {
  try {
    open();
  } catch (const InputError& error) {
    throw InputError(where + ": " + error.what(), error.hint());
  }
}

bool chooses_draft(const Axis& axis) {
  return axis.key == kArchKey || axis.key == kNodeKey || axis.key == kLinkKindKey;
}

// Settings that no simulation reads.
bool is_price(const std::string& key) {
  const bool is_use =
      key == "cost.volume" || key == "cost.lifetime_years" || key == "cost.utilization" || key == "cost.pue";
  return is_use || (find_setting(key) != nullptr && key.find("usd") != std::string::npos);
}

Architecture unpriced(Architecture arch) {
  static const std::vector<const Setting*> prices = [] {
    std::vector<const Setting*> found;
    for (const Setting& setting : settings()) {
      if (is_price(setting.key)) found.push_back(&setting);
    }
    return found;
  }();
  for (const Setting* price : prices) price->field.put(arch, 0);
  return arch;
}

std::string digest_of(const Architecture& arch) {
  std::vector<double> values;
  values.reserve(settings().size());
  for (const Setting& setting : settings()) values.push_back(setting.get(arch));
  return fmt::format("{} {} {} {}", hash_bytes(std::as_bytes(std::span(values))), arch.name, arch.technology.node,
                     arch.link.kind);
}

std::string digest_of(const Model& model) {
  return fmt::format("{} {} {} {}", model.name, hash_text(model.config), model.revision, model.adapter) +
         (model.draft ? digest_of(*model.draft) : "");
}

// Every design's result has the same keys, so measuring a small design lists them.
// A design with every option has the keys that others lack.
std::vector<std::string> result_keys(bool is_over_servers) {
  Model tiny{.shape = parse_config(tiny_config(), "").shape};
  tiny.draft = std::make_shared<const Model>(tiny);
  const Image image{
      .design = lower(tiny, default_architecture({"kv.memory=lpddr", "lora.rank=1", "speculation.method=draft"}))};
  if (!is_over_servers) return numeric_keys(measure(image, {}, Fidelity::kEstimate));
  const ServerLoad load(Cells(1, {"workload.turns", "1"}));
  return numeric_keys(load.describe(image, load.run(image.design, {2, 2}, nullptr)));
}

}  // namespace

Points::Points(const SweepFile& file) : file_(file), program_digest_(hash_file("/proc/self/exe")) {
  check_goals();
  open_architectures();
  open_models();
  open_traces();
  std::string all = program_digest_;
  for (const Axis& axis : file.grid.axes) {
    all += "\n" + axis.key;
    for (const std::string& value : axis.values) all += " " + value;
  }
  for (const auto& [names, arch] : drafts_) all += digest_of(arch);
  for (const auto& [name, source] : models_)
    all += source.digest + (source.accuracy ? source.accuracy->identity({}) : "");
  for (const auto& [name, trace] : traces_) all += trace.second;
  digest_ = hash_text(all);
}

void Points::check_goals() const {
  std::vector<std::string> known = result_keys(file_.is_over_servers);
  if (!file_.is_over_servers) known.emplace_back(kQueuedUsersCell);
  const std::vector<std::string> accuracy = AccuracyEvaluator::result_keys();
  known.insert(known.end(), accuracy.begin(), accuracy.end());
  for (const Axis& axis : file_.grid.axes) {
    if (axis.is_varied && axis.is_numeric) known.push_back(axis.key);
  }
  const auto check = [&](const std::string& key, const std::string& where) {
    if (find_setting(key) != nullptr && std::ranges::find(known, key) == known.end()) {
      throw InputError(fmt::format("{}: {} is a setting that this sweep does not vary over numbers", where, key),
                       "a result's key, or add it under `vary`");
    }
    if (std::ranges::find(known, key) == known.end()) {
      refuse_key({key, "", where}, "a number among the results", known, "`hardwire sim MODEL --json` to see them");
    }
    if (!file_.accuracy && std::ranges::find(accuracy, key) != accuracy.end()) {
      throw InputError(fmt::format("{}: {} needs a text to measure on", where, key), "accuracy: {text: FILE}");
    }
  };
  for (const Objective& objective : file_.goals.objectives) check(objective.key, objective.where);
  for (const Constraint& constraint : file_.goals.constraints) check(constraint.key, constraint.where);
}

void Points::open_architectures() {
  Grid choices;
  std::ranges::copy_if(file_.grid.axes, std::back_inserter(choices.axes), chooses_draft);
  check_opened(choices.size(), "combinations of arch, technology.node and link.kind", choices.axes.front());
  for (int64_t choice = 0; choice < choices.size(); ++choice) {
    std::vector<std::string> names;
    std::vector<YamlEntry> changes;
    YamlEntry base;
    for (size_t index = 0; const int digit : choices.coordinates(choice)) {
      const Axis& axis = choices.axes[index++];
      const std::string& name = names.emplace_back(axis.values[digit]);
      const std::string path = file_.locate(name);
      YamlEntry& entry = axis.key == kArchKey ? base : changes.emplace_back();
      entry = {axis.key, path, axis.where};
      if (fs::is_directory(path)) entry.value = name;  // Such as an output folder that is named after a preset.
    }
    open_at(base.where, [&] { draft_architecture(base.value, {}); });
    drafts_[names] = draft_architecture(base.value, changes);
  }
}

void Points::open_models() {
  std::set<int> kv_bits;
  if (const Axis* axis = file_.grid.find("kv.bits")) {
    for (const std::string& value : axis->values) kv_bits.insert(std::stoi(value));
  } else {
    for (const auto& [names, arch] : drafts_) kv_bits.insert(arch.kv.bits);
  }
  const Axis& axis = *file_.grid.find(kModelKey);
  check_opened(axis.size(), "models", axis);
  for (const std::string& name : axis.values) {
    const std::string spec = file_.locate(name);
    Source& source = models_[name];
    open_at(axis.where, [&] {
      if (is_image(spec))
        throw InputError(name + " is a chip image, not a model", "the model that it was compiled from");
      source.model = open_model(spec, file_.accuracy ? Need::kWeights : Need::kShape);
      if (!file_.draft_model.empty())
        source.model.draft = std::make_shared<const Model>(open_model(file_.locate(file_.draft_model)));
      source.digest = digest_of(source.model);
    });
    if (!file_.accuracy) continue;
    open_at(file_.accuracy->where, [&] { source.accuracy.emplace(source.model, *file_.accuracy, kv_bits); });
  }
}

void Points::open_traces() {
  const Axis* axis = file_.grid.find(kRequestsKey);
  if (axis == nullptr) return;
  check_opened(axis->size(), "traces", *axis);
  for (const std::string& name : axis->values) {
    const std::string path = file_.locate(name);
    open_at(axis->where, [&] { traces_[name] = {read_trace(path, server_load(0).trace_options()), hash_file(path)}; });
  }
}

ServerLoad Points::server_load(int64_t point) const {
  Cells values;
  for (const Axis& axis : file_.grid.axes) {
    if (is_server_key(axis.key)) values.emplace_back(axis.key, value(point, axis.key));
  }
  return ServerLoad(std::move(values));
}

Cells Points::varied(int64_t point) const {
  Cells cells;
  for (size_t index = 0; const int digit : file_.grid.coordinates(point)) {
    const Axis& axis = file_.grid.axes[index++];
    if (axis.is_varied) cells.emplace_back(axis.key, axis.values[digit]);
  }
  return cells;
}

const std::string& Points::value(int64_t point, const std::string& key) const {
  const Axis* axis = file_.grid.find(key);
  return axis->values[file_.grid.coordinates(point)[axis - file_.grid.axes.data()]];
}

Workload Points::workload(int64_t point) const {
  return {.input_tokens = std::stoi(value(point, kInputTokensKey)),
          .output_tokens = std::stoi(value(point, kOutputTokensKey)),
          .users = std::stoi(value(point, kUsersKey))};
}

Architecture Points::draft(int64_t point) const {
  std::vector<std::string> names;
  for (const Axis& axis : file_.grid.axes) {
    if (chooses_draft(axis)) names.push_back(value(point, axis.key));
  }
  Architecture arch = drafts_.at(names);
  if (!file_.draft_model.empty()) arch.speculation.method = Speculation::kDraft;
  // Only the keys of settings have any effect.
  for (const auto& [key, value] : varied(point)) apply_to_setting(arch, {key, value});
  // A point is timed from its shape, so its accuracy must not come from widths that take more cycles.
  if (file_.accuracy && arch.weights.budget_bits == kAuto) arch.weights.budget_bits = kNoBudget;
  return arch;
}

Key Points::key(int64_t point, Level level) const { return key(point, level, draft(point)); }

bool Points::shares_runs(Level level) const {
  const bool is_simulated = level == Level::kCycle || (level == Level::kEstimate && file_.is_over_servers);
  return is_simulated && std::ranges::any_of(file_.grid.axes, [](const Axis& axis) { return is_price(axis.key); });
}

Key Points::run_key(int64_t point, Level level) const {
  return shares_runs(level) ? key(point, level, unpriced(draft(point))) : static_cast<Key>(point);
}

Points::Run& Points::run_of(int64_t point, Level level, const Design& priced) const {
  std::string digest;
  if (shares_runs(level)) {
    Design design = priced;
    design.arch = unpriced(design.arch);
    digest = fmt::format("{} {}", run_key(point, level), hash_text(to_text(design)));
    if (digest == latest_.design) return latest_;
  }
  ++runs_;
  return latest_ = {std::move(digest)};
}

Key Points::key(int64_t point, Level level, const Architecture& arch) const {
  if (level == Level::kAccuracy) {
    // The width that `auto` takes depends on every other setting.
    return hash_number(program_digest_ + source(point).accuracy->identity(arch) +
                       (arch.weights.code_bits == kAuto ? digest_of(arch) : ""));
  }
  const Workload load = workload(point);
  std::string kind = std::to_string(static_cast<int>(level));
  if (file_.is_over_servers) {  // Both levels are the one simulation.
    const ServerLoad server = server_load(point);
    const std::string* trace = server.value(kRequestsKey);
    kind = "server" + server.options() + (trace != nullptr ? traces_.at(*trace).second : "");
  }
  return hash_number(fmt::format("{} {} {} {} {} {} {}", program_digest_, kind, load.input_tokens, load.output_tokens,
                                 load.users, source(point).digest, digest_of(arch)));
}

Record Points::measure(int64_t point, Level level, const FolderPaths& folder) const {
  const Architecture arch = resolve_autos(source(point).model, settled(draft(point)));
  if (level == Level::kAccuracy) {
    return source(point).accuracy->measure(arch, folder.scratch(key(point, level)), folder.shared_scratch());
  }
  const Model& model = source(point).model;
  const Image image = shape_image(model, lower(model, arch));
  const Workload load = workload(point);
  if (file_.is_over_servers) {
    const ServerLoad server = server_load(point);
    const std::string* trace = server.value(kRequestsKey);
    std::optional<Served>& served = run_of(point, level, image.design).served;
    if (!served) served = server.run(image.design, load, trace != nullptr ? &traces_.at(*trace).first : nullptr);
    Result result = server.describe(image, *served);
    check_cooled(result);
    return {.cells = result_cells(std::move(result))};
  }
  warn_of_length(image.design, int64_t{load.input_tokens} + load.output_tokens);
  const Fidelity fidelity = level == Level::kCycle ? Fidelity::kCycle : Fidelity::kEstimate;
  std::optional<Performance>& performance = run_of(point, level, image.design).performance;
  try {
    if (!performance) performance = perform(image.design, load, fidelity);
  } catch (const InputError& error) {
    if (level == Level::kCycle)
      return {Record::Status::kFailed, error.what()};  // The simulator's limit, not the design's.
    throw;
  }
  Result result = describe(image, load, *performance, fidelity, 0);
  check_cooled(result);
  Cells cells = result_cells(std::move(result));
  cells.emplace_back(kQueuedUsersCell, std::to_string(std::max(load.users - users_at_once(image.design, load), 0)));
  cells.emplace_back(kEstimateErrorCell, fmt::format("{}", estimate_error(image.design, load)));
  return {.cells = std::move(cells)};
}

}  // namespace hardwire::sweep
