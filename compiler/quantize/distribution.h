// The next-token distributions that logits stand for.
#pragma once

#include <span>

namespace hardwire {

// What turns logits into log-probabilities when it is subtracted.
double log_sum_exp(std::span<const float> logits);

// KL(reference || other) in nats, to about 1e-7.
double kl_divergence(std::span<const float> reference, std::span<const float> other);

// The token at which the cumulative probability passes `uniform`, which is in [0, 1).
int draw_token(std::span<const float> logits, double uniform);

}  // namespace hardwire
