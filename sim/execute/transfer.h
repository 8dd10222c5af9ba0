// A token's values as the words that cross links between dies, and back.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/image/design.h"

namespace hardwire {

struct TokenValues;

// Takes an instruction's inputs out of the token: a part from each die of the group for a collective, and one part for
// any other instruction. The executor must have been flushed.
std::vector<std::vector<int64_t>> take_inputs(const Design& design, const Instruction& instruction, TokenValues& token);

// Each die's partial sums, as they wait for an all-reduce. The executor must have been flushed.
const std::vector<std::vector<int64_t>>& sums_before(const Instruction& all_reduce, const TokenValues& token);

// Puts back what arrived: the parts' sum for an all-reduce or an all-to-all, and otherwise the parts joined.
void give_inputs(const Design& design, const Instruction& instruction, TokenValues& token,
                 std::span<const int64_t> words);

}  // namespace hardwire
