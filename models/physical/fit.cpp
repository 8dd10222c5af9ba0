#include "models/physical/fit.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "models/image/kv_ring.h"
#include "models/physical/board.h"
#include "models/physical/cost.h"
#include "models/physical/die_area.h"
#include "models/physical/heat.h"
#include "models/physical/macro.h"
#include "models/physical/package.h"
#include "models/physical/power_cap.h"
#include "models/physical/supply.h"
#include "models/support/error.h"
#include "models/support/text.h"
#include "models/timing/pipelining.h"

namespace hardwire {
namespace {

std::string dies_text(const Architecture& arch) {
  if (arch.is_gpu()) return arch.die.count == 1 ? "one GPU" : fmt::format("{} GPUs", arch.die.count);
  return arch.die.count == 1 ? fmt::format("one {} die", arch.technology.node)
                             : fmt::format("{} {} dies", arch.die.count, arch.technology.node);
}

const char* more_dies(const Architecture& arch) {
  return arch.die.count == 1 ? "--set die.count=auto"
                             : "a larger die.count, and a larger die.group if one layer fills a die";
}

// Whether the states that each request slot has to itself, recurrent ones and rings, take more bits than the KV pages.
bool slots_outweigh_pages(const Design& design) {
  const Architecture& arch = design.arch;
  double in_slots = 0, in_pages = 0;
  for (const Instruction& instruction : design.program.instructions) {
    if (instruction.state < 0) continue;
    const State& state = design.program.states[instruction.state];
    const double width = state.width;
    if (state.is_per_position()) {
      const auto positions = static_cast<double>(positions_held(arch, design.kv, instruction.window));
      (ring_positions(arch, design.kv, instruction.window) > 0 ? in_slots : in_pages) +=
          positions * width * arch.kv.bits * (state.kind == State::Kind::kKeyValue ? 2 : 1);
    } else {
      in_slots += width * arch.host.slots * (state.kind == State::Kind::kRecurrent ? kStateBits : kWideBits);
    }
  }
  return in_slots > in_pages;
}

std::optional<Misfit> memory_misfit(const Design& design) {
  int64_t bits = 0;
  for (const Layout& layout : design.layouts) bits = std::max(bits, layout.contents().hbm_bits);
  const double gbytes = static_cast<double>(bits) / 8e9;
  const double limit = design.arch.off_die_memory().gbytes;
  if (gbytes <= limit) return std::nullopt;
  if (design.arch.has_kv_memory()) {
    const char* kind = kKvMemoryNames[static_cast<int>(design.arch.kv.memory)];
    return Misfit{Misfit::Limit::kMemory,
                  fmt::format("{} does not fit on {}: kv.tokens needs {:.4g} GB beside a die, and {}.gbytes is {}",
                              design.model.name, dies_text(design.arch), gbytes, kind, limit),
                  fmt::format("--set kv.tokens={:.0f}; or {}",
                              std::floor(0.99 * design.arch.kv.tokens * limit / gbytes), more_dies(design.arch))};
  }
  return Misfit{
      Misfit::Limit::kMemory,
      fmt::format("{} does not fit on {}: weights, KV and gpu.reserved_gbytes need {:.4g} GB of a die's HBM, "
                  "and hbm.gbytes is {}",
                  design.model.name, dies_text(design.arch), gbytes, design.arch.hbm.gbytes),
      fmt::format("--set die.count=auto; or fewer weights.bits{}", design.kv.pages > 1 ? " or kv.tokens" : "")};
}

std::optional<Misfit> area_misfit(const Design& design) {
  const auto made_mm2 = [&](const Layout& die) { return made_area_mm2(design.arch, die); };
  const Layout& layout = *std::ranges::max_element(design.layouts, {}, made_mm2);
  const double area_mm2 = made_mm2(layout), limit_mm2 = area_limit_mm2(design.arch);
  if (design.arch.is_gpu() || area_mm2 <= limit_mm2) return std::nullopt;
  if (is_padded(design.arch, layout) && layout.area_mm2() > limit_mm2) {
    const char* kind = kKvMemoryNames[static_cast<int>(design.arch.kv.memory)];
    return Misfit{
        Misfit::Limit::kArea,
        fmt::format("{} does not fit on {}: with {} × {}, a die needs {} mm² for their {}, and the limit is {}",
                    design.model.name, dies_text(design.arch), layout.memory_devices(), kind,
                    rounded_text(layout.area_mm2()), is_beside_die(design.arch) ? "PHYs' edge" : "footprint",
                    limit_mm2),
        fmt::format("a lower {}.gbytes_per_s; or fewer kv.tokens for each die", kind)};
  }
  double overheads_mm2 = 0, links_mm2 = 0, host_mm2 = 0, memory_mm2 = 0;
  Contents total;  // Of the stages.
  for (const Part& part : layout.parts) {
    overheads_mm2 += overhead_mm2(design.arch, part);
    if (part.has_phy()) {
      (part.kind == Part::Kind::kLinks  ? links_mm2
       : part.kind == Part::Kind::kHost ? host_mm2
                                        : memory_mm2) += part.contents.area_mm2();
    } else {
      total += part.contents;
    }
  }
  struct Share {
    const char* name;
    double mm2;
    const char* remedy;
  };
  std::vector<Share> shares = {
      {"ROM", total.rom_mm2, "fewer weights.bits, weights.high_bits or fabric.lanes, or a smaller model"},
      {"SRAM", total.sram_mm2,
       slots_outweigh_pages(design)  ? "fewer host.slots, since each has states of its own"
       : design.arch.has_kv_memory() ? "fewer kv.hot_tokens, kv.max_context or fabric.wave_tokens"
                                     : "fewer kv.tokens, kv.banks or fabric.wave_tokens; or --set kv.memory=hbm"},
      {"logic", total.logic_mm2, "fewer fabric.lanes, fabric.stages or kv.banks"},
      {"wiring", layout.area_mm2() - layout.contents().area_mm2() - overheads_mm2,
       "a smaller vector.width, or fewer fabric.stages"}};
  if (links_mm2 > 0)
    shares.push_back({"the link interface", links_mm2, "a lower link.gbytes_per_s, or fewer link.credits"});
  if (memory_mm2 > 0)
    shares.push_back({"the KV memory's interface", memory_mm2, "less bandwidth or capacity beside the die"});
  if (host_mm2 > 0) shares.push_back({"the host interface", host_mm2, "fewer host.slots, kv.tokens or pcie.lanes"});
  if (area_mm2 > layout.area_mm2())
    shares.push_back({"spare tiles", area_mm2 - layout.area_mm2(), "fewer cost.spare_tiles"});
  std::ranges::sort(shares, std::greater(), &Share::mm2);
  std::vector<std::string> needs;
  std::vector<std::string> remedies = {shares[0].remedy};
  if (total.rom_mm2 + total.sram_mm2 > area_mm2 - limit_mm2) remedies.insert(remedies.begin(), more_dies(design.arch));
  for (const Share& share : shares) {
    needs.push_back(fmt::format("{} {}{} mm²", share.name, needs.empty() ? "needs " : "", rounded_text(share.mm2)));
    // Shrinking a lesser share helps only if it is larger than the excess.
    if (needs.size() > 1 && share.mm2 > area_mm2 - limit_mm2) remedies.emplace_back(share.remedy);
  }
  if (design.arch.has_lora()) remedies.emplace_back("a lower lora.rank, or fewer lora.adapters");
  if (design.arch.technology.rated_clock_mhz > kRtlClockMhz)
    remedies.emplace_back("a lower technology.rated_clock_mhz, for denser macros");
  needs.push_back(fmt::format("overheads {} mm²", rounded_text(overheads_mm2)));
  return Misfit{
      Misfit::Limit::kArea,
      fmt::format("{} does not fit on {}: {}{}. That is {} mm², and {} is {}", design.model.name,
                  dies_text(design.arch), design.arch.die.count > 1 ? "on the largest, " : "", join(needs),
                  rounded_text(area_mm2),
                  limit_mm2 < design.arch.die.max_area_mm2 ? "technology.reticle_mm2" : "die.max_area_mm2", limit_mm2),
      join(remedies, "; or ")};
}

std::optional<Misfit> cap_misfit(const Design& design) {
  try {
    check_power_cap(design);
    return std::nullopt;
  } catch (const DoesNotFit& refusal) {
    return Misfit{Misfit::Limit::kPower, refusal.what(), refusal.hint()};
  }
}

std::optional<Misfit> draft_misfit(const Design& design) {
  if (!design.draft) return std::nullopt;
  const std::vector<Misfit> found = misfits(*design.draft);
  if (found.empty()) return std::nullopt;
  // More dies for the target would not help, so this does not count as a matter of area.
  return Misfit{Misfit::Limit::kPackage, "the draft model " + found.front().reason,
                "a smaller draft model, or fewer kv.tokens"};
}

using Check = std::optional<Misfit> (*)(const Design&);
constexpr Check kChecks[] = {
    clock_misfit,   macro_misfit,     memory_misfit, area_misfit,  package_misfit,
    current_misfit, idle_heat_misfit, cap_misfit,    draft_misfit,
};

}  // namespace

std::string rounded_text(double value) {
  return value < 100 ? fmt::format("{:.3g}", value) : with_commas(std::llround(value));
}

std::vector<Misfit> misfits(const Design& design) {
  std::vector<Misfit> found;
  for (const Check check : kChecks) {
    if (std::optional<Misfit> misfit = check(design)) found.push_back(*std::move(misfit));
  }
  return found;
}

void check_fit(const Design& design) {
  for (const Check check : kChecks) {
    if (const std::optional<Misfit> misfit = check(design)) throw DoesNotFit(misfit->reason, misfit->remedy);
  }
}

}  // namespace hardwire
