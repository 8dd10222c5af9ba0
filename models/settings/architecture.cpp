// Resolves an architecture: the default preset, then each file of the `extends` chain, then overrides.
#include "models/settings/architecture.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>

#include "models/presets/presets.h"
#include "models/settings/draft.h"
#include "models/settings/evidence.h"
#include "models/settings/settings.h"
#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "models/support/yaml.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

using Entries = std::vector<YamlEntry>;

// Starts the name of a node or link that was read from a file. Whatever stores that name stores its constants too.
constexpr std::string_view kCustom = "custom:";

void append(Entries& entries, const Entries& more) { entries.insert(entries.end(), more.begin(), more.end()); }

void put_values_first(Entries& entries) {
  std::ranges::stable_partition(entries, [](const YamlEntry& entry) { return !is_evidence(entry.key); });
}

bool chooses_section(const std::string& key) { return key == kNodeKey || key == kLinkKindKey; }

std::string section_of(const std::string& key) { return key.substr(0, key.find('.')); }

bool is_file_in(const std::optional<fs::path>& folder, const std::string& name) {
  std::error_code ignored;
  return folder && fs::exists(*folder / name, ignored) && !fs::is_directory(*folder / name, ignored);
}

// What `make` gave the first time for this key.
template <typename Make>
const auto& once_for(const std::string& key, Make make) {
  static std::mutex mutex;
  static std::map<std::string, decltype(make())> made;
  const std::scoped_lock lock(mutex);
  const auto found = made.find(key);
  return found != made.end() ? found->second : made.emplace(key, make()).first->second;
}

// The entries of a preset of `kind`, or of a file, after those of whatever it extends. Presets have no `folder`.
Entries read_chain(const std::string& kind, const std::string& name, const std::optional<fs::path>& folder,
                   const std::string& asked_at, int depth = 0) {
  constexpr int kMaxDepth = 16;
  if (depth > kMaxDepth) {
    throw InputError(fmt::format("{}`extends` takes more than {} steps, or goes round in a circle, through {}",
                                 asked_at, kMaxDepth, name));
  }
  const bool is_file = is_file_in(folder, name);
  const auto preset = preset_text(kind, name);
  if (!is_file && !preset) {
    throw InputError(fmt::format("{}{} is not a file or a preset", asked_at, name),
                     "one of " + join(preset_names(kind)));
  }
  const fs::path path = folder.value_or("") / name;
  Entries own = is_file ? in_own_units(read_yaml(path), kind == "arch" ? "" : kind + ".")
                        : once_for(kind + "/" + name, [&] { return parse_yaml(std::string(*preset), name); });
  const auto beside = is_file ? std::optional(path.parent_path()) : std::nullopt;
  for (YamlEntry& entry : own) {
    if (chooses_section(entry.key) && !preset_text(section_of(entry.key), entry.value) &&
        is_file_in(beside, entry.value))
      entry.value = (path.parent_path() / entry.value).string();
  }
  put_values_first(own);

  Entries entries;
  if (const auto parent = std::ranges::find(own, "extends", &YamlEntry::key); parent != own.end()) {
    entries = read_chain(kind, parent->value, beside, parent->where + ": ", depth + 1);
    own.erase(parent);
  }
  append(entries, own);
  return entries;
}

// The constants of a preset or file, under their section's name.
Entries read_section(const std::string& section, const std::string& name, const std::optional<fs::path>& folder) {
  Entries entries = read_chain(section, name, folder, "");
  std::erase_if(entries, [](const YamlEntry& entry) { return entry.key == "description"; });
  for (YamlEntry& entry : entries) entry.key = section + "." + entry.key;
  return entries;
}

std::vector<std::string> all_keys() {
  std::vector<std::string> keys = {kNodeKey, kLinkKindKey};
  for (const Setting& setting : settings()) keys.push_back(setting.key);
  return keys;
}

