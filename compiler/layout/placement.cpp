#include "compiler/layout/placement.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <map>

#include "models/image/tile_roms.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

constexpr double kNmPerMm = 1e6;
constexpr double kMaxNm = std::numeric_limits<int32_t>::max();

// Rounds inwards. The size does not depend on the position, so that equal parts share a LEF macro.
Box inside(const Rect& rect) {
  const auto start = [](double mm) { return static_cast<int32_t>(std::ceil(mm * kNmPerMm)); };
  const auto length = [](double mm) { return static_cast<int32_t>(std::floor(mm * kNmPerMm)) - 1; };
  return {start(rect.x_mm), start(rect.y_mm), length(rect.width_mm), length(rect.height_mm)};
}

std::string name_of(const Part& part) {
  std::string kind = Part::kKindNames[static_cast<int>(part.kind)];
  switch (part.kind) {
    case Part::Kind::kTile: return tile_name(part.stage, part.row, part.column);
    case Part::Kind::kKvBank: return fmt::format("stage{}_{}{}", part.stage, kind, part.column);
    case Part::Kind::kAdapters:
    case Part::Kind::kVector: return fmt::format("stage{}_{}", part.stage, kind);
    default: return kind;
  }
}

Die die_of(const Layout& layout, std::string name) {
  const double side_mm = std::max(layout.width_mm, layout.height_mm);
  if (!(side_mm * kNmPerMm <= kMaxNm)) {
    throw InputError(fmt::format("{} has a side of {:.0f} mm, but 32-bit coordinates in nanometres end at {:.0f} mm",
                                 name, side_mm, kMaxNm / kNmPerMm),
                     "more dies, or a smaller die.max_area_mm2");
  }
  const auto side = [](double mm) { return static_cast<int32_t>(std::ceil(mm * kNmPerMm)); };
  Die die{std::move(name), layout.dies, {0, 0, side(layout.width_mm), side(layout.height_mm)}, {}};
  std::map<std::string, int> uses;
  for (const Part& part : layout.parts) {
    Macro macro{name_of(part), part, inside(part.rect)};
    if (macro.box.width <= 0 || macro.box.height <= 0) continue;
    if (const int earlier = uses[macro.name]++; earlier > 0) macro.name += fmt::format("_{}", earlier);
    die.macros.push_back(std::move(macro));
  }
  return die;
}

}  // namespace

std::vector<Die> dies_of(const Design& design) {
  std::vector<Die> dies;
  dies.reserve(design.layouts.size());
  for (const Layout& layout : design.layouts) dies.push_back(die_of(layout, fmt::format("die{}", dies.size())));
  return dies;
}

}  // namespace hardwire
