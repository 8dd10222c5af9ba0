#include "tools/measure/measured_routing.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>
#include <string_view>
#include <utility>

#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/file.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

constexpr const char* kFormat = "hardwire-routing";
constexpr int kVersion = 1;
constexpr size_t kMaxBytes = 64 * kMiB;
constexpr int64_t kMaxTokens = 1'000'000'000'000, kMaxActive = 4096;
constexpr const char* kMeasureAgain = "hardwire eval CHIP ... --save-routing FILE, with a chip of this model";

std::string shown(const Json& value) { return excerpt(value.dump(-1, ' ', true, Json::error_handler_t::replace), 40); }

int64_t whole_number(const Json& value, int64_t least, int64_t most, const std::string& where) {
  if (!value.is_number_integer() || value.get<double>() < static_cast<double>(least) ||
      value.get<double>() > static_cast<double>(most)) {
    throw InputError(
        fmt::format("{} is {}; it must be a whole number from {} to {}", where, shown(value), least, with_commas(most)),
        kMeasureAgain);
  }
  return value.get<int64_t>();
}

void require_list(const Json& value, const std::string& where) {
  if (!value.is_array())
    throw InputError(fmt::format("{} is {}; it must be a list", where, shown(value)), kMeasureAgain);
}

// A token uses `active` different experts, so no count passes `tokens`, and a layer's add up to tokens x active.
std::vector<int64_t> layer_counts(const Json& json, const MeasuredRouting& routing, const std::string& where) {
  require_list(json, where);
  std::vector<int64_t> counts;
  for (const Json& count : json)
    counts.push_back(whole_number(count, 0, routing.tokens, fmt::format("{}[{}]", where, counts.size())));
  const int64_t sum = std::reduce(counts.begin(), counts.end());
  if (!counts.empty() && sum != routing.tokens * routing.active) {
    throw InputError(fmt::format("{} adds up to {}, but {} with {} each make {}", where, with_commas(sum),
                                 counted(routing.tokens, "token"), counted(routing.active, "active expert"),
                                 with_commas(routing.tokens * routing.active)),
                     kMeasureAgain);
  }
  return counts;
}

MeasuredRouting parse_routing(std::string_view text, const std::string& file) {
  Json json = parse_json(text, file);  // A missing key reads as null.
  if (!json.is_object() || json["format"] != kFormat)
    throw InputError(fmt::format(R"({} is not a routing file: its "format" is not "{}")", file, kFormat),
                     kMeasureAgain);
  if (const int64_t version = whole_number(json["version"], 1, INT32_MAX, file + ": version"); version > kVersion) {
    throw InputError(
        fmt::format("{} is a routing file of version {}, and this Hardwire reads version {}", file, version, kVersion),
        "a newer Hardwire");
  }
  MeasuredRouting routing{.model = json["model"].is_string() ? json["model"].get<std::string>() : ""};
  routing.tokens = whole_number(json["tokens"], 1, kMaxTokens, file + ": tokens");
  routing.active = static_cast<int>(whole_number(json["active"], 1, kMaxActive, file + ": active"));
  require_list(json["counts"], file + ": counts");
  for (const Json& layer : json["counts"])
    routing.counts.push_back(layer_counts(layer, routing, fmt::format("{}: counts[{}]", file, routing.counts.size())));
  return routing;
}

bool is_routing(std::string_view text) {
  try {
    return text.size() <= kMaxBytes && to_text(parse_routing(text, "")) == text;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

int active_experts(const Design& design) {
  const auto& instructions = design.program.instructions;
  const auto route = std::ranges::find(instructions, Opcode::kRoute, &Instruction::opcode);
  return route == instructions.end() ? 0 : route->active_experts;
}

OutputKind routing_output() { return file_kind("a routing file", is_routing); }

// One line for each layer.
std::string to_text(const MeasuredRouting& routing) {
  std::string layers;
  for (const std::vector<int64_t>& counts : routing.counts)
    layers += (layers.empty() ? "    " : ",\n    ") + Json(counts).dump();
  return fmt::format(R"({{
  "format": "{}",
  "version": {},
  "model": {},
  "tokens": {},
  "active": {},
  "counts": [
{}
  ]
}}
)",
                     kFormat, kVersion, Json(routing.model).dump(-1, ' ', false, Json::error_handler_t::replace),
                     routing.tokens, routing.active, layers);
}

