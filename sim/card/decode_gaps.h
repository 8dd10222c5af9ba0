// Where the time between output tokens went.
#pragma once

#include <cstdint>

#include "models/timing/causes.h"

namespace hardwire {

// A gap runs from the return of one output token's wave to the return of the same request's next token. The causes sum
// to the gaps exactly. The host sees each token a fixed time later, unless completions queue on the link.
struct DecodeGaps {
  int64_t count = 0;
  CyclesByCause cycles{};  // Over all gaps of all requests.
};

}  // namespace hardwire
