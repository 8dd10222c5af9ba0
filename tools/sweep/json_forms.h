// Where a sweep meets JSON: results into cells, cells into values, and an architecture into its file.
#pragma once

#include <string>
#include <vector>

#include "models/settings/architecture.h"
#include "tools/measure/result.h"
#include "tools/sweep/record.h"

namespace hardwire::sweep {

// A result's figures under their dotted names, without its echo of the inputs or any wall time. Null is an empty cell.
Cells result_cells(Result result);

// The names of those that are numbers, or null.
std::vector<std::string> numeric_keys(Result result);

// A number, a truth value, a text, or null for an empty cell.
Json cell_json(const std::string& cell);

// YAML that gives `arch` back, evidence included: the settings that differ from the default's, and those in `varied`.
std::string architecture_text(const Architecture& arch, const Cells& varied);

}  // namespace hardwire::sweep
