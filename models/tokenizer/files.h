// Helpers for reading the JSON files of a tokenizer's folder.
#pragma once

#include <exception>
#include <filesystem>

#include "models/support/json.h"
#include "models/support/model_files.h"

namespace hardwire {

bool is_present(const std::filesystem::path& path);

// The JSON object in a file, or an empty object if there is no such file.
Json object_or_empty(const std::filesystem::path& path);

// Null if it is absent.
const Json& field(const Json& object, const char* key);

// Throws the InputError for a file whose JSON lacks what was asked of it.
[[noreturn]] void refuse_damaged(const std::filesystem::path& path, const std::exception& error);

}  // namespace hardwire