void apply(Architecture& arch, const YamlEntry& entry) {
  if (entry.key == "name" && !entry.value.empty()) arch.name = entry.value;
  if (entry.key == "name" || entry.key == "description" || chooses_section(entry.key)) return;
  if (apply_to_setting(arch, entry)) return;
  const std::vector<std::string> keys = all_keys();
  const auto is_below = [&](const std::string& key) { return key.starts_with(entry.key + "."); };
  if (entry.value.empty() && std::ranges::any_of(keys, is_below)) return;  // A section with nothing in it.
  const auto in_section =
      std::ranges::find_if(keys, [&](const std::string& key) { return key.ends_with("." + entry.key); });
  const std::string nearest = in_section != keys.end() ? *in_section : nearest_name(entry.key, keys);
  throw InputError(fmt::format("{}: {} is not a setting", entry.where, entry.key),
                   nearest.empty() ? "`hardwire presets hc1` to list the settings" : nearest);
}

const Entries& default_entries() {
  static const Entries entries = read_chain("arch", kDefaultArchitecture, std::nullopt, "");
  return entries;
}

// Where a section's constants come from.
struct Source {
  std::string name;
  std::string preset;
  Entries changes;  // To that preset.
};

Source source_of(const char* key, const Entries& changes, const std::optional<fs::path>& folder) {
  const YamlEntry& usual = *std::ranges::find(default_entries(), key, &YamlEntry::key);
  const auto given = std::ranges::find(changes.rbegin(), changes.rend(), key, &YamlEntry::key);
  const YamlEntry& choice = given == changes.rend() ? usual : *given;
  const std::string section = section_of(key);
  if (preset_text(section, choice.value)) return {choice.value, choice.value, {}};
  if (choice.value.starts_with(kCustom)) return {choice.value, usual.value, {}};
  if (!is_file_in(folder, choice.value)) {
    throw InputError(fmt::format("{}: {} is {}, and must be one of {}, or a YAML file", choice.where, key, choice.value,
                                 join(preset_names(section))));
  }
  Entries own = read_section(section, choice.value, folder);
  std::vector<std::string> lacking;
  for (const YamlEntry& needed : read_section(section, usual.value, std::nullopt)) {
    const auto gives_it = [&](const YamlEntry& entry) {
      return setting_key(entry.key) == setting_key(needed.key) && !is_evidence(entry.key);
    };
    if (!is_evidence(needed.key) && std::ranges::none_of(own, gives_it)) lacking.push_back(setting_key(needed.key));
  }
  if (!lacking.empty()) {
    warn(
        fmt::format("{} does not give {}, so it takes the values of {}. Add `extends: {}` to say so, or another preset",
                    choice.value, excerpt(join(lacking), 200), usual.value, usual.value));
  }
  return {std::string(kCustom) + fs::path(choice.value).stem().string(), usual.value, std::move(own)};
}

void refuse_if(bool conflict, const std::string& what, const std::string& hint) {
  if (conflict) throw InputError(what, hint);
}

void check_serving_features(const Architecture& arch) {
  const KvMemory memory = arch.kv.memory;
  const int proposed = arch.proposed_tokens();
  refuse_if(arch.is_gpu() && memory != KvMemory::kSram && memory != KvMemory::kHbm,
            fmt::format("kv.memory is {}, and a GPU keeps its KV in HBM", kKvMemoryNames[static_cast<int>(memory)]),
            "--set kv.memory=hbm");
  refuse_if(arch.is_gpu() && arch.has_lora(), "lora.rank is above 0, and LoRA on a GPU is not modelled",
            "--set lora.rank=0");
  refuse_if(arch.is_gpu() && proposed > 0, "speculation on a GPU is not modelled", "--set speculation.method=none");
  refuse_if(arch.has_kv_memory() && arch.kv.separate_dies,
            "kv.separate_dies puts the KV in SRAM on dies of its own, and kv.memory puts it elsewhere",
            "--set kv.separate_dies=false");
  refuse_if(proposed >= arch.fabric.wave_tokens,
            fmt::format("speculation.tokens is {}, so one wave verifies {} tokens, and fabric.wave_tokens is {}",
                        proposed, proposed + 1, arch.fabric.wave_tokens),
            fmt::format("--set fabric.wave_tokens={}", proposed + 1));
  refuse_if(arch.speculation.method == Speculation::kDraft && arch.power.cap_w > 0,
            "power.cap_w cannot hold back a draft model's die", "--set power.cap_w=none");
}

