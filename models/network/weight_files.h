// Which of a model's files hold its weights, whether they are in a folder or on the hub.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "models/support/file.h"

namespace hardwire {

inline constexpr char kWeightsFile[] = "model.safetensors";
inline constexpr char kIndexFile[] = "model.safetensors.index.json";
inline constexpr size_t kMaxIndexBytes = 64 * kMiB;

using FileNames = std::set<std::string>;

FileNames list_folder(const std::filesystem::path& folder);

// In any format, usable or not.
bool holds_weights(const FileNames& files);

// Then the index wins over kWeightsFile. An index alone does not: saving one file over shards can leave it behind.
bool has_index_and_shards(const FileNames& files);

// kWeightsFile or kIndexFile. If there is neither, the error says what `model` has instead, and what to use.
std::string weights_entry(const FileNames& files, const std::string& model);

// Refuses a file of weights that was given in place of a model.
void refuse_weights_file(const std::filesystem::path& file);

// The shard that holds each tensor. A shard is always a file beside the index.
std::map<std::string, std::string> read_index(const std::filesystem::path& index);

}  // namespace hardwire
