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

// The value of `key`, or a JSON null if the key is absent.
const Json& field(const Json& object, const char* key);

// Throws an InputError that calls the file damaged. `error` says which key was missing or had the wrong type.
[[noreturn]] void refuse_damaged(const std::filesystem::path& path, const std::exception& error);

}  // namespace hardwire
