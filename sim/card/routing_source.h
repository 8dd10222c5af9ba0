// Where the card learns which experts a token uses. The choice depends on values and steers time, so it enters the
// timing model only through this interface.
#pragma once

#include <cstdint>
#include <vector>

#include "models/timing/routing.h"
#include "sim/card/wave.h"
#include "sim/execute/executor.h"

namespace hardwire {

class RoutingSource {
 public:
  virtual ~RoutingSource() = default;

  // The token's distinct active experts in the layer. A stage asks after it has issued the layer's kRoute for the
  // token, and only if the choice changes the cycles. An exception ends the simulation.
  virtual std::vector<int> experts_of(int layer, const WaveToken& token) = 0;
};

// The default source: the router's own choice in a run with values, and otherwise a seeded draw.
class CardRouting final : public RoutingSource {
 public:
  CardRouting(const Design& design, Executor* executor) : draw_(design), executor_(executor) {}

  std::vector<int> experts_of(int layer, const WaveToken& token) override {
    if (executor_ == nullptr) return draw_.choose(layer, static_cast<uint64_t>(token.slot) << 32 | token.position);
    const std::span<const int> chosen = executor_->experts(*token.values);
    return {chosen.begin(), chosen.end()};
  }

 private:
  ExpertDraw draw_;
  Executor* executor_;
};

}  // namespace hardwire
