#include "models/checkpoint/model.h"

#include <fmt/core.h>
#include <strings.h>

#include <ranges>

#include "models/checkpoint/adapter_config.h"
#include "models/checkpoint/gguf_model.h"
#include "models/checkpoint/hub.h"
#include "models/checkpoint/quantized_layouts.h"
#include "models/checkpoint/weight_files.h"
#include "models/network/config.h"
#include "models/presets/presets.h"
#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/file.h"
#include "models/support/model_files.h"
#include "models/support/text.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr size_t kMaxTokenizerBytes = 256 * kMiB;  // To download. Its readers have limits of their own.

Model from_config(const std::string& name, std::string_view text, const std::string& source, ConfigParser parse) {
  Model model = parse(text, source);
  model.name = name;
  return model;
}

void require_config(const FileNames& files, const std::string& model) {
  if (files.contains(kConfigFile)) return;
  if (files.contains(kAdapterConfigFile)) {
    throw InputError(fmt::format("{} is a PEFT adapter without its base model: it has no {}", model, kConfigFile),
                     kJoinAdapterAndBase);
  }
  if (holds_weights(files)) weights_entry(files, model);  // A foreign format is the better explanation.
  throw InputError(fmt::format("{} has no {}", model, kConfigFile), "give a checkpoint in Hugging Face layout");
}

// A snapshot in the hub's cache is named after its commit, and its repository is two folders up.
HubId identify(const fs::path& folder) {
  const fs::path path = fs::canonical(folder);
  std::string repository = path.parent_path().parent_path().filename();
  if (path.parent_path().filename() != "snapshots" || !repository.starts_with("models--")) return {path.filename()};
  repository.erase(0, repository.find("--") + 2);
  if (const size_t dashes = repository.find("--"); dashes != std::string::npos) repository.replace(dashes, 2, "/");
  return {repository, path.filename()};
}

Model from_gguf(const fs::path& file, ConfigParser parse) {
  const auto gguf = std::make_shared<const GgufModel>(file);
  Model model = from_config(gguf_stem(file.filename()), gguf->config(), file.string() + ", as a config", parse);
  model.folder = gguf->folder();
  model.revision = identify(fs::absolute(file).parent_path()).revision;
  model.has_weights = !gguf->tensors().empty();
  model.source = gguf;
  return model;
}

Model from_folder(const fs::path& folder, ConfigParser parse) {
  const FileNames files = list_folder(folder);
  const std::string config = files.contains(kConfigFile) ? read_text(folder / kConfigFile, kMaxConfigBytes) : "";
  // Some repositories of GGUF files have a config that gives only the model's type.
  const bool has_shape = config.find("hidden_size") != std::string::npos;
  if (const std::string file = has_shape ? "" : only_gguf(files, folder); !file.empty()) {
    return from_gguf(folder / file, parse);
  }
  require_config(files, folder);
  const auto [name, commit] = identify(folder);
  Model model = from_config(name, config, folder / kConfigFile, parse);
  if (const fs::path path = folder / kGenerationConfigFile; files.contains(path.filename())) {
    add_stop_ids(model.shape, read_text(path, kMaxConfigBytes), path);
  }
  model.folder = folder;
  model.revision = commit;
  model.has_weights = holds_weights(files);
  if (files.contains(kAdapterConfigFile)) add_adapter(model, model.folder, parse);
  return model;
}

void fetch_if_present(const HubRepository& hub, const std::string& name, size_t max_bytes) {
  if (!hub.lacks(name) && hub.files().contains(name)) hub.fetch(name, max_bytes);
}

// Given a hub id, `transformers` applies the adapter to the base model that it names, and never reads the weights
// beside it. Those are often the merged ones, and would get the adapter twice.
void require_own_base(const Model& model) {
  const std::string base = read_adapter_config(model).base_model;
  if (base.empty() || strcasecmp(base.c_str(), model.name.c_str()) == 0) return;
  throw InputError(
      fmt::format("{} holds an adapter for {}, and the weights beside the adapter may or may not include it",
                  model.name, excerpt(base, 255)),
      fmt::format("download it into a folder and give that: the adapter is merged into the folder's weights, unless "
                  "you remove {}",
                  kAdapterConfigFile));
}

void fetch_weights(const HubRepository& hub, const Model& model) {
  quantized_layout_of(model);  // An unsupported layout is refused before the download.
  if (!model.adapter.empty()) require_own_base(model);
  const bool uncached = hub.offline() && !holds_weights(hub.files());
  const std::string expected = model.weights_file.empty() ? kWeightsFile : fs::path(model.weights_file).filename();
  const std::string entry =
      uncached ? excerpt(expected, 255) : weights_entry(hub.files(), model.name, model.weights_file);
  if (!model.adapter.empty()) hub.fetch(kAdapterFile);
  if (!is_index(entry)) return hub.fetch(entry);
  hub.fetch(entry, kMaxIndexBytes);
  FileNames shards;
  for (const auto& [tensor, shard] : read_index(hub.folder() / entry)) shards.insert(shard);
  for (const std::string& shard : shards) hub.fetch(shard);
}

