// A mixture's router: which experts a token uses, and how their outputs are weighed.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/isa/format.h"
#include "models/isa/router.h"

namespace hardwire {

// The best `active` experts, best first. `bias` is empty, or has a factor for each expert.
std::vector<int> choose_experts(std::span<const Wide> logits, std::span<const Factor> bias, const Router& router,
                                int active);

// A weight for each chosen expert, with kTableFractionBits.
std::vector<int> expert_weights(std::span<const Wide> logits, std::span<const int> chosen, const Router& router);

// Adds one expert's weighted output to exact sums.
void add_expert(std::span<const Wide> output, int weight, std::span<int64_t> sums);

// Returns how many sums saturated.
int64_t saturate_sums(std::span<const int64_t> sums, std::span<Wide> output);

}  // namespace hardwire