void check_together(const Architecture& arch) {
  check_serving_features(arch);
  const int64_t needed = int64_t{arch.tile_lanes()} * arch.fabric.stages;
  if (arch.fabric.lanes < needed) {
    throw InputError(fmt::format("fabric.lanes is {}, but each of {} stages needs a tile of {} lanes",
                                 with_commas(arch.fabric.lanes), arch.fabric.stages, with_commas(arch.tile_lanes())),
                     fmt::format("--set fabric.lanes={}, or a smaller tile.outputs", needed));
  }
  for (const auto& [key, bits, most] : {std::tuple("bits", arch.weights.bits, 8),
                                        {"high_bits", arch.weights.high_bits, 8},
                                        {"code_bits", arch.weights.code_bits, kMaxCodeBits}}) {
    if (arch.constant_memory() == Memory::kRom && bits > most)
      throw InputError(fmt::format("weights.{} is {}, and ROM takes at most {}", key, bits, most),
                       "fewer bits, or --set weights.memory=hbm");
  }
  if (arch.is_gpu() && (arch.weights.trellis || arch.weights.budget_bits > kNoBudget)) {
    throw InputError("weights.trellis and weights.budget_bits describe a ROM, and weights.memory is hbm",
                     "weights.bits, for a GPU's precision");
  }
  if (arch.weights.trellis && arch.weights.high_bits >= kMaxWeightBits) {
    throw InputError(fmt::format("weights.high_bits is {}, and a trellis code stores at most {}",
                                 arch.weights.high_bits, kMaxWeightBits - 1),
                     "fewer bits, or --set weights.trellis=false");
  }
  if (arch.kv.tokens == kAuto && !arch.is_gpu())
    throw InputError("kv.tokens is auto, which only a GPU's memory can settle", "the tokens that the chip must hold");
  for (const auto& [key, volts] :
       {std::pair("nominal_v", arch.technology.nominal_v), {"max_v", arch.technology.max_v}}) {
    if (arch.technology.threshold_v < volts) continue;
    throw InputError(fmt::format("technology.threshold_v is {}, and must be below technology.{}, {}",
                                 arch.technology.threshold_v, key, volts));
  }
  if (arch.pcie.data_credits * 16 < arch.pcie.max_payload_bytes) {
    throw InputError(fmt::format("pcie.data_credits is {}, too few for one packet of pcie.max_payload_bytes, {}",
                                 arch.pcie.data_credits, arch.pcie.max_payload_bytes),
                     fmt::format("--set pcie.data_credits={}", arch.pcie.max_payload_bytes / 16));
  }
}

// A technology or link file is looked for in `folder`, if there is one.
Architecture resolve(const std::string& name, const Entries& changes, const std::optional<fs::path>& folder) {
  const Source node = source_of(kNodeKey, changes, folder);
  const Source link = source_of(kLinkKindKey, changes, folder);
  Architecture arch = once_for(node.preset + "/" + link.preset, [&] {
    Architecture start;
    for (const Entries& entries : {read_section("technology", node.preset, std::nullopt),
                                   read_section("link", link.preset, std::nullopt), default_entries()}) {
      for (const YamlEntry& entry : entries) apply(start, entry);
    }
    return start;
  });
  arch.name = name;
  arch.technology.node = node.name;
  arch.link.kind = link.name;
  for (const Entries* entries : {&node.changes, &link.changes, &changes}) {
    for (const YamlEntry& entry : *entries) apply(arch, entry);
  }
  check_evidence(arch);
  return arch;
}

Entries parse_overrides(const std::vector<std::string>& overrides) {
  Entries entries;
  for (const std::string& text : overrides) {
    const size_t equals = text.find('=');
    if (equals >= text.size() - 1) throw InputError("--set " + text + " has no value", "--set KEY=VALUE");
    entries.push_back({text.substr(0, equals), text.substr(equals + 1), "--set"});
  }
  return in_own_units(std::move(entries));
}

}  // namespace

