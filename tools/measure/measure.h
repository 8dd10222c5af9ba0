// The whole result of `hardwire sim` for equal requests: chip, performance, power and cost.
#pragma once

#include "models/image/image.h"
#include "models/timing/performance.h"
#include "tools/measure/result.h"

namespace hardwire {

struct Instruments;

inline constexpr int kMaxUsers = 10'000;

enum class Fidelity { kCycle, kEstimate };
inline constexpr const char* kFidelityNames[] = {"cycle", "estimate"};

// Times and activity. An estimate uses no instruments.
Performance perform(const Design& design, const Workload& workload, Fidelity fidelity,
                    const Instruments* instruments = nullptr);

Result describe(const Image& image, const Workload& workload, const Performance& performance, Fidelity fidelity,
                double wall_s);

// Both in turn.
Result measure(const Image& image, const Workload& workload, Fidelity fidelity,
               const Instruments* instruments = nullptr);

}  // namespace hardwire
