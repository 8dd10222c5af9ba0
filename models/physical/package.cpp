#include "models/physical/package.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "models/physical/board.h"
#include "models/physical/cooling.h"
#include "models/physical/cost.h"
#include "models/physical/die_area.h"
#include "models/physical/network.h"
#include "models/physical/supply.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

using enum PackageKind;

constexpr PackageKind kSimplestFirst[] = {kBoard, kSubstrate, kInterposer};

// HBM's wires need an interposer, so each die that has a package of its own then has an interposer too.
bool has_hbm_stacks(const Architecture& arch) { return arch.has_kv_memory() && arch.kv.memory == KvMemory::kHbm; }

double covered_mm2(const Design& design, PackageKind kind) {
  const double gap_mm = design.arch.technology.die_gap_mm;
  double all = 0, largest = 0;
  for (const Layout& layout : design.layouts) {
    const double stacks_mm2 = has_hbm_stacks(design.arch) ? layout.memory_devices() * design.arch.hbm.footprint_mm2 : 0;
    const double mm2 =
        made_area_mm2(design.arch, layout) + gap_mm * (layout.width_mm + layout.height_mm + gap_mm) + stacks_mm2;
    all += layout.dies * mm2;
    largest = std::max(largest, mm2);
  }
  return kind == kBoard ? largest : all;
}

// Each of these says which limit a kind of package breaks, or is empty.

std::string size_fault(const Design& design, PackageKind kind) {
  if (kind == kBoard && !has_hbm_stacks(design.arch)) return "";
  if (kind == kSubstrate && has_hbm_stacks(design.arch)) return "kv.memory is hbm, which needs an interposer";
  const Technology& technology = design.arch.technology;
  const double mm2 = covered_mm2(design, kind);
  const double limit_mm2 = kind == kSubstrate ? technology.substrate_max_mm2 : technology.interposer_max_mm2;
  if (mm2 <= limit_mm2) return "";
  return fmt::format("the dies cover {} mm², and technology.{}_max_mm2 is {}", rounded_text(mm2),
                     kind == kSubstrate ? "substrate" : "interposer", rounded_text(limit_mm2));
}

std::string reach_fault(const Design& design, PackageKind kind, const NetworkPlan& network) {
  const Architecture& arch = design.arch;
  const Technology& technology = arch.technology;
  const auto beyond = [](const char* link, double mm, const char* key, double reach_mm) -> std::string {
    return mm <= reach_mm
               ? ""
               : fmt::format("{} is {} mm long, and {} is {}", link, rounded_text(mm), key, rounded_text(reach_mm));
  };
  if (network.switch_tiers > 0) {
    // The switches stand amid a square of packages, and each tier repeats the signal.
    const double pitches = kind == kBoard ? std::sqrt(arch.die.count) / network.switch_tiers : 1;
    return beyond("a link to the switch", std::max(pitches, 1.0) * technology.package_pitch_mm, "link.reach_mm",
                  arch.link.reach_mm);
  }
  if (kind == kBoard) {
    return beyond("a link between packages", (network.dies_passed + 1) * technology.package_pitch_mm, "link.reach_mm",
                  arch.link.reach_mm);
  }
  const double mm =
      technology.die_gap_mm + network.dies_passed * (design.largest_die().width_mm + technology.die_gap_mm);
  return kind == kInterposer && technology.interposer_reach_mm < arch.link.reach_mm
             ? beyond("a link", mm, "technology.interposer_reach_mm", technology.interposer_reach_mm)
             : beyond("a link", mm, "link.reach_mm", arch.link.reach_mm);
}

// A die's ports share its whole edge. Inside a package a port must also face its neighbour, so it lies on one side.
std::string edge_fault(const Design& design, PackageKind kind) {
  const LinkSettings& link = design.arch.link;
  const double bumps_mm = link.gbytes_per_s / design.arch.technology.substrate_gbytes_per_s_per_mm;
  const double port_mm = std::max(link.port_edge_mm * port_scale(link), kind == kInterposer ? 0 : bumps_mm);
  for (const Layout& layout : design.layouts) {
    const auto ports = std::ranges::find(layout.parts, Part::Kind::kLinks, &Part::kind);
    if (ports == layout.parts.end()) continue;
    const double memory_mm = layout.memory_devices() * design.arch.off_die_memory().edge_mm;
    double room_mm = (2 * (layout.width_mm + layout.height_mm) - memory_mm) / std::max(ports->column, 1);
    if (kind != kBoard) room_mm = std::min(room_mm, std::max(layout.width_mm, layout.height_mm));
    if (port_mm <= room_mm) continue;
    return fmt::format(
        "link.gbytes_per_s is {}, at which a port takes {} mm of a die's edge, and {} mm is free for each",
        rounded_text(link.gbytes_per_s), rounded_text(port_mm), rounded_text(room_mm));
  }
  return "";
}

std::optional<Misfit> misfit_in(const Design& design, PackageKind kind) {
  if (design.arch.is_gpu()) return std::nullopt;
  const auto misfit = [&](const std::string& fault, const std::string& remedy) {
    const char* place = kind == kBoard ? "a board" : kind == kSubstrate ? "a substrate" : "an interposer";
    return Misfit{Misfit::Limit::kPackage, fmt::format("on {}, {}", place, fault), remedy};
  };
  if (const std::string fault = size_fault(design, kind); !fault.empty())
    return misfit(fault, kind == kBoard ? "a lower hbm.gbytes_per_s or kv.tokens" : package_for_each_die(design.arch));
  if (design.arch.die.count == 1) return std::nullopt;
  if (const std::string fault = reach_fault(design, kind, plan_network(design.arch)); !fault.empty())
    return misfit(fault, "--set link.topology=mesh2d --set package.kind=auto, or a link.kind that reaches further");
  if (const std::string fault = edge_fault(design, kind); !fault.empty())
    return misfit(fault, "a lower link.gbytes_per_s, or a link.topology with fewer ports");
  return std::nullopt;
}

