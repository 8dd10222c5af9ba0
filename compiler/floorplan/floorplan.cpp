#include "compiler/floorplan/floorplan.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "models/physical/area.h"
#include "models/physical/die_area.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

// A slicing floorplan: a part, or cells that divide a rectangle in proportion to their areas.
struct Cell {
  enum class Cut { kSideBySide, kStacked, kShorterWay };

  Cut cut = Cut::kShorterWay;
  std::vector<Cell> cells;
  Part* part = nullptr;
  double area_mm2 = 0;  // With the overheads and the channel around the part.

  Cell& add(Cell cell) {
    area_mm2 += cell.area_mm2;
    if (cell.area_mm2 > 0) cells.push_back(std::move(cell));
    return *this;
  }
};

void lay_out(const Cell& cell, Rect rect) {
  if (cell.part != nullptr) {
    const double shrink = std::sqrt(cell.part->contents.area_mm2() / cell.area_mm2);
    const double width = rect.width_mm * shrink;
    const double height = rect.height_mm * shrink;
    cell.part->rect = {rect.centre_x_mm() - width / 2, rect.centre_y_mm() - height / 2, width, height};
    return;
  }
  const bool across =
      cell.cut == Cell::Cut::kShorterWay ? rect.width_mm > rect.height_mm : cell.cut == Cell::Cut::kSideBySide;
  double& start = across ? rect.x_mm : rect.y_mm;
  double& length = across ? rect.width_mm : rect.height_mm;
  const double whole = length;
  for (const Cell& inner : cell.cells) {
    length = whole * inner.area_mm2 / cell.area_mm2;
    lay_out(inner, rect);
    start += length;
  }
}

// Halving again and again keeps the cells near square.
Cell cluster(std::span<const Cell> cells) {
  if (cells.size() <= 1) return cells.empty() ? Cell{} : cells[0];
  return Cell{}.add(cluster(cells.first(cells.size() / 2))).add(cluster(cells.subspan(cells.size() / 2)));
}

Cell cell_of(const Architecture& arch, Part& part) {
  return {.part = &part, .area_mm2 = part.contents.area_mm2() + overhead_mm2(arch, part)};
}

Cell stage_cell(const Architecture& arch, const std::vector<Part*>& parts, const TileGrid& grid) {
  std::vector<Cell> cells;
  double parts_mm2 = 0;
  for (Part* part : parts) parts_mm2 += cells.emplace_back(cell_of(arch, *part)).area_mm2;
  const double with_channels = 1 + wiring_mm2(arch, grid, parts_mm2) / parts_mm2;

  std::vector<Cell> tile_rows(grid.rows, Cell{Cell::Cut::kSideBySide});
  std::vector<Cell> banks;
  Cell hub;
  for (Cell& cell : cells) {
    const Part* part = cell.part;
    cell.area_mm2 *= with_channels;
    if (part->kind == Part::Kind::kTile) {
      tile_rows[part->row].add(cell);
    } else if (part->kind == Part::Kind::kKvBank) {
      banks.push_back(cell);
    } else {
      hub.add(cell);
    }
  }
  const size_t left = banks.size() / 2;
  Cell band{Cell::Cut::kSideBySide};
  band.add(cluster(std::span(banks).first(left))).add(hub).add(cluster(std::span(banks).subspan(left)));
  tile_rows.insert(tile_rows.begin() + grid.rows / 2, band);

  Cell stage{Cell::Cut::kStacked};
  for (Cell& row : tile_rows) stage.add(std::move(row));
  return stage;
}

double distance_mm(const Part& from, const Part& to) {
  return std::abs(from.rect.centre_x_mm() - to.rect.centre_x_mm()) +
         std::abs(from.rect.centre_y_mm() - to.rect.centre_y_mm());
}

}  // namespace

void place(const Architecture& arch, Layout& layout, const std::map<int, TileGrid>& grids) {
  Cell edge{Cell::Cut::kSideBySide};
  std::map<int, std::vector<Part*>> parts_by_stage;
  for (Part& part : layout.parts) {
    if (part.has_phy() || part.kind == Part::Kind::kEmbedding) {
      edge.add(cell_of(arch, part));
    } else {
      parts_by_stage[part.stage].push_back(&part);
    }
  }

  Cell die{Cell::Cut::kStacked};
  die.add(edge);
  const size_t stages = parts_by_stage.size();
  auto next = parts_by_stage.begin();
  const auto rows = static_cast<size_t>(std::lround(std::sqrt(static_cast<double>(stages) / kReticleAspect)));
  for (size_t row = 0; row < rows; ++row) {
    Cell line{Cell::Cut::kSideBySide};
    for (size_t stage = row * stages / rows; stage < (row + 1) * stages / rows; ++stage, ++next) {
      const bool has_tiles = std::ranges::count(next->second, Part::Kind::kTile, &Part::kind) > 0;
      line.add(stage_cell(arch, next->second, has_tiles ? grids.at(next->first) : TileGrid{.rows = 0, .columns = 0}));
    }
    if (row % 2 == 1) std::ranges::reverse(line.cells);
    die.add(std::move(line));
  }

  // A die that is too small for its memory is padded round the PHYs, which are the last part on the edge.
  if (const double padding = least_die_mm2(arch, layout.memory_devices()) - die.area_mm2; padding > 0) {
    for (Cell* cell : {&die, &die.cells.front(), &die.cells.front().cells.back()}) cell->area_mm2 += padding;
  }
  layout.width_mm = std::sqrt(die.area_mm2 * kReticleAspect);
  layout.height_mm = die.area_mm2 / layout.width_mm;
  lay_out(die, {0, 0, layout.width_mm, layout.height_mm});
}

std::vector<Reach> reach_of_stages(const std::vector<Layout>& layouts) {
  using enum Part::Kind;
  std::map<int, std::pair<const Layout*, const Part*>> hubs;
  for (const Layout& layout : layouts) {
    for (const Part& part : layout.parts) {
      if (part.kind == kVector) hubs[part.stage] = {&layout, &part};
    }
  }
  std::vector<Reach> reaches(hubs.size());
  const auto hub_of = [&](int stage) {
    if (!hubs.contains(stage) || stage >= std::ssize(hubs)) throw InputError("every stage must have a vector unit");
    return hubs[stage];
  };
  for (const Layout& layout : layouts) {
    const auto ports = std::ranges::find(layout.parts, kLinks, &Part::kind);
    for (const Part& part : layout.parts) {
      const auto [home, hub] = hub_of(part.stage);
      if (home != &layout && ports == layout.parts.end()) throw InputError("a KV die must have a port");
      Reach& reach = reaches[part.stage];
      const double mm = distance_mm(home == &layout ? *hub : *ports, part);
      if (part.kind == kTile) reach.tiles_mm = std::max(reach.tiles_mm, mm);
      if (part.kind == kKvBank) reach.banks_mm = std::max(reach.banks_mm, mm);
      if (part.kind == kEmbedding) reach.embedding_mm = mm;
      if (part.kind == kVector && ports != layout.parts.end()) reach.ports_mm = distance_mm(part, *ports);
    }
  }
  for (const auto& [stage, from] : hubs) {
    const int next = (stage + 1) % static_cast<int>(hubs.size());
    const auto [home, hub] = hub_of(next);
    reaches[stage].next_stage_mm =
        home == from.first ? distance_mm(*from.second, *hub) : reaches[stage].ports_mm + reaches[next].ports_mm;
  }
  return reaches;
}

}  // namespace hardwire