MeasuredRouting read_routing(const std::filesystem::path& file) {
  return parse_routing(read_text(file, kMaxBytes), file.string());
}

void apply_routing(const MeasuredRouting& routing, const std::string& file, Design& design) {
  if (active_experts(design) == 0)
    throw InputError(fmt::format("--routing needs a mixture of experts, and {} is dense", design.model.name),
                     "leave --routing out");
  if (design.arch.routing.skew != 0) {
    throw InputError(fmt::format("--routing cannot be combined with routing.skew, which is {:g}: each says how often "
                                 "the experts are chosen",
                                 design.arch.routing.skew),
                     "leave one out");
  }
  if (design.arch.is_gpu()) {
    throw InputError(fmt::format("--routing is not implemented for GPUs, such as {}", design.arch.name),
                     "--set routing.skew=X in its place");
  }
  const auto require_same = [&](const std::string& what, int64_t measured, int64_t designed) {
    if (measured == designed) return;
    throw InputError(
        fmt::format("{} has {} {}, and {} has {}; the file was measured on {}", file, measured, what, design.model.name,
                    designed, routing.model.empty() ? "an unnamed model" : excerpt(routing.model, 100)),
        kMeasureAgain);
  };
  std::vector<int> experts(design.program.layers());
  for (const Instruction& instruction : design.program.instructions) {
    if (instruction.opcode == Opcode::kRoute) experts.at(instruction.layer) = instruction.experts;
  }
  require_same("layers", std::ssize(routing.counts), std::ssize(experts));
  require_same("active experts", routing.active, active_experts(design));
  design.expert_shares.assign(experts.size(), {});
  for (size_t layer = 0; layer < experts.size(); ++layer) {
    require_same(fmt::format("experts in layer {}", layer), std::ssize(routing.counts[layer]), experts[layer]);
    for (const int64_t count : routing.counts[layer])
      design.expert_shares[layer].push_back(static_cast<double>(count) / static_cast<double>(routing.tokens));
  }
}

void add_routing_source(Result& result, const Design& design, bool has_values) {
  if (active_experts(design) == 0) return;
  const bool is_measured = !design.expert_shares.empty();
  const bool sets_cycles =
      design.arch.is_gpu() || std::ranges::any_of(design.program.instructions, &Instruction::routed);
  const auto [source, words] = has_values    ? std::pair("weights", "the router's own choices")
                               : is_measured ? std::pair("measured", "drawn from each expert's measured share")
                                             : std::pair("seeded", "a seeded draw");
  result.json()["routing"] = {{"source", source}, {"sets_cycles", sets_cycles}};
  if (sets_cycles) {
    result.say("Routing", words);
  } else if (is_measured) {
    result.say("Routing", "measured, which changes no cycle without die.experts=by_expert on a group of dies");
  }
}

void add_routing_summary(Result& result, const MeasuredRouting& routing) {
  int64_t layers = 0, experts = 0, unused = 0;
  double busiest_sum = 0, busiest_most = 0;
  for (const std::vector<int64_t>& counts : routing.counts) {
    if (counts.empty()) continue;
    const double even = static_cast<double>(routing.tokens * routing.active) / static_cast<double>(counts.size());
    const double busiest = static_cast<double>(std::ranges::max(counts)) / even;
    busiest_sum += busiest;
    busiest_most = std::max(busiest_most, busiest);
    ++layers;
    experts += std::ssize(counts);
    unused += std::ranges::count(counts, 0);
  }
  const double busiest_mean = busiest_sum / static_cast<double>(layers);
  result.json()["routing"] = {{"source", "weights"},
                              {"busiest_ratio_mean", busiest_mean},
                              {"busiest_ratio_max", busiest_most},
                              {"experts", experts},
                              {"unused_experts", unused}};
  result.say("Routing", fmt::format("a layer's busiest expert has {:.2f} times an even share on average, and at most "
                                    "{:.2f}; {} of {} unused",
                                    busiest_mean, busiest_most, with_commas(unused), counted(experts, "expert")));
}

}  // namespace hardwire
