#include "models/physical/stage_site.h"

#include <algorithm>
#include <map>

namespace hardwire {
namespace {

using enum Part::Kind;
using Parts = std::vector<const Part*>;

// A stage's parts of one kind, which all lie on one die.
struct Cluster {
  Parts parts;
  const Part* ports = nullptr;  // Of that die.
  const Layout* die = nullptr;
};

double bus_mm(const Part& hub, const Parts& parts) {
  double left = hub.rect.centre_x_mm(), right = left;
  double bottom = hub.rect.centre_y_mm(), top = bottom;
  for (const Part* part : parts) {
    left = std::min(left, part->rect.centre_x_mm());
    right = std::max(right, part->rect.centre_x_mm());
    bottom = std::min(bottom, part->rect.centre_y_mm());
    top = std::max(top, part->rect.centre_y_mm());
  }
  return right - left + top - bottom;
}

double mean_line_mm(const Part& hub, const Parts& tiles, int Part::* line) {
  std::map<int, Parts> lines;
  for (const Part* tile : tiles) lines[tile->*line].push_back(tile);
  double mm = 0;
  for (const auto& [number, parts] : lines) mm += bus_mm(hub, parts) / static_cast<double>(lines.size());
  return mm;
}

double inside_mm(const Parts& parts) {
  double mm = 0;
  for (const Part* part : parts)
    mm += std::min(part->rect.width_mm, part->rect.height_mm) / 4 / static_cast<double>(parts.size());
  return mm;
}

double to_ports_mm(const Cluster& cluster) {
  return cluster.ports != nullptr ? bus_mm(*cluster.ports, cluster.parts) : 0;
}

// Between two dies, a bus runs to the ports of each.
double between_mm(const Cluster& vector, const Cluster& other) {
  if (other.parts.empty()) return 0;
  return vector.die == other.die ? bus_mm(*vector.parts[0], other.parts) : to_ports_mm(vector) + to_ports_mm(other);
}

double gates_of(const Cluster& cluster) {
  return cluster.parts.empty() ? 0 : static_cast<double>(cluster.parts[0]->contents.gates);
}

}  // namespace

std::vector<StageSite> stage_sites(const Design& design) {
  std::vector<std::map<Part::Kind, Cluster>> stages(design.stages.size() + 1);
  for (const Layout& layout : design.layouts) {
    const auto ports = std::ranges::find(layout.parts, kLinks, &Part::kind);
    for (const Part& part : layout.parts) {
      Cluster& cluster = stages.at(part.stage)[part.kind];
      cluster.parts.push_back(&part);
      cluster.ports = ports == layout.parts.end() ? nullptr : &*ports;
      cluster.die = &layout;
    }
  }

  std::vector<StageSite> sites(design.stages.size());
  for (size_t index = 0; index < sites.size(); ++index) {
    auto& clusters = stages[index];
    const Cluster& vector = clusters[kVector];
    if (vector.parts.empty()) continue;
    const Parts& tiles = clusters[kTile].parts;
    sites[index] = {.row_mm = mean_line_mm(*vector.parts[0], tiles, &Part::row),
                    .column_mm = mean_line_mm(*vector.parts[0], tiles, &Part::column),
                    .banks_mm = between_mm(vector, clusters[kKvBank]),
                    .embedding_mm = between_mm(vector, clusters[kEmbedding]),
                    .sampler_mm = between_mm(vector, clusters[kSampler]),
                    .ports_mm = to_ports_mm(vector),
                    .send_mm = between_mm(vector, stages[index + 1][kVector]),
                    .in_tile_mm = inside_mm(tiles),
                    .in_bank_mm = inside_mm(clusters[kKvBank].parts),
                    .tile_gates = gates_of(clusters[kTile]),
                    .bank_gates = gates_of(clusters[kKvBank]),
                    .vector_gates = gates_of(vector),
                    .sampler_gates = gates_of(clusters[kSampler])};
  }
  return sites;
}

}  // namespace hardwire
