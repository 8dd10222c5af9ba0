// Precompiled once, since parsing these takes as long as building a small model.
#include <verilated.h>
#if VM_COVERAGE
#include <verilated_cov.h>

#include "toggles.h"
#define varInsert(final, name, data, ...) varInsert(final, name, hardwire::shim::noting_elements(data), __VA_ARGS__)
#endif
#if VM_TRACE
#include <verilated_fst_c.h>
#endif

#include "instance.h"
