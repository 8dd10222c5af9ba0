// The SystemVerilog files that a module needs.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "sim/verilated/model.h"

namespace hardwire {

struct SourceFile {
  std::string path, text;
};

// Each file comes after the files that it uses. A file must be named after its module or package.
std::vector<SourceFile> source_set(const RtlModule& module);

// Every word of a file that might name a signal.
std::set<std::string> signal_names(const SourceFile& source);

}  // namespace hardwire
