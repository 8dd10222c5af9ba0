// The next-token distributions that logits stand for.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/support/parallel.h"
#include "models/support/random.h"

namespace hardwire {

// What turns logits into log-probabilities when it is subtracted.
double log_sum_exp(std::span<const float> logits);

// KL(reference || other) in nats, to about 1e-7.
double kl_divergence(std::span<const float> reference, std::span<const float> other);

// For each row of logits, a random vector whose covariance is the Hessian of the KL by the logits. The gradient of a
// sampled token's log-probability is another such vector, but is noisier.
std::vector<float> fisher_gradients(std::span<const float> logits, int64_t rows, Random& random, ThreadPool& pool);

// The token at which the cumulative probability passes `uniform`, which is in [0, 1).
int draw_token(std::span<const float> logits, double uniform);

}  // namespace hardwire
