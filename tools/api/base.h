// compile's --base, --headroom-for and --headroom. Front ends do not include this header.
#pragma once

#include "compiler/emit/compile.h"
#include "tools/api/compile.h"
#include "tools/measure/result.h"

namespace hardwire::api {

// Opens the image and the models that the options name.
BaseOptions base_options(const CompileOptions& options);

// Refuses those options for a design that has no single base.
void check_has_base(const CompileOptions& options, const Architecture& arch);

// Says what the base's spare room costs, against a chip for this model alone.
void add_base(Result& result, const CompileOptions& options, const Model& model, const Compiled& compiled);

}  // namespace hardwire::api
