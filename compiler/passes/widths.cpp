#include "compiler/passes/widths.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <queue>
#include <utility>

#include "compiler/quantize/recipe.h"
#include "models/numerics/rom.h"
#include "models/support/error.h"

namespace hardwire::passes {
namespace {

constexpr int kNarrowestBits = 2;

bool in_layer(const Claim& claim) { return claim.role == Role::kLayer || claim.role == Role::kRouter; }

int64_t total_rom_bits(std::span<const Claim> claims) {
  int64_t bits = 0;
  for (const Claim& claim : claims) bits += rom_bits(claim.matrix);
  return bits;
}

void give_two_widths(std::span<Claim> claims, const Architecture& arch) {
  const auto& weights = arch.weights;
  // The 4-bit checkpoints that GPUs serve leave all but the experts wide, if the model has experts.
  const auto is_expert = [](const Claim& claim) { return claim.matrix.active < claim.matrix.copies; };
  const bool only_experts = arch.is_gpu() && weights.bits <= 4 && std::ranges::any_of(claims, is_expert);
  int64_t total = 0;
  for (const Claim& claim : claims) total += in_layer(claim) ? claim.matrix.weights() : 0;
  auto left = static_cast<int64_t>(weights.high_share * static_cast<double>(total));
  for (Claim& claim : claims) {
    const bool takes_share = in_layer(claim) && claim.is_ranked && claim.matrix.weights() <= left;
    if (takes_share) left -= claim.matrix.weights();
    const bool is_narrow = in_layer(claim) && !takes_share && (!only_experts || is_expert(claim));
    claim.set_width(is_narrow ? weights.bits : weights.high_bits, arch);
  }
}

// Without a measurement, a weight of the head is assumed to matter twice as much as one of a layer, and one of the
// embedding a quarter as much. A router's errors change the choice of experts, which no gradient shows, so it comes
// first.
double loss_per_weight(const Claim& claim) {
  if (claim.role == Role::kRouter) return HUGE_VAL;
  if (claim.loss) return *claim.loss / static_cast<double>(claim.matrix.weights());
  return claim.role == Role::kHead ? 2 : claim.role == Role::kEmbedding ? 0.25 : 1;
}

// From the narrowest widths, each further bit goes to the matrix whose weights gain the most, if the bit fits.
void spend(std::span<Claim> claims, const Architecture& arch, int64_t budget, int widest) {
  std::priority_queue<std::pair<double, int64_t>> offers;  // Of equal losses, the earlier claim's is on top.
  const auto offer = [&](int64_t index) {
    const Claim& claim = claims[index];
    const int bits = claim.matrix.bits();
    const auto share_at = [&](int width) { return expected_loss(1, width, claim.matrix.trellis, claim.on_grid); };
    if (bits < widest && share_at(bits) > 0)
      offers.emplace(loss_per_weight(claim) * (share_at(bits) - share_at(bits + 1)), -index);
  };
  for (int64_t index = 0; index < std::ssize(claims); ++index) offer(index);
  for (int64_t left = budget - total_rom_bits(claims); !offers.empty();) {
    const int64_t index = -offers.top().second;
    offers.pop();
    Claim wider = claims[index];
    wider.set_width(wider.matrix.bits() + 1, arch);
    const int64_t cost = rom_bits(wider.matrix) - rom_bits(claims[index].matrix);
    if (cost > left) continue;
    left -= cost;
    claims[index] = std::move(wider);
    offer(index);
  }
}

}  // namespace

void Claim::set_width(int bits, const Architecture& arch) {
  matrix.trellis = arch.weights.trellis && role != Role::kEmbedding;
  matrix.planes = planes_for(bits + (matrix.trellis ? 1 : 0), arch.weights.code_bits);
}

void allot_widths(std::span<Claim> claims, const Architecture& arch) {
  const auto& weights = arch.weights;
  const auto set_all = [&](int bits) {
    for (Claim& claim : claims) claim.set_width(bits, arch);
  };
  if (weights.budget_bits <= kNoBudget) {
    give_two_widths(claims, arch);
    if (weights.budget_bits == kNoBudget || !claims.front().loss) return;
    const int64_t budget = total_rom_bits(claims);
    set_all(weights.bits);
    return spend(claims, arch, budget, weights.high_bits);
  }
  set_all(kNarrowestBits);
  double count = 0;
  for (const Claim& claim : claims) count += static_cast<double>(claim.matrix.weights());
  if (const double least = static_cast<double>(total_rom_bits(claims)) / count; least > weights.budget_bits) {
    throw InputError(fmt::format("weights.budget_bits is {}, and 2-bit codes with their scales and factors take {:.3f}",
                                 weights.budget_bits, least),
                     fmt::format("--set weights.budget_bits={:.2f}", least + 0.005));
  }
  spend(claims, arch, static_cast<int64_t>(weights.budget_bits * count), kMaxWeightBits - (weights.trellis ? 1 : 0));
}

}  // namespace hardwire::passes