std::vector<PackageKind> working_kinds(const Design& design) {
  std::vector<PackageKind> kinds;
  for (const PackageKind kind : kSimplestFirst) {
    if (!misfit_in(design, kind)) kinds.push_back(kind);
  }
  return kinds;
}

// Interposers are tested before dies go on them, so a bad one loses only itself.
double interposer_usd(const Technology& technology, double mm2) {
  Technology passive = technology;
  passive.defects_per_cm2 = technology.interposer_defects_per_cm2;
  return technology.interposer_wafer_usd / dies_per_wafer(passive, mm2) / murphy_yield(passive, mm2);
}

// A cooler is sized at the largest of its kind only if that is too small.
bool cools_at_full_load(Design design) {
  design.arch.cooling.target_c = design.arch.technology.max_junction_c;
  const CooledDesign cooled(design);
  return std::ranges::all_of(cooled.coolers(),
                             [&](const Cooler& cooler) { return cooler.c_per_w > least_cooler_c_per_w(design.arch); });
}

}  // namespace

PackageKind package_kind(const Design& design) {
  const Architecture& arch = design.arch;
  if (arch.is_gpu()) return kBoard;
  if (arch.package.kind != kCheapest) return arch.package.kind;
  for (const PackageKind kind : kSimplestFirst) {
    if (!misfit_in(design, kind)) return kind;
  }
  return arch.link.reach_mm < arch.technology.package_pitch_mm ? kSubstrate : kBoard;
}

int package_count(const Design& design) { return package_kind(design) == kBoard ? design.arch.die.count : 1; }

Packaging packaging_of(const Design& design) {
  const Architecture& arch = design.arch;
  const Technology& technology = arch.technology;
  Packaging packaging{.kind = package_kind(design), .packages = package_count(design)};
  packaging.dies_per_package = arch.die.count / packaging.packages;
  if (arch.is_gpu()) return packaging;

  packaging.area_mm2 = covered_mm2(design, packaging.kind);
  double dies_usd = 0, usd = 0;
  for (const Layout& layout : design.layouts) {
    const DieCost die = die_cost(technology, layout, arch.cost.spare_tiles);
    dies_usd += layout.dies * die.usd;
    usd += layout.dies * die.area_mm2 * arch.cost.package_usd_per_mm2;
  }
  const bool has_interposers = packaging.kind == kInterposer || has_hbm_stacks(arch);
  if (packaging.kind != kBoard || has_interposers)
    usd += packaging.packages * packaging.area_mm2 * technology.substrate_usd_per_mm2;
  // Stacks of HBM and bonded dies are part of the assembly, and are lost with it.
  const double devices =
      arch.kv.memory == KvMemory::kLpddr ? 0 : static_cast<double>(memory_devices(design)) / packaging.packages;
  if (devices > 0) dies_usd += kv_memory_usd(design);
  if (has_interposers) {
    usd += packaging.packages * interposer_usd(technology, packaging.area_mm2);
    packaging.yield =
        std::pow(technology.interposer_bond_yield, packaging.dies_per_package) * technology.substrate_bond_yield;
  } else {
    packaging.yield = std::pow(technology.substrate_bond_yield, packaging.dies_per_package);
  }
  packaging.yield *= std::pow(technology.interposer_bond_yield, devices);
  packaging.usd = (usd + dies_usd) / packaging.yield - dies_usd;
  return packaging;
}

std::string package_for_each_die(const Architecture& arch) {
  return fmt::format("{}--set package.kind=board, for a package to each die",
                     arch.link.reach_mm < arch.technology.package_pitch_mm ? "--set link.kind=cxl " : "");
}

std::optional<Misfit> package_misfit(const Design& design) {
  const Architecture& arch = design.arch;
  std::optional<Misfit> misfit = misfit_in(design, package_kind(design));
  if (!misfit) return misfit;
  if (arch.package.kind == kCheapest) {
    std::vector<std::string> reasons;
    for (const PackageKind kind : kSimplestFirst) {
      if (const std::optional<Misfit> each = misfit_in(design, kind)) reasons.push_back(each->reason);
    }
    misfit->reason = join(reasons, "; ");
  }
  misfit->reason = fmt::format("{} does not fit {} with {} links: {}", design.model.name,
                               arch.package.kind == kCheapest ? "any package.kind" : "its package.kind", arch.link.kind,
                               misfit->reason);
  return misfit;
}

PackageKind cheapest_package(const Design& design) {
  if (design.arch.package.kind != kCheapest || design.arch.die.count == 1) return package_kind(design);
  if (design.arch.is_gpu()) return kBoard;
  const std::vector<PackageKind> kinds = working_kinds(design);
  if (kinds.size() <= 1) return kinds.empty() ? kCheapest : kinds.front();

  Design trial = design;
  std::multimap<double, PackageKind> by_price;
  for (const PackageKind kind : kinds) {
    trial.arch.package.kind = kind;
    if (kind != kinds.front() && (current_misfit(trial) || !cools_at_full_load(trial))) continue;
    by_price.emplace(cost_of(trial, {.boards = board_rating(trial)}, 1).usd_per_million_tokens, kind);
  }
  return by_price.begin()->second;
}

}  // namespace hardwire
