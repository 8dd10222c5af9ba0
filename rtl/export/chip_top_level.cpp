// Puts a design's parameters into its top level, as the values of the constants there.
#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "models/support/text.h"
#include "rtl/export/chip.h"
#include "rtl/export/die_share.h"
#include "rtl/export/limits.h"
#include "rtl/export/links.h"
#include "rtl/export/sources.h"
#include "rtl/export/stage_program.h"

namespace hardwire {
namespace {

constexpr std::string_view kExampleMark = "/* example */";
constexpr size_t kLineColumns = 120;

// A SystemVerilog assignment pattern, with its items on their own lines, one level deeper than `depth`.
std::string pattern(const std::vector<std::string>& lines, size_t depth) {
  const std::string indent(2 * depth, ' ');
  return fmt::format("'{{\n{0}  {1}\n{0}}}", indent, join(lines, ",\n  " + indent));
}

// The value of one of config_pkg's structs.
std::string config(const RtlParameters& parameters, size_t depth) {
  std::vector<std::string> lines;
  for (const auto& [name, value] : parameters) {
    const std::string field = fmt::format("{}: {}", name, value);
    if (lines.empty() || 2 * (depth + 1) + lines.back().size() + field.size() + 3 > kLineColumns) {
      lines.push_back(field);
    } else {
      lines.back() += ", " + field;
    }
  }
  return pattern(lines, depth);
}

std::string front_end_config(const Design& design) {
  return config({{"Slots", design.arch.host.slots},
                 {"Pages", design.kv.pages},
                 {"PageTokens", design.kv.page_tokens},
                 {"Vocabulary", design.program.vocabulary},
                 {"Candidates", design.arch.sampler.candidates},
                 {"WaveTokens", design.arch.fabric.wave_tokens},
                 {"Stages", std::ssize(design.stages)}},
                1);
}

std::string stage_configs(const Design& design) {
  std::vector<std::string> stages(design.stages.size());
  for (int stage = 0; stage < std::ssize(stages); ++stage) {
    stages[stage] = pattern({"Control: " + config(stage_parameters(design, stage), 3),
                             "Tile: " + config(tile_unit_parameters(design, stage), 3),
                             "Vector: " + config(vector_unit_parameters(design, stage), 3),
                             "Attention: " + config(attention_unit_parameters(design, stage), 3),
                             "Sampler: " + config(sampler_unit_parameters(design, stage), 3),
                             "Links: " + config(stage_links_parameters(design, stage), 3)},
                            2);
  }
  return pattern(stages, 1);
}

}  // namespace

std::string chip_module(const Design& design) { return design.arch.die.count > 1 ? "hardwire_pair" : "hardwire_chip"; }

std::string chip_top_level(const Design& design, std::string source) {
  check_has_rtl(design);
  std::vector<std::string> values = {front_end_config(design), stage_configs(DieShare(design, 0).design())};
  if (design.arch.die.count > 1) values.push_back(config(pair_parameters(design), 1));
  for (const std::string& value : values) {
    const size_t start = source.find(kExampleMark);
    if (start != std::string::npos) source.replace(start, source.find(';', start) - start, value);
  }
  return source;
}

std::string chip_top_level(const Design& design) {
  const auto is_top = [&](const RtlSource& source) { return source.path.ends_with(chip_module(design) + ".sv"); };
  return chip_top_level(design, std::string(std::ranges::find_if(rtl_sources(), is_top)->text));
}

}  // namespace hardwire
