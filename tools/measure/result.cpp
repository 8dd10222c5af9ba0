#include "tools/measure/result.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "compiler/floorplan/base.h"
#include "models/network/quantization_config.h"
#include "models/physical/die_area.h"
#include "models/settings/settings.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "models/timing/traffic.h"
#include "tools/measure/result_json.h"

namespace hardwire {
namespace {

constexpr int kSchema = 1;

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

std::string dies_text(const Architecture& arch) {
  return fmt::format("{}{}, joined by {} links as a {}{}{}", with_commas(arch.die.count),
                     arch.die.group > 1 ? fmt::format(" in groups of {}", arch.die.group) : "", arch.link.kind,
                     find_setting("link.topology")->text(arch), arch.kv.separate_dies ? "; half hold the KV" : "",
                     arch.die.separate_prefill ? "; half take the prompts" : "");
}

std::string gpus_text(const Design& design) {
  const Architecture& arch = design.arch;
  const bool recurs = !std::ranges::all_of(design.program.states, &State::is_per_position);
  return fmt::format("{} x {}{}, with room for {} of {}-bit KV{}", arch.die.count, arch.name,
                     arch.die.group < arch.die.count ? fmt::format(" in groups of {}", arch.die.group) : "",
                     counted(arch.kv.tokens, "token"), arch.kv.bits,
                     recurs ? " and the recurrent states of " + counted(arch.host.slots, "request") : "");
}

}  // namespace

void Result::say_shares(const Json& parts, std::string_view unit) {
  const NamedAmounts rows = largest_first(parts);
  double total = 0;
  for (const auto& [name, value] : rows) total += value;
  for (const auto& [name, value] : rows) {
    if (std::abs(value) < total * 5e-5) continue;
    say("", fmt::format("  {:<15}{:>8} {} {:5.1f}%", name, figure(value), unit, 100 * value / total));
  }
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

const char* tool_version() { return HARDWIRE_VERSION; }

std::string figure(double value) {
  constexpr double kLongest = 1e15;
  if (!std::isfinite(value) || std::abs(value) >= kLongest) return fmt::format("{:.3g}", value);
  if (std::abs(value) >= 99.95 || value == 0) return with_commas(std::llround(value));
  return fmt::format("{:.{}f}", value, 2 - static_cast<int>(std::floor(std::log10(std::abs(value)))));
}

Result::Result() : json_(std::make_unique<Json>(Json{{"schema", kSchema}, {"version", tool_version()}})) {}
Result::~Result() = default;
Result::Result(Result&&) noexcept = default;
Result& Result::operator=(Result&&) noexcept = default;

void Result::say(std::string_view label, std::string_view line) { text_ += fmt::format("{:<9}{}\n", label, line); }

void Result::add_chip(const Image& image) {
  const Design& design = image.design;
  const Provenance& provenance = image.provenance;
  const std::string quantization = stored_quantization_name(image.model_config);
  const Contents contents = design.contents();
  int64_t weights = 0;
  int64_t code_bits = 0;
  for (const Matrix& matrix : design.program.matrices) {
    weights += matrix.weights();
    code_bits += matrix.weights() * matrix.bits();
  }
  const int64_t stored_bits = contents.rom_bits == 0 ? code_bits : programmed_bits(design) / pipeline_count(design);
  const double bits_per_weight = static_cast<double>(stored_bits) / static_cast<double>(weights);
  int64_t lanes = 0;
  for (const Stage& stage : design.stages)
    lanes += int64_t{stage.tile_rows} * stage.tile_columns * design.arch.tile_lanes();
  lanes *= int64_t{design.arch.die.group} * pipeline_count(design);

  json()["arch"] = to_json(design.arch);
  json()["model"] = {{"name", design.model.name},
                     {"revision", or_null(provenance.revision)},
                     {"adapter", or_null(provenance.adapter)},
                     {"source_quantization", or_null(quantization)},
                     {"parameters", design.model.parameters},
                     {"macs_per_token", design.model.macs_per_token}};
  Json& chip = json()["chip"];
  chip = {{"weights", provenance.weights},
          {"method", or_null(provenance.method)},
          {"base_id", design.arch.is_gpu() ? Json() : Json(base_id(design))},
          {"dies", design.arch.die.count},
          {"area_mm2", design.largest_die().area_mm2()},
          {"width_mm", design.largest_die().width_mm},
          {"height_mm", design.largest_die().height_mm},
          {"transistors", contents.transistors()},
          {"rom_bits", contents.rom_bits},
          {"bits_per_weight", bits_per_weight},
          {"lanes", design.arch.is_gpu() ? 0 : lanes}};
  for (const auto& [name, mm2] : area_by_block_mm2(design.arch, design.largest_die()))
    chip["area_by_block_mm2"][name] = mm2;

  const std::string origin = provenance.weights == "none"     ? "shape only"
                             : provenance.weights == "random" ? "RANDOM WEIGHTS"
                                                              : provenance.method + " rounding";
  say("Model", fmt::format("{}: {} parameters, {:.2f} bits a weight ({})", design.model.name,
                           with_commas(design.model.parameters), bits_per_weight, origin));
  if (!provenance.revision.empty()) say("Revision", provenance.revision);
  if (!quantization.empty() && provenance.weights == "checkpoint") say("Source", quantization);
  if (!provenance.adapter.empty()) {
    say("Adapter", provenance.adapter + (provenance.weights == "checkpoint"
                                             ? ", merged into the weights"
                                             : ", which merges into the weights and changes no size"));
  }
  if (design.arch.is_gpu()) {
    say("GPUs", gpus_text(design));
    return add_serving_hardware(image);
  }
  say("Chip", fmt::format("{}: {} in {} at {} MHz on {}, {} M transistors", design.arch.name, counted(lanes, "lane"),
                          counted(std::ssize(design.stages), "stage"), figure(design.arch.clock_mhz),
                          design.arch.technology.node, figure(static_cast<double>(contents.transistors()) / 1e6)));
  if (design.arch.die.count > 1) say("Dies", dies_text(design.arch));
  const char* of_what = design.arch.die.count > 1 ? ", the largest die" : "";
  say("Area", fmt::format("{} mm² ({} x {} mm){}", figure(design.largest_die().area_mm2()),
                          figure(design.largest_die().width_mm), figure(design.largest_die().height_mm), of_what));
  say_shares(chip["area_by_block_mm2"], "mm²");
  add_serving_hardware(image);
}

void Result::add_performance(const Workload& workload, const Performance& performance, std::string_view fidelity,
                             double wall_s) {
  add_workload(workload);
  add_speed(performance, workload.input_tokens - workload.cached_tokens,
            static_cast<double>(workload.requests()) * workload.output_tokens, fidelity, wall_s);
}

void Result::add_workload(const Workload& workload) {
  json()["workload"] = {{"input_tokens", workload.input_tokens},
                        {"output_tokens", workload.output_tokens},
                        {"users", workload.users},
                        {"requests_per_user", workload.requests_per_user}};
  const std::string in_turn = workload.requests_per_user > 1
                                  ? fmt::format(" with {} requests each", with_commas(workload.requests_per_user))
                                  : "";
  say("Workload", fmt::format("{}{}, {} in and {} out", counted(workload.users, "user"), in_turn,
                              counted(workload.input_tokens, "token"), with_commas(workload.output_tokens)));
}

void Result::add_speed(const Performance& performance, double input_tokens, double output_tokens,
                       std::string_view fidelity, double wall_s) {
  json()["simulation"] = {{"fidelity", fidelity},
                          {"cycles", performance.cycles},
                          {"simulated_s", performance.simulated_s},
                          {"wall_s", wall_s}};
  Json& speed = json()["performance"];
  speed = {{"tpot_us", nullptr}, {"tokens_per_s_per_user", nullptr}, {"tokens_per_s_total", 0},
           {"ttft_ms", nullptr}, {"prefill_tokens_per_s", nullptr},  {"tpot_by_cause_us", nullptr}};
  speed["preemptions"] = std::llround(performance.preemptions);
  if (output_tokens == 0) return;

  const double total_per_s = output_tokens / performance.simulated_s;
  const double prefill_per_s = input_tokens / performance.ttft_ms * 1e3;
  speed["tokens_per_s_total"] = total_per_s;
  speed["ttft_ms"] = performance.ttft_ms;
  speed["prefill_tokens_per_s"] = prefill_per_s;
  say("Prefill", fmt::format("{} tok/s, first token after {} ms", figure(prefill_per_s), figure(performance.ttft_ms)));
  if (performance.has_tpot()) {
    const double tpot_us = performance.tpot_us();
    speed["tpot_us"] = tpot_us;
    speed["tokens_per_s_per_user"] = 1e6 / tpot_us;
    say("Decode", fmt::format("{} tok/s a user, {} µs a token", figure(1e6 / tpot_us), figure(tpot_us)));
  }
  if (performance.tpot_by_cause_us) {
    for (int cause = 0; cause < kCauseCount; ++cause) {
      speed["tpot_by_cause_us"][std::string(kCauseNames[cause])] = (*performance.tpot_by_cause_us)[cause];
    }
    say_shares(speed["tpot_by_cause_us"], "µs");
  }
  say("Total", fmt::format("{} output tok/s over {} ms of chip time ({} level, computed in {} ms)", figure(total_per_s),
                           figure(performance.simulated_s * 1e3), fidelity, figure(wall_s * 1e3)));
  if (const int64_t count = speed["preemptions"]; count > 0) {
    say("KV cache",
        fmt::format("ran out: {}, each of which computes a request's tokens again", counted(count, "pre-emption")));
  }
}

}  // namespace hardwire
