#include "tools/report/chip_data.h"

#include <algorithm>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>

#include "models/physical/cost.h"
#include "models/physical/die_area.h"
#include "models/physical/heat.h"
#include "models/settings/settings.h"
#include "models/timing/die_grid.h"
#include "runtime/engine/request.h"
#include "sim/card/timeline.h"
#include "tools/measure/measure.h"
#include "tools/measure/result_json.h"
#include "tools/measure/simulate.h"

namespace hardwire {
namespace {

// The shortest reply that has a decoded token.
constexpr int kShortReply = 2;

int longest_prompt(const Design& design) { return kv_capacity(design) - kShortReply; }

Json spares_data(const Design& design) {
  Json rows = Json::array();
  for (const int tiles : std::set{0, 1, 2, 3, 4, 8, design.arch.cost.spare_tiles}) {
    const DieCost die = die_cost(design.arch.technology, design.largest_die(), tiles);
    rows.push_back({tiles, die.area_mm2, die.per_wafer, die.yield, die.usd});
  }
  return rows;
}

}  // namespace

Json settings_data(const Architecture& arch) {
  Json rows = Json::array();
  for (const Setting& setting : settings()) {
    Json row = {{"key", setting.key},
                {"value", setting.is_named(arch) ? Json(setting.text(arch)) : Json(setting.get(arch))},
                {"meaning", setting.meaning}};
    if (const auto found = arch.evidence.find(setting.key); found != arch.evidence.end()) {
      const auto& [unit, low, high, grade, source] = found->second;
      row["evidence"] = {{"unit", unit}, {"low", low}, {"high", high}, {"grade", grade}, {"source", source}};
    }
    rows.push_back(std::move(row));
  }
  return rows;
}

Json layouts_data(const Design& design, const JudgedRun* run) {
  std::vector<std::vector<double>> part_w;
  std::vector<HeatMap> maps;
  if (run != nullptr && !design.arch.is_gpu()) {
    part_w = power_by_part_w(design, run->activity(), run->card_s());
    maps = heat_maps(design, run->activity(), run->card_s());
  }
  Json layouts = Json::array();
  for (const Layout& layout : design.layouts) {
    Json parts = Json::array();
    for (size_t index = 0; index < layout.parts.size(); ++index) {
      const auto& [kind, stage, row, column, contents, rect, capacity] = layout.parts[index];
      if (rect.area_mm2() == 0) continue;
      parts.push_back({Part::kKindNames[static_cast<int>(kind)], stage, row, column, rect.x_mm, rect.y_mm,
                       rect.width_mm, rect.height_mm, contents.logic_mm2 / contents.area_mm2(),
                       part_w.empty() ? 0 : part_w[layouts.size()][index]});
    }
    layouts.push_back({{"width_mm", layout.width_mm},
                       {"height_mm", layout.height_mm},
                       {"area_by_block_mm2", object_of(area_by_block_mm2(design.arch, layout))},
                       {"parts", std::move(parts)}});
    if (maps.empty()) continue;
    const auto& [x_mm, y_mm, celsius] = maps[layouts.size() - 1];
    layouts.back()["heat"] = {{"x_mm", x_mm}, {"y_mm", y_mm}, {"celsius", celsius}};
  }
  return layouts;
}

Json stages_data(const Design& design) {
  Json stages = Json::array();
  for (const Stage& stage : design.stages) {
    std::vector<std::pair<int, int64_t>> bits;
    for (int index = stage.first_instruction; index < stage.end_instruction; ++index) {
      const Instruction& instruction = design.program.instructions[index];
      if (instruction.opcode != Opcode::kLinear && instruction.opcode != Opcode::kHead) continue;
      const Matrix& matrix = design.program.matrices[instruction.constant];
      if (bits.empty() || bits.back().first != instruction.layer) bits.emplace_back(instruction.layer, 0);
      bits.back().second += matrix.weights() * matrix.bits();
    }
    stages.push_back({{"die", stage.die}, {"send_link_bytes", stage.send_link_bytes}, {"weight_bits", bits}});
  }
  return stages;
}

Json grid_data(const Design& design) {
  const DieGrid grid(design.arch.link.topology, design.pipeline_dies(), design.arch.die.group);
  Json places = Json::array();
  Json links = Json::array();
  for (int die = 0; die < grid.dies(); ++die) {
    places.push_back(grid.place(die));
    for (const int other : grid.neighbours(die)) {
      if (other > die) links.push_back({die, other});
    }
  }
  return {{"places", std::move(places)}, {"links", std::move(links)}};
}

Json token_data(const Design& design, const Workload& workload) {
  const int position =
      std::max(std::min(workload.input_tokens + workload.output_tokens / 2, longest_prompt(design)), 1);
  Timeline timeline;
  simulate(design, Workload{position, kShortReply}, {.timeline = &timeline});
  // Instructions may share a name, and those that do run in the program's order.
  std::multimap<std::pair<std::string, double>, double> durations_us;
  double first_us = std::numeric_limits<double>::infinity();
  for (const Timeline::Span& span : timeline.spans()) {
    if (span.position == position) durations_us.insert({{span.name, span.start_us}, span.duration_us});
  }

  Json steps = Json::array();
  const auto add_step = [&](const std::string& name, int layer, size_t stage, Cause cause, int64_t tail_cycles) {
    const auto next = durations_us.lower_bound({name, 0.0});
    if (next == durations_us.end() || next->first.first != name) throw std::logic_error("no span is named " + name);
    const auto [start_us, held_us] = std::pair(next->first.second, next->second);
    durations_us.erase(next);
    first_us = std::min(first_us, start_us);
    steps.push_back({name, layer, stage, kCauseNames[cause], start_us - first_us, held_us,
                     held_us + static_cast<double>(tail_cycles) / design.arch.clock_mhz});
  };
  for (size_t stage = 0; stage < design.stages.size(); ++stage) {
    for (int index = design.stages[stage].first_instruction; index < design.stages[stage].end_instruction; ++index) {
      const Instruction& instruction = design.program.instructions[index];
      if (crosses_links(instruction.opcode))
        add_step(instruction.name + " on links", instruction.layer, stage, kLinks, 0);
      add_step(instruction.name, instruction.layer, stage, cause_of_work(instruction),
               instruction.timing.fixed_latency() - instruction.timing.busy);
    }
    if (design.stages[stage].send_link_bytes > 0 && stage + 1 < design.stages.size()) {
      add_step("send on links", steps.back()[1], stage, kLinks, 0);
    }
  }
  return {{"position", position}, {"steps", std::move(steps)}};
}

Json context_data(const Design& design) {
  const int longest = std::min(longest_prompt(design), design.model.context_limit() - kShortReply);
  std::set<int> lengths;
  for (const double share : {0.004, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0}) {
    lengths.insert(std::max(static_cast<int>(share * longest), 1));
  }
  Json points = Json::array();
  for (const int tokens : lengths) {
    const Performance performance = perform(design, {tokens, kShortReply}, Fidelity::kEstimate);
    points.push_back({tokens, 1e6 / performance.tpot_us(), 1e3 * tokens / performance.ttft_ms});
  }
  return points;
}

Json cost_data(Design design, const JudgedRun& run) {
  const Power power = run.power(design);
  const Cost stated = run.cost(design, power);
  Json data = {{"by_item_usd", object_of(stated.by_item_usd)},
               {"card_usd", stated.card_usd},
               {"one_off_usd", stated.one_off_usd},
               {"respin_usd", stated.respin_usd},
               {"spares", stated.die.per_wafer > 0 ? spares_data(design) : Json::array()}};

  const auto vary = [&](const std::string& key, std::set<double> values) {
    const Setting& setting = *find_setting(key);
    const double before = setting.get(design.arch);
    values.insert(before);
    for (const double value : values) {
      setting.field.put(design.arch, value);
      const Cost cost = run.cost(design, power);
      data["curves"][key].push_back({value, cost.usd_per_million_tokens, cost.one_off_usd_per_million_tokens});
    }
    setting.field.put(design.arch, before);
  };
  vary("cost.utilization", {0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1});
  vary("cost.volume", {100, 200, 500, 1e3, 2e3, 5e3, 1e4, 2e4, 5e4, 1e5, 2e5, 5e5, 1e6});
  vary("cost.lifetime_years", {0.25, 0.375, 0.5, 0.75, 1, 1.5, 2, 2.5, 3, 4, 5, 6});
  return data;
}

}  // namespace hardwire
