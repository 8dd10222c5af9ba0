#include "models/network/model.h"

#include <fmt/core.h>

#include "models/network/config.h"
#include "models/network/hub.h"
#include "models/network/weight_files.h"
#include "models/presets/presets.h"
#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/progress.h"
#include "models/support/text.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr char kConfigFile[] = "config.json";
constexpr char kGenerationFile[] = "generation_config.json";
constexpr size_t kMaxConfigBytes = 16 * kMiB;
constexpr size_t kMaxTokenizerBytes = 256 * kMiB;  // To download. Its readers have limits of their own.

Model from_config(const std::string& name, std::string_view text, const std::string& source) {
  const Config config = parse_config(text, source);
  return {.name = name,
          .shape = config.shape,
          .quantization = config.quantization,
          .description = config.description,
          .config = std::string(text)};
}

void require_config(const FileNames& files, const std::string& model) {
  if (files.contains(kConfigFile)) return;
  if (holds_weights(files)) weights_entry(files, model);  // A foreign format is the better explanation.
  throw InputError(fmt::format("{} has no {}", model, kConfigFile), "give a checkpoint in Hugging Face layout");
}

// A snapshot in the hub's cache is named after its commit, and its repository is two folders up.
std::string folder_name(const fs::path& folder) {
  const fs::path path = fs::canonical(folder);
  std::string repository = path.parent_path().parent_path().filename();
  if (path.parent_path().filename() != "snapshots" || !repository.starts_with("models--")) return path.filename();
  repository.erase(0, repository.find("--") + 2);
  const size_t dashes = repository.find("--");
  return dashes == std::string::npos ? repository : repository.replace(dashes, 2, "/");
}

Model from_folder(const fs::path& folder) {
  const FileNames files = list_folder(folder);
  require_config(files, folder);
  Model model =
      from_config(folder_name(folder), read_text(folder / kConfigFile, kMaxConfigBytes), folder / kConfigFile);
  if (files.contains(kGenerationFile)) {
    add_stop_ids(model.shape, read_text(folder / kGenerationFile, kMaxConfigBytes), folder / kGenerationFile);
  }
  if (files.contains(kWeightsFile) && has_index_and_shards(files)) {
    warn(
        fmt::format("{} has both {} and shards: {} decides which are read", folder.string(), kWeightsFile, kIndexFile));
  }
  model.folder = folder;
  model.has_weights = holds_weights(files);
  return model;
}

void fetch_weights(const HubRepository& hub, const std::string& id) {
  const bool uncached = hub.offline() && !holds_weights(hub.files());
  const std::string entry = uncached ? kWeightsFile : weights_entry(hub.files(), id);
  if (entry == kWeightsFile) return hub.fetch(entry);
  hub.fetch(entry, kMaxIndexBytes);
  FileNames shards;
  for (const auto& [tensor, shard] : read_index(hub.folder() / entry)) shards.insert(shard);
  for (const std::string& shard : shards) hub.fetch(shard);
}

Model from_hub(const std::string& id, Need need) {
  const HubRepository hub(id);
  const auto fetch_if_listed = [&](const char* name, size_t max_bytes) {
    if (hub.files().contains(name)) hub.fetch(name, max_bytes);
  };
  require_config(hub.files(), id);
  fetch_if_listed(kGenerationFile, kMaxConfigBytes);  // First, so that a cached config is never without it.
  hub.fetch(kConfigFile, kMaxConfigBytes);
  Model model = from_folder(hub.folder());  // An unsupported model is refused before anything large is fetched.
  model.name = id;
  model.has_weights = hub.offline() || holds_weights(hub.files());  // The cache may hold only a part.
  if (need >= Need::kTokenizer) {
    for (const char* name :
         {"chat_template.jinja", "special_tokens_map.json", "tokenizer_config.json", "tokenizer.json"}) {
      fetch_if_listed(name, kMaxTokenizerBytes);
    }
  }
  const bool usable = model.has_weights && model.quantization.empty() && model.shape.is_dense();
  if (need >= Need::kWeights && usable) fetch_weights(hub, id);
  return model;
}

}  // namespace

Model open_model(const std::string& spec, Need need) {
  const fs::path path = spec;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return from_folder(path);
  if (fs::exists(path, ignored)) {
    if (path.filename() == kConfigFile) return from_folder(path.has_parent_path() ? path.parent_path() : ".");
    refuse_weights_file(path);
    const std::string text = read_text(path, kMaxConfigBytes);
    return from_config(path.extension() == ".json" ? path.stem() : path.filename(), text, spec);
  }
  if (const auto text = preset_text("models", spec)) return from_config(spec, *text, "preset " + spec);
  if (is_hub_id(spec) && path.extension() != ".json") return from_hub(spec, need);
  const std::string nearest = nearest_name(spec, preset_names("models"));
  throw InputError(
      fmt::format("the model '{}' is not a file, a folder, a preset or a hub id (owner/name)", spec),
      nearest.empty() ? "one of the presets " + join(preset_names("models")) : "the nearest preset is " + nearest);
}

}  // namespace hardwire
