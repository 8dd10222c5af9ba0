#include "models/network/weight_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/json_rules.h"
#include "models/support/text.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr JsonRules kIndexRules = {.max_values = 1'000'000, .unique_keys = true};
constexpr size_t kMaxShards = 10'000;

struct Format {
  std::string_view extension;
  const char* description;
  const char* remedy;
};

constexpr char kConvert[] = "convert it with `transformers`, whose save_pretrained writes safetensors";
constexpr Format kFormats[] = {
    {".safetensors", "a safetensors file on its own",
     "give a folder with config.json, and model.safetensors or model.safetensors.index.json"},
    {".gguf", "a GGUF file", "use the unquantised safetensors checkpoint that it was made from"},
    {".pth", "a PyTorch pickle", kConvert},
    {".pt", "a PyTorch pickle", kConvert},
    {".bin", "a PyTorch pickle or a raw dump", kConvert},
};

const Format* format_of(std::string_view name) {
  const Format* format = std::ranges::find_if(kFormats, [&](const Format& f) { return name.ends_with(f.extension); });
  return format == std::end(kFormats) ? nullptr : format;
}

}  // namespace

FileNames list_folder(const fs::path& folder) {
  std::error_code error;
  FileNames names;
  for (const auto& entry : fs::directory_iterator(folder, error)) names.insert(entry.path().filename());
  if (error) throw InputError(fmt::format("cannot read {}: {}", folder.string(), error.message()));
  return names;
}

bool holds_weights(const FileNames& files) {
  return files.contains(kIndexFile) ||
         std::ranges::any_of(files, [](const std::string& name) { return format_of(name) != nullptr; });
}

bool has_index_and_shards(const FileNames& files) {
  const auto is_shard = [](const std::string& name) {
    return name.ends_with(".safetensors") && name.find("-of-") != std::string::npos;
  };
  return files.contains(kIndexFile) && std::ranges::any_of(files, is_shard);
}

std::string weights_entry(const FileNames& files, const std::string& model) {
  if (files.contains(kWeightsFile) && !has_index_and_shards(files)) return kWeightsFile;
  if (files.contains(kIndexFile)) return kIndexFile;
  for (const Format& format : kFormats) {
    for (const std::string& name : files) {
      if (format_of(name) != &format) continue;
      throw InputError(fmt::format("{} has no {} or {}; {} is {}", model, kWeightsFile, kIndexFile, excerpt(name, 255),
                                   format.description),
                       format.remedy);
    }
  }
  throw InputError(model + " has a shape but no weights", "give a checkpoint folder or a hub id");
}

void refuse_weights_file(const fs::path& file) {
  if (const Format* format = format_of(file.native())) {
    throw InputError(fmt::format("{} is {}", file.string(), format->description), format->remedy);
  }
}

std::map<std::string, std::string> read_index(const fs::path& index) {
  const Json json = parse_json(read_text(index, kMaxIndexBytes), index.string(), kIndexRules);
  if (!json.contains("weight_map") || !json["weight_map"].is_object()) {
    throw InputError(index.string() + " has no weight_map", "download it again");
  }
  std::map<std::string, std::string> shards;
  FileNames files;
  for (const auto& [tensor, shard] : json["weight_map"].items()) {
    const std::string name = shard.is_string() ? shard.get<std::string>() : "";
    if (!name.ends_with(".safetensors") || name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
      throw InputError(fmt::format("{} puts {} in {}, which is not a safetensors file in the same folder",
                                   index.string(), excerpt(tensor, 255), excerpt(shard.dump(), 255)));
    }
    shards[tensor] = name;
    files.insert(name);
  }
  if (files.size() > kMaxShards) {
    throw InputError(fmt::format("{} names {} shards, and the limit is {}", index.string(),
                                 with_commas(std::ssize(files)), with_commas(kMaxShards)));
  }
  return shards;
}

}  // namespace hardwire
