// Conversions for a sweep: a JSON result to table cells, a cell to JSON, and an architecture to YAML.
#pragma once

#include <string>
#include <vector>

#include "models/settings/architecture.h"
#include "tools/measure/result.h"
#include "tools/sweep/record.h"

namespace hardwire::sweep {

// A result's figures under their dotted names, without its echo of the inputs or any wall time. Null is an empty cell.
Cells result_cells(Result result);

// The names of the cells that hold a number or null.
std::vector<std::string> numeric_keys(Result result);

// A number, a boolean, a string, or null for an empty cell.
Json cell_json(const std::string& cell);

// YAML that reproduces `arch` with its evidence. It lists the settings in `varied`, and any that are not the default.
std::string architecture_text(const Architecture& arch, const Cells& varied);

}  // namespace hardwire::sweep
