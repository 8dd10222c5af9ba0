// Precompiled once, since parsing these takes as long as building a small model.
#include <verilated.h>
#if VM_COVERAGE
#include <verilated_cov.h>
#endif
#if VM_TRACE
#include <verilated_fst_c.h>
#endif

#include "instance.h"
