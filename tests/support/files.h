// Where tests find and keep files.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "models/support/temp_folder.h"

namespace hardwire::testing {

using ::hardwire::TempFolder;

std::filesystem::path source_dir();
std::filesystem::path binary_dir();

// A file or folder under $HARDWIRE_TEST_DATA, if it is there.
std::optional<std::filesystem::path> outside_data(const std::string& name);

// The interpreter in $HARDWIRE_TEST_PYTHON, which has the packages of tests/requirements.txt.
std::optional<std::filesystem::path> outside_python();

// Whether $HARDWIRE_TEST_HUB allows downloads from the model hub.
bool outside_hub();

}  // namespace hardwire::testing
