// Rounds with error feedback on both sides of a matrix, as YAQA does (Tseng et al., 2025): a weight's error moves the
// targets of the columns that remain, as in GPTQ, and those of the rows that remain.
#pragma once

#include <span>

#include "compiler/quantize/codebook.h"
#include "compiler/quantize/metric.h"

namespace hardwire {

// Fills the rows of `result` from `first_row` on, of which `values` has the weights. A null metric passes no error on.
void round_rows(const Codebook& codebook, std::span<const float> values, const Metric* inputs, const Metric* outputs,
                int first_row, QuantizedMatrix& result);

}  // namespace hardwire
