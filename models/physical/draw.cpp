#include "models/physical/draw.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <optional>
#include <utility>

#include "models/physical/full_load.h"
#include "models/physical/supply.h"
#include "models/timing/traffic.h"

namespace hardwire {
namespace {

using enum Part::Kind;

// The kind of part that takes each Energy::Use.
constexpr std::optional<Part::Kind> kUsers[Energy::kUseCount] = {kTile,    kTile,     kTile,       kEmbedding, kKvBank,
                                                                 kKvBank,  kKvBank,   kVector,     kVector,    kSampler,
                                                                 kSampler, kAdapters, std::nullopt};

// Work that some parts share, each by its weight.
struct Pool {
  double watts = 0, weight = 0;

  double share_w(double part_weight) const { return weight > 0 ? watts * part_weight / weight : 0; }
};

struct StagePools {
  std::array<Pool, std::size(Part::kKindNames)> by_kind;
  Pool wiring;

  Pool& of(Part::Kind kind) { return by_kind[static_cast<int>(kind)]; }
};

// A tile works in proportion to the weights that it holds, and a die's ports in proportion to their number.
double weight_of(const Part& part) {
  if (part.kind == Part::Kind::kLinks) return part.column;
  if (part.kind == Part::Kind::kHost) return part.serves_host() ? 1 : 0;
  return part.kind == kTile ? std::max(static_cast<double>(part.contents.rom_bits), 1.0) : 1;
}

}  // namespace

DrawModel::DrawModel(const Design& design)
    : design_(design),
      idle_(design.arch),
      wake_j_per_mm2_(wake_j_per_mm2(design.arch)),
      energies_(instruction_energies(design)) {}

PartDraw DrawModel::gated_draw(double mm2, double sram_mm2, const Duty& duty) const {
  const Technology& technology = design_.arch.technology;
  const double asleep_mm2 =
      sram_mm2 * technology.retention_leakage_share + (mm2 - sram_mm2) * technology.gated_leakage_share;
  return {.wake_w = mm2 * wake_j_per_mm2_ * duty.wakes_per_s,
          .leakage_w = idle_.leakage_w_per_mm2 * std::lerp(asleep_mm2, mm2, duty.awake)};
}

PartDraw DrawModel::idle_draw(const Part& part, const Duties& duties) const {
  const Duty duty = part.has_phy() ? Duty{} : duties.stages.at(part.stage);
  PartDraw idle = gated_draw(part.contents.area_mm2(), part.contents.sram_mm2, duty);
  idle.idle_clock_w = duty.awake * static_cast<double>(part.contents.gates) * idle_.clock_w_per_gate;
  idle.idle_phy_w = idle_.phy_w(part) * std::lerp(design_.arch.technology.phy_sleep_share, 1.0, duties.card.awake);
  return idle;
}

Draw DrawModel::draw(const Activity& activity, double seconds, const Duties& duties) const {
  const double per_s = seconds > 0 ? 1 / seconds : 0;
  Draw result{.pcie_w = activity.pcie_bytes * pcie_pj_per_byte(design_.arch) / 1e12 * per_s,
              .links_w = activity.link_bytes * link_pj_per_byte(design_.arch) / 1e12 * per_s,
              .kv_memory_w = activity.kv_memory_bytes * kv_memory_pj_per_byte(design_.arch) / 1e12 * per_s};
  std::vector<StagePools> pools(design_.stages.size());
  for (size_t s = 0; s < pools.size() && !activity.instructions.empty(); ++s) {
    Energy second;
    for (int i = design_.stages[s].first_instruction; i < design_.stages[s].end_instruction; ++i) {
      second.add(energies_[i].per_token, activity.instructions.at(i).tokens * per_s);
      second.add(energies_[i].per_kv_position, activity.instructions[i].kv_positions * per_s);
    }
    for (int use = 0; use < Energy::kUseCount; ++use)
      (kUsers[use] ? pools[s].of(*kUsers[use]) : pools[s].wiring).watts += second.pj[use] / 1e12;
    result.second.add(second, 1);
  }
  pools.at(0).of(Part::Kind::kHost).watts = result.pcie_w;
  pools[0].of(Part::Kind::kLinks).watts = result.links_w;
  const auto pool_of = [&](const Part& part) -> Pool& {
    return pools.at(part.has_phy() ? 0 : part.stage).of(part.kind);
  };
  for (const Layout& layout : design_.layouts) {
    for (const Part& part : layout.parts) {
      pool_of(part).weight += layout.dies * weight_of(part);
      pools.at(part.stage).wiring.weight += layout.dies * part.rect.area_mm2();
    }
  }

  for (const Layout& layout : design_.layouts) {
    std::vector<PartDraw>& die = result.dies.emplace_back();
    die.reserve(layout.parts.size() + 1);
    // The gaps hold repeaters and the like, which sleep with the parts around them.
    Duty gaps{.awake = 0};
    double gaps_mm2 = layout.area_mm2();
    const auto count = static_cast<double>(layout.parts.size());
    for (const Part& part : layout.parts) {
      PartDraw& one = die.emplace_back(idle_draw(part, duties));
      one.work_w = pool_of(part).share_w(weight_of(part));
      one.wiring_w = pools[part.stage].wiring.share_w(part.rect.area_mm2());
      gaps.awake += duties.stages[part.stage].awake / count;
      gaps.wakes_per_s += duties.stages[part.stage].wakes_per_s / count;
      gaps_mm2 -= part.contents.area_mm2();
    }
    PartDraw& spread = die.emplace_back(gated_draw(std::max(gaps_mm2, 0.0), 0, gaps));
    if (const int own = layout.memory_devices();
        own > 0 && !is_beside_die(design_.arch)) {  // Bonded dies heat it evenly.
      spread.work_w = result.kv_memory_w * own / memory_devices(design_);
      spread.idle_phy_w = own * design_.arch.off_die_memory().idle_w;
    }
  }
  return result;
}

std::vector<DieHeat> DrawModel::heat(const Draw& of) const {
  std::vector<DieHeat> dies;
  dies.reserve(design_.layouts.size());
  for (const Layout& layout : design_.layouts) {
    DieHeat die{layout.width_mm, layout.height_mm, {}};
    die.sources.reserve(layout.parts.size() + 1);
    for (const PartDraw& part : of.dies[dies.size()]) {
      const size_t index = die.sources.size();
      die.sources.push_back({index < layout.parts.size() ? layout.parts[index].rect : Rect{}, part.heat()});
    }
    dies.push_back(std::move(die));
  }
  return dies;
}

Activity DrawModel::peak() const {
  const Activity token = one_token(design_, design_.arch.longest_context(), /*samples=*/true);
  const double cycles_per_s = pipeline_count(design_) * design_.arch.clock_mhz * 1e6;
  Activity second{.instructions = std::vector<Activity::Counts>(token.instructions.size())};
  for (const Stage& stage : design_.stages) {
    struct Hungriest {
      int index = -1;
      double pj_per_cycle = 0, cycles = 0;
    };
    std::array<Hungriest, kUnitCount> by_unit;
    for (int i = stage.first_instruction; i < stage.end_instruction; ++i) {
      const Instruction& instruction = design_.program.instructions[i];
      const double cycles = std::max(least_cycles(design_, instruction, token.instructions[i]), 1.0);
      const double pj = energies_[i].per_token.total_pj() +
                        energies_[i].per_kv_position.total_pj() * token.instructions[i].kv_positions;
      Hungriest& hungriest = by_unit[static_cast<int>(instruction.unit)];
      if (pj / cycles > hungriest.pj_per_cycle) hungriest = {i, pj / cycles, cycles};
    }
    for (const Hungriest& unit : by_unit) {
      if (unit.index < 0) continue;
      const double tokens = cycles_per_s / unit.cycles;
      second.instructions[unit.index] = {tokens, tokens * token.instructions[unit.index].kv_positions};
    }
  }
  return second;
}

}  // namespace hardwire
