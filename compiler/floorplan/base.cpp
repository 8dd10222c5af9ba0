#include "compiler/floorplan/base.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>
#include <tuple>

#include "compiler/floorplan/floorplan.h"
#include "compiler/floorplan/parts.h"
#include "compiler/floorplan/redraw.h"
#include "models/image/kv_ring.h"
#include "models/settings/settings.h"
#include "models/support/error.h"
#include "models/support/hash.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

// The logic that the RTL builds for an instruction. Its operands, widths and windows are words of the program.
void add_features(Capacity& unit, const Design& design, const Instruction& step) {
  const std::string op = op_info(step.opcode).name;
  const auto provide_if = [&](bool is_used, const std::string& what) {
    if (is_used) unit.provide(op + " with " + what);
  };
  unit.provide(step.head_dim > 0 ? fmt::format("{} on heads of {}", op, step.head_dim) : op);
  provide_if(step.limit != 0, "a limit");
  provide_if(step.has_sinks(), "sinks");
  provide_if(step.centers, "key offsets");
  provide_if(step.chunked, "chunks");
  provide_if(step.top_positions > 0, "chosen positions");
  if (step.opcode == Opcode::kAttention) {
    const int queries = design.program.buffers[step.output].width / design.program.states[step.state].width;
    provide_if(true, fmt::format("{} query heads for each KV head", queries));
    provide_if(ring_positions(design.arch, design.kv, step.window) > 0, "rings");
  }
  if (step.opcode == Opcode::kRoute) {
    provide_if(true, step.router.sigmoid ? "a sigmoid" : "a softmax");
    provide_if(step.router.normalize, "normalised weights");
    provide_if(step.router.groups > 1, fmt::format("{} of {} groups", step.router.kept_groups, step.router.groups));
  }
}

// A stage's vector unit stands for all its logic.
std::vector<Layout> needs_of(const Design& design) {
  std::vector<Layout> layouts = list_parts(design);
  for (Layout& layout : layouts) {
    for (Part& part : layout.parts) {
      if (part.kind != Part::Kind::kVector) continue;
      for (const Instruction& step : design.instructions_of(part.stage)) add_features(part.capacity, design, step);
      for (const int table : design.constants_of(part.stage, ConstantKind::kRopeTable)) {
        part.capacity.add(Resource::kRopeFrequencies,
                          static_cast<double>(design.program.rope_tables[table].frequencies.size()));
      }
    }
  }
  return layouts;
}

// Which part of its die this is. An interface's `column` is a count, and no place.
using Site = std::tuple<Part::Kind, int, int, int>;
Site site_of(const Part& part, int first_stage) {
  return {part.kind, part.stage - first_stage, part.row, part.has_phy() ? 0 : part.column};
}

std::map<Site, size_t> sites_of(const Layout& layout) {
  std::map<Site, size_t> sites;
  for (const int first = layout.first_stage(); const Part& part : layout.parts)
    sites.emplace(site_of(part, first), sites.size());
  return sites;
}

void cover(Layout& die, const Layout& needs) {
  const std::map<Site, size_t> sites = sites_of(die);
  const int first = needs.first_stage(), shift = die.first_stage() - first;
  for (const Part& part : needs.parts) {
    if (const auto found = sites.find(site_of(part, first)); found != sites.end()) {
      die.parts[found->second].capacity.cover(part.capacity);
    } else {
      die.parts.emplace_back(part).stage += shift;
    }
  }
}

// The worst lack of each resource in each kind of part, and the logic that is missing.
class Shortfalls {
 public:
  void compare(const Layout& die, const Layout& needs) {
    const std::map<Site, size_t> sites = sites_of(die);
    for (const int first = needs.first_stage(); const Part& part : needs.parts) {
      const auto found = sites.find(site_of(part, first));
      compare(found == sites.end() ? Capacity{} : die.parts[found->second].capacity, part);
    }
  }

  std::vector<std::string> lines() const {
    constexpr const char* kParts[] = {"a tile",      "a KV bank",     "a vector unit",
                                      "the sampler", "the embedding", "the host interface",
                                      "the links",   "the KV memory", "the LoRA unit"};
    static_assert(std::size(kParts) == std::size(Part::kKindNames));
    std::vector<std::string> lines;
    for (const auto& [what, lack] : worst_) {
      const auto count = [](double amount) { return with_commas(std::llround(std::ceil(amount))); };
      lines.push_back(fmt::format("{} has {} {}, and needs {}{}", kParts[static_cast<int>(what.first)],
                                  count(lack.held), info_of(what.second).name, count(lack.needed),
                                  lack.held > 0 ? fmt::format(" ({:+.1f}%)", 100 * (lack.ratio() - 1)) : ""));
    }
    if (!features_.empty()) lines.push_back("there is no logic for " + join({features_.begin(), features_.end()}));
    return lines;
  }

 private:
  struct Lack {
    double needed = 0, held = 1;

    double ratio() const { return needed / held; }
  };

  void compare(const Capacity& built, const Part& part) {
    for (const auto& [resource, memory, needed] : part.capacity.sizes) {
      const Lack lack{needed, built(resource, memory)};
      if (lack.needed <= lack.held || *info_of(resource).name == '\0') continue;
      if (Lack& worst = worst_[{part.kind, resource}]; lack.ratio() > worst.ratio()) worst = lack;
    }
    std::ranges::set_difference(part.capacity.features, built.features, std::inserter(features_, features_.end()));
  }

  std::map<std::pair<Part::Kind, Resource>, Lack> worst_;
  std::set<std::string> features_;
};

}  // namespace

