// The SystemVerilog files that a module needs.
#pragma once

#include <string>
#include <vector>

#include "sim/verilated/model.h"

namespace hardwire {

struct SourceFile {
  std::string path, text;
};

// Each comes after those that it uses. A file is found by its name, which is that of its module or package.
std::vector<SourceFile> source_set(const RtlModule& module);

}  // namespace hardwire
