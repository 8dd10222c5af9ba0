// The sampler: keeps the best logits, and draws one of them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/isa/format.h"
#include "models/isa/sampling.h"

namespace hardwire {

struct Candidate {
  Wide logit = 0;
  int id = 0;
  bool operator==(const Candidate&) const = default;
};

// At most `count`, best first. Of equal logits, the lowest id is the best.
std::vector<Candidate> best_candidates(std::span<const Wide> logits, int count);

// The first word of Threefry-2x32-20, with the seed as key and the position as counter.
uint32_t random_word(uint64_t seed, int position);

// The id that follows the token at `position`. There is at least one candidate.
int sample(std::span<const Candidate> candidates, const Sampling& sampling, int position);

}  // namespace hardwire
