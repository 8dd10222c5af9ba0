// Where the card learns which experts a token uses. The choice depends on values and steers time, so it enters the
// timing model only through this interface.
#pragma once

#include <cstdint>
#include <vector>

#include "models/timing/routing.h"
#include "sim/card/wave.h"

namespace hardwire {

class RoutingSource {
 public:
  virtual ~RoutingSource() = default;

  // The token's distinct active experts in the layer. A stage asks after it has issued the layer's kRoute for the
  // token, and only if the choice changes the cycles. An exception ends the simulation.
  virtual std::vector<int> experts_of(int layer, const WaveToken& token) = 0;
};

// The default source, which needs no values.
class SeededRouting final : public RoutingSource {
 public:
  explicit SeededRouting(const Design& design) : draw_(design) {}

  std::vector<int> experts_of(int layer, const WaveToken& token) override {
    return draw_.choose(layer, static_cast<uint64_t>(token.slot) << 32 | token.position);
  }

 private:
  ExpertDraw draw_;
};

}  // namespace hardwire
