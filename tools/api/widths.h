// The part of compile's result that tells how the ROM's bits were spent, what the check found, and what would do
// better.
#pragma once

#include <string>

#include "compiler/emit/compile.h"
#include "tools/measure/result.h"

namespace hardwire::api {

void add_widths(Result& result, const Model& model, const Compiled& compiled);

std::string remedy_for(const Image& image);

}  // namespace hardwire::api