Json::json_pointer pointer_to(std::string key) {
  std::ranges::replace(key, '.', '/');
  return Json::json_pointer("/" + key);
}

Architecture settled(Architecture draft) {
  if (draft.weights.high_bits < draft.weights.bits) {
    const double raised = draft.weights.high_bits = draft.weights.bits;
    draft.evidence["weights.high_bits"] = {"", raised, raised, "U", "Raised to weights.bits"};
  }
  check_together(draft);
  return draft;
}

Architecture draft_architecture(const std::string& name_or_file, const std::vector<YamlEntry>& changes) {
  Entries entries = read_chain("arch", name_or_file, fs::path(), "the architecture ");
  append(entries, changes);
  return resolve(fs::path(name_or_file).stem().string(), entries, fs::path());
}

Architecture load_architecture(const std::string& name_or_file, const std::vector<std::string>& overrides) {
  return settled(draft_architecture(name_or_file, parse_overrides(overrides)));
}

Architecture preset_architecture(const std::string& name, const std::vector<std::string>& overrides) {
  Entries entries = read_chain("arch", name, std::nullopt, "the architecture ");
  append(entries, parse_overrides(overrides));
  return settled(resolve(name, entries, std::nullopt));
}

Architecture with_overrides(Architecture arch, const std::vector<std::string>& overrides) {
  for (const YamlEntry& entry : parse_overrides(overrides)) {
    if (chooses_section(entry.key)) throw InputError(entry.key + " cannot change once a chip is compiled");
    apply(arch, entry);
  }
  check_evidence(arch);
  return settled(std::move(arch));
}

Architecture default_architecture(const std::vector<std::string>& overrides) {
  return settled(resolve(kDefaultArchitecture, parse_overrides(overrides), fs::path()));
}

Json to_json(const Architecture& arch) {
  Json json = {{"name", arch.name}};
  json[pointer_to(kNodeKey)] = arch.technology.node;
  json[pointer_to(kLinkKindKey)] = arch.link.kind;
  for (const Setting& setting : settings()) {
    const double value = setting.get(arch);
    Json& item = json[pointer_to(setting.key)] = setting.is_whole() ? Json(static_cast<int>(value)) : Json(value);
    if (setting.is_named(arch)) item = setting.names[0] == "false" ? Json(value != 0) : Json(setting.text(arch));
  }
  return json;
}

Json to_json_with_evidence(const Architecture& arch) {
  Json json = to_json(arch);
  for (const auto& [key, evidence] : arch.evidence) {
    Json& item = json[pointer_to(key)];
    const double value = find_setting(key)->get(arch);
    item = {{"value", item}, {"unit", evidence.unit}, {"grade", evidence.grade}, {"source", evidence.source}};
    // A named value has no range, and a compiler's choice or a sample may have left the one that it had.
    if (item["value"].is_number() && evidence.low <= value && value <= evidence.high)
      item["range"] = {evidence.low, evidence.high};
  }
  return json;
}

Architecture architecture_from_json(const Json& json, const std::string& source) {
  const std::string text = json.dump(-1, ' ', false, Json::error_handler_t::replace);
  if (text.size() > kMaxYamlBytes)
    throw InputError(fmt::format("{} is larger than {} MiB", source, kMaxYamlBytes / kMiB));
  Entries entries = parse_yaml(text, source);
  put_values_first(entries);
  Architecture arch;
  std::set<std::string> given;
  for (const YamlEntry& entry : entries) {
    if (entry.key == kNodeKey) arch.technology.node = entry.value;
    if (entry.key == kLinkKindKey) arch.link.kind = entry.value;
    if (!is_evidence(entry.key)) given.insert(setting_key(entry.key));
    apply(arch, entry);
  }
  for (const std::string& key : all_keys()) {
    if (!given.contains(key)) throw InputError(fmt::format("{} lacks the setting {}", source, key));
  }
  check_evidence(arch);
  return settled(arch);
}

}  // namespace hardwire