Model from_hub(const HubId& id, ConfigParser parse) {
  const auto hub = std::make_shared<const HubRepository>(id);
  require_config(hub->files(), id.repository);
  // These two files come first, so that a cached config is never without them.
  for (const std::string_view name : {kGenerationConfigFile, std::string_view(kAdapterConfigFile)}) {
    fetch_if_present(*hub, std::string(name), kMaxConfigBytes);
  }
  hub->fetch(kConfigFile, kMaxConfigBytes);
  Model model = from_folder(hub->folder(), parse);
  model.name = id.repository;
  model.revision = hub->commit();
  model.has_weights = hub->offline() || holds_weights(hub->files());  // The cache may hold only a part.
  // A folder with this file and shards too is ambiguous, but a repository is not: `transformers` always reads this
  // file.
  if (model.weights_file.empty() && hub->files().contains(kWeightsFile)) model.weights_file = kWeightsFile;
  model.hub = hub;
  return model;
}

// A name with a file's ending, or below a folder that exists, is a path with a mistake: the hub need not learn of it.
void refuse_mistyped_path(const fs::path& path) {
  const FileNames endings = {".json", ".yaml", ".chip", ".safetensors", ".gguf", ".bin", ".pt", ".pth"};
  std::error_code ignored;
  const bool has_folder = fs::is_directory(path.parent_path(), ignored);
  if (!has_folder && !endings.contains(path.extension())) return;
  const FileNames files = has_folder ? list_folder(path.parent_path()) : FileNames();
  const std::string nearest = nearest_name(path.filename().native(), {files.begin(), files.end()});
  throw InputError(
      fmt::format("the model '{}' is not a file or a folder", path.string()),
      fmt::format("{}, or {}@main for the hub's model of that name",
                  nearest.empty() ? "another path" : (path.parent_path() / nearest).string(), path.string()));
}

Model open_spec(const std::string& spec, ConfigParser parse) {
  const fs::path path = spec;
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return from_folder(path, parse);
  if (fs::exists(path, ignored)) {
    if (path.filename() == kConfigFile) return from_folder(path.has_parent_path() ? path.parent_path() : ".", parse);
    if (is_gguf(path)) return from_gguf(path, parse);
    refuse_weights_file(path);
    const std::string text = read_text(path, kMaxConfigBytes);
    return from_config(path.extension() == ".json" ? path.stem() : path.filename(), text, spec, parse);
  }
  if (const auto text = preset_text("models", spec)) return from_config(spec, *text, "preset " + spec, parse);
  if (const std::optional<HubId> id = parse_hub_id(spec)) {
    if (id->revision.empty()) refuse_mistyped_path(path);
    return from_hub(*id, parse);
  }
  const std::string nearest = nearest_name(spec, preset_names("models"));
  throw InputError(
      fmt::format("the model '{}' is not a file, a folder, a preset or a hub id (owner/name or owner/name@revision)",
                  spec),
      nearest.empty() ? "one of the presets " + join(preset_names("models")) : "the nearest preset is " + nearest);
}

}  // namespace

Model find_model(const std::string& spec, Need need, ConfigParser parse) {
  Model model = open_spec(spec, parse);  // An unsupported model is refused before anything large is fetched.
  fetch_files(model, need);
  return model;
}

void fetch_files(const Model& model, Need need) {
  if (need == Need::kShape) return;
  if (const auto* gguf = dynamic_cast<const GgufModel*>(model.source.get())) gguf->write_text_files();
  if (!model.hub) return;
  const HubRepository& hub = *model.hub;
  // tokenizer.json comes last, so that a cached one is never without the others.
  for (const std::string_view name : kTokenizerFolderFiles | std::views::reverse) {
    fetch_if_present(hub, std::string(name), kMaxTokenizerBytes);
  }
  const bool usable = model.has_weights && model.shape.has_values();
  if (need == Need::kWeights && usable) fetch_weights(hub, model);
  // Offline, these files must not be taken for absent just because nothing has fetched them yet.
  for (const std::string& name : {std::string(kTokenizerFile), std::string(kTokenizerConfigFile)}) {
    if (!hub.lacks(name)) hub.fetch(name);
  }
}

// `peft` applies an adapter as the model runs, so a change to one side of a tied matrix does not reach the other.
void add_adapter(Model& model, const fs::path& folder, ConfigParser parse) {
  model.adapter = "lora";
  model.adapter_folder = folder;
  model.adapter_unties_head = read_adapter_config(model).unties_head;
  if (!model.adapter_unties_head) return;
  model.shape.tied_head = false;
  model.config = with_untied_head(model.config);
  model.tensors = parse(model.config, model.folder / kConfigFile).tensors;
}

}  // namespace hardwire
