// Systems of many etched dies.
#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "sim/estimate/estimate.h"
#include "tools/validate/replica.h"
#include "tools/validate/systems.h"

namespace hardwire {
namespace {

using enum Role;

constexpr const char* kRate = "performance.tokens_per_s_per_user";
constexpr const char* kTpot = "performance.tpot_us";
constexpr const char* kInLinks = "performance.tpot_by_cause_us.links";

// The cycle level takes seconds for each of these runs, or minutes.
Replica estimated(const std::string& model, const std::string& arch, const std::vector<std::string>& overrides = {}) {
  return {model, arch, Fidelity::kEstimate, overrides};
}

// The users that the card holds at once. More would be pre-empted, and their waits would count as decoding.
Workload held_by(const Replica& system, Workload workload) {
  workload.users = std::min(workload.users, users_at_once(system.image().design, workload));
  return workload;
}

double decode_tokens_per_s(Replica system, const Workload& workload) {
  const Workload held = held_by(system, workload);
  return held.users * system.number(kRate, held);
}

// The lowest ROM density at which the model fits on `dies` weight dies, each with its own KV die.
std::optional<double> density_for(const Replica& system, int dies) {
  const ParametricDesign nominal(system.image(), {});
  Architecture arch = nominal.arch();
  arch.die.count = 2 * dies;
  arch.die.group = 1;
  return ParametricDesign(nominal.model(), arch, {1, 1})
      .solve("technology.rom_mbit_per_mm2", kAreaMm2, arch.die.max_area_mm2);
}

}  // namespace

Comparison compare_taalas_r1() {
  const auto variant = [](const std::vector<std::string>& overrides) {
    return estimated("deepseek-r1", "taalas-r1", overrides);
  };
  Replica system = variant({});
  const Design& design = system.image().design;
  const Workload workload = published("taalas-r1.decode").workload;

  Check dies{published("taalas-r1.dies"), kPredicted, static_cast<double>(design.pipeline_dies()), "compiler"};
  dies.parts =
      fmt::format("Our ROM of {} Gbit takes {} mm² at {} Mbit/mm², and a group of {} dies holds only whole layers.",
                  figure(static_cast<double>(design.contents().rom_bits) / 1e9), figure(design.contents().rom_mm2),
                  design.arch.technology.rom_mbit_per_mm2, design.arch.die.group);
  const int their_dies = static_cast<int>(dies.published.value);

  Comparison r1{"DeepSeek R1 on Taalas's next chips (--arch taalas-r1)", system.arch()};
  r1.checks = {system.check("taalas-r1.decode", kPredicted, kRate), dies};
  r1.findings = {{"taalas-r1.all_dies", "Dies, with those that hold KV", design.arch.die.count, "dies"},
                 {"taalas-r1.needed_density", fmt::format("ROM density for a pipeline of {} dies", their_dies),
                  density_for(system, their_dies), "Mbit/mm²"},
                 {"taalas-r1.local_kv", "Decode with KV beside the weights",
                  variant({"kv.separate_dies=false"}).number(kRate, workload), "tok/s"},
                 {"taalas-r1.free_links", "Decode if links took no time",
                  1e6 / (system.number(kTpot, workload) - system.number(kInLinks, workload)), "tok/s"}};
  r1.notes = {
      "Their node, lanes, links and context are unpublished. We take HC1's node and lanes, CXL, and 1,024 in and out."};
  std::ranges::move(system.misfit_notes(), std::back_inserter(r1.notes));
  return r1;
}

Comparison compare_hnlpu() {
  const auto variant = [](const std::vector<std::string>& overrides) {
    return estimated("gpt-oss-120b", "hnlpu", overrides);
  };
  Replica system = variant({});
  const Workload workload = published("hnlpu.throughput").workload;
  const Workload held = held_by(system, workload);
  const auto check_held = [&](const std::string& published_key, const std::string& key, double scale) {
    Published figure = published(published_key);
    figure.workload = held;
    return system.check(figure, kPredicted, key, scale);
  };

  Check throughput = check_held("hnlpu.throughput", kRate, held.users);
  throughput.parts += fmt::format(
      " The KV cache holds {} of the users at once, and sums cross the links at their exact width.", held.users);
  const double to_percent = 100 / system.number(kTpot, held);

  const int64_t user_tokens =
      round_up(workload.input_tokens + workload.output_tokens, system.image().design.kv.page_tokens);
  const std::vector<std::string> roomy = {"kv.separate_dies=true",
                                          fmt::format("die.count={}", 2 * system.arch().die.count),
                                          fmt::format("kv.tokens={}", workload.users * user_tokens)};

  Comparison hnlpu{"HNLPU with gpt-oss-120b (--arch hnlpu)", system.arch()};
  hnlpu.checks = {throughput, check_held("hnlpu.link_share", kInLinks, to_percent),
                  system.check("hnlpu.area", kImplied, "chip.area_mm2")};
  const Workload alone{workload.input_tokens, workload.output_tokens};
  hnlpu.findings = {{"hnlpu.lone_link_share", "Share in links for a lone user",
                     100 * system.number(kInLinks, alone) / system.number(kTpot, alone), "%"},
                    {"hnlpu.all_users", "Decode with KV dies for every user",
                     decode_tokens_per_s(variant(roomy), workload), "tok/s"}};
  hnlpu.notes = {
      "HNLPU wires its weights in metal and has HBM beside each die. Ours has ROM, and no HBM.",
      "Our lanes and vector unit are sized for a reticle, as their die is, so the area is no independent check."};
  std::ranges::move(system.misfit_notes(), std::back_inserter(hnlpu.notes));
  return hnlpu;
}

}  // namespace hardwire
