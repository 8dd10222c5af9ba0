// Runs Verilator or the C++ compiler.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace hardwire {

inline constexpr const char* kInstallTools = "apt-get install verilator g++ zlib1g-dev";

// Runs a program in a folder, and returns the start of its standard output. If it cannot start, that is an InputError.
// If it fails, the Error has the start of its standard error, and the hint.
std::string run_tool(std::vector<std::string> words, const std::filesystem::path& folder, const std::string& hint = {});

}  // namespace hardwire
