// The ops whose state does not grow with the context, in float. A segment without a cache starts from a state of zeros.
#pragma once

#include <span>

#include "compiler/interpret/operations.h"

namespace hardwire {

Floats causal_convolution(const Step& step, Floats values, std::span<const float> taps,
                          std::span<const Segment> segments);

struct DeltaInputs {
  const Floats &queries, &keys, &values, &steps, &strengths;
};
Floats delta_rule(const Step& step, const DeltaInputs& inputs, std::span<const float> rates,
                  std::span<const Segment> segments, ThreadPool* pool);

// The gradients by the inputs, given those by the results. The segments have no cache.
Floats convolution_gradient(const Step& step, const Floats& values, const Floats& gradient, std::span<const float> taps,
                            std::span<const Segment> segments);
std::vector<Floats> delta_gradients(const Step& step, const DeltaInputs& inputs, const Floats& gradient,
                                    std::span<const float> rates, std::span<const Segment> segments, ThreadPool* pool);

}  // namespace hardwire