bool has_room_to_spare(const Design& design) {
  return std::ranges::any_of(design.layouts.front().parts,
                             [](const Part& part) { return !part.capacity.sizes.empty(); });
}

Design base_of(Design design) {
  if (has_room_to_spare(design)) return design;
  const std::vector<Layout> needs = needs_of(design);
  if (needs.size() != design.layouts.size()) throw InputError("the design's floorplans are not those of its stages");
  for (size_t die = 0; die < needs.size(); ++die) cover(design.layouts[die], needs[die]);
  return design;
}

int64_t programmed_bits(const Design& design) {
  if (!has_room_to_spare(design)) return design.contents().rom_bits;
  return Design{.layouts = list_parts(design)}.contents().rom_bits;
}

std::string base_id(const Design& design) {
  std::string text = design.arch.technology.node + " " + design.arch.link.kind;
  const auto append = [&](auto... values) { (fmt::format_to(std::back_inserter(text), " {}", values), ...); };
  for (const Setting& setting : settings()) {
    if (shapes_base(setting.key)) append(setting.get(design.arch));
  }
  for (const Design base = base_of(design); const Layout& layout : base.layouts) {
    append(layout.width_mm, layout.height_mm);
    for (const Part& part : layout.parts) {
      append(static_cast<int>(part.kind), part.rect.x_mm, part.rect.y_mm, part.rect.width_mm, part.rect.height_mm);
      for (const auto& [resource, memory, amount] : part.capacity.sizes)
        append(info_of(resource).key, static_cast<int>(memory), amount);
      for (const std::string& feature : part.capacity.features) append(feature);
    }
  }
  return hash_text(design.draft ? text + base_id(*design.draft) : text);
}

bool shapes_base(const std::string& key) {
  constexpr const char* kOthers[] = {"weights.bits",
                                     "weights.high_",
                                     "weights.budget_bits",
                                     "speculation.acceptance",
                                     "die.max_area_mm2",
                                     "die.objective",
                                     "die.base",
                                     "routing.",
                                     "seed",
                                     "cooling.",
                                     "cost."};
  return key == "cost.spare_tiles" ||
         std::ranges::none_of(kOthers, [&](const char* start) { return key.starts_with(start); });
}

void check_settings(const Architecture& arch, const Design& base) {
  for (const Setting& setting : settings()) {
    if (!shapes_base(setting.key) || setting.get(arch) == setting.get(base.arch)) continue;
    throw InputError(fmt::format("{} is {}, and the base was built with {}", setting.key, setting.text(arch),
                                 setting.text(base.arch)),
                     "leave it out, or compile with no --base");
  }
}

std::vector<std::string> shortfalls(const Design& design) {
  Shortfalls found;
  const std::vector<Layout> needs = needs_of(design);
  for (size_t die = 0; die < needs.size(); ++die) found.compare(design.layouts.at(die), needs[die]);
  return found.lines();
}

void check_capacity(const Design& design) {
  if (const std::vector<std::string> lines = shortfalls(design); !lines.empty()) {
    throw DoesNotFit(fmt::format("{} does not fit the base: {}", design.model.name, join(lines, "; ")),
                     fmt::format("a base that is compiled with --headroom-for {}; or, for words of code, a lower "
                                 "weights.budget_bits",
                                 design.model.name));
  }
}

void make_room_for(Design& base, const Design& tenant) {
  const std::vector<Layout> needs = needs_of(tenant);
  for (size_t die = 0; die < needs.size(); ++die) cover(base.layouts.at(die), needs[die]);
  rebuild(base);
}

void deepen_memories(Design& base, double share) {
  for (Layout& layout : base.layouts) {
    for (Part& part : layout.parts) {
      for (auto& [resource, memory, amount] : part.capacity.sizes) {
        if (info_of(resource).is_depth) amount += std::ceil(amount * share);
      }
    }
  }
  rebuild(base);
}

void rebuild(Design& base) {
  const std::map<int, TileGrid> grids = grids_of(base);
  for (Layout& layout : base.layouts) {
    build_parts(base.arch, base.kv, grids, layout);
    place(base.arch, layout, grids);
  }
}

Design shared_base(Design design) {
  const size_t stages = design.arch.fabric.stages, kinds = design.arch.kv.separate_dies ? 2 : 1;
  const auto length = [](const Stage& stage) { return stage.end_instruction - stage.first_instruction; };
  for (size_t first = 0; first < stages; ++first) {
    Stage busiest = design.stages[first];
    for (size_t index = first; index < design.stages.size(); index += stages)
      busiest = std::ranges::max(busiest, design.stages[index], {}, length);
    for (size_t index = first; index < design.stages.size(); index += stages)
      std::tie(design.stages[index].tile_rows, design.stages[index].tile_columns) =
          std::tie(busiest.tile_rows, busiest.tile_columns);
  }
  const std::vector<Layout> needs = has_room_to_spare(design) ? design.layouts : needs_of(design);
  std::vector<Layout> common(needs.begin(), needs.begin() + static_cast<int64_t>(kinds));
  for (size_t die = kinds; die < needs.size(); ++die) cover(common[die % kinds], needs[die]);
  for (size_t die = 0; die < needs.size(); ++die) {
    design.layouts[die].parts = common[die % kinds].parts;
    const auto own_ports = std::ranges::find(needs[die].parts, Part::Kind::kLinks, &Part::kind);
    for (const int first = needs[die].first_stage(); Part & part : design.layouts[die].parts) {
      part.stage += first;
      if (part.kind == Part::Kind::kLinks) part.column = own_ports->column;
    }
  }
  rebuild(design);
  return design;
}

}  // namespace hardwire
