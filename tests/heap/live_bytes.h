// Counts live allocations exactly. The C library's own figures include its caches and its rounding, which vary by
// machine.
#pragma once

#include <cstdint>

namespace hardwire::testing {

// Asked of operator new, and not yet deleted.
int64_t live_bytes();

}  // namespace hardwire::testing
