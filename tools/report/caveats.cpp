#include "tools/report/caveats.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "models/support/error.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

constexpr const char* kCitedKeys[] = {"kl_divergence", "perplexity_ratio", "top1_agreement", "tokens"};
constexpr const char* kEvalCommand = "hardwire eval CHIP --reference CHECKPOINT --text FILE --json >accuracy.json";

Json widths_of(const Architecture& arch) {
  return {{"weight_bits", arch.weights.bits}, {"high_bits", arch.weights.high_bits}, {"kv_bits", arch.kv.bits}};
}

std::string widths_text(const Design& design) {
  const Architecture& arch = design.arch;
  const auto [narrowest, widest] = std::ranges::minmax(design.program.matrices, {}, &Matrix::bits);
  return fmt::format("{}-bit weights{} and {}-bit KV", narrowest.bits(),
                     widest.bits() > narrowest.bits() ? fmt::format(" (some at {})", widest.bits()) : "", arch.kv.bits);
}

}  // namespace

Json read_accuracy(const std::string& path, const Image& image) {
  const Json file = read_json(path);
  const Json found = file.is_object() ? file.value("accuracy", Json()) : Json();
  const auto has_number = [&](const char* key) { return found.contains(key) && found[key].is_number(); };
  if (!found.contains("chip_id") || !std::ranges::all_of(kCitedKeys, has_number)) {
    throw InputError(fmt::format("--accuracy is {}, which does not hold a result of this release's eval", path),
                     kEvalCommand);
  }
  const std::string id = fmt::format("{:016x}", image.design.identity);
  if (found["chip_id"] != id) {
    throw InputError(
        fmt::format("{} was measured on chip {}, and this design is \"{}\"", path, found["chip_id"].dump(), id),
        "the image that eval measured as DESIGN");
  }
  if (image.provenance.weights != "checkpoint") {
    throw InputError(path + " was measured on random weights, so it says nothing of the model",
                     "a chip from a checkpoint");
  }
  Json cited;
  for (const char* key : kCitedKeys) cited[key] = found[key];
  return cited;
}

Answer judge_accuracy(const Findings& findings) {
  const Architecture& arch = findings.image.design.arch;
  const Json& measured = findings.accuracy;
  const std::optional<AccuracyCheck>& check = findings.image.check;
  Answer answer{measured.is_null() && !check ? "unmeasured" : "measured"};
  answer.figures = {{"design", widths_of(arch)},
                    {"baseline", nullptr},
                    {"measurement", measured},
                    {"check", nullptr},
                    {"command", kEvalCommand}};
  if (measured.is_null() && !check)
    answer.reasons.emplace_back("The accuracy is unknown: no weights were checked against the float model.");
  if (!measured.is_null()) {
    answer.reasons.push_back(fmt::format(
        "Against the float model on {} tokens: a KL divergence of {:.3g} nats, {:.4g} times the perplexity, and the "
        "same likeliest token in {:.1f}%.",
        figure(measured["tokens"]), measured["kl_divergence"].get<double>(), measured["perplexity_ratio"].get<double>(),
        100 * measured["top1_agreement"].get<double>()));
  }
  if (check) {
    answer.figures["check"] = {
        {"tokens", check->tokens}, {"kl_divergence", check->kl_divergence}, {"largest_cause", check->largest_cause}};
    answer.reasons.push_back(fmt::format(
        "The compiler's short check, on {} tokens, gave a KL divergence of {:.3g} nats. Its largest cause: {}.",
        check->tokens, check->kl_divergence, check->largest_cause));
  }
  answer.reasons.push_back(fmt::format("The design has {}.", widths_text(findings.image.design)));
  if (findings.baselines) {
    const Architecture& gpu = findings.baselines->same_load.design.arch;
    answer.figures["baseline"] = widths_of(gpu);
    answer.reasons.push_back(fmt::format("The baseline has {}, and its accuracy is not measured.",
                                         widths_text(findings.baselines->same_load.design)));
  }
  if (measured.is_null() && !arch.is_gpu()) {
    answer.reasons.push_back(fmt::format("{} {}, and give that file to --accuracy.",
                                         check ? "For your own text, run" : "Compile the checkpoint, run",
                                         kEvalCommand));
  }
  return answer;
}

std::vector<std::string> left_out(const Findings& findings) {
  const Architecture& arch = findings.image.design.arch;
  std::vector<std::string> items;
  if (!arch.is_gpu()) items.emplace_back("Sign-off: no timing, voltage drop or routing is checked on a real layout.");
  if (!findings.misfits.empty()) return items;
  if (!arch.is_gpu() && arch.die.group > 1) {
    items.emplace_back("Overflow on links: every partial sum is taken to fit its word, and to cross once.");
  }
  items.emplace_back("Quality: a token counts the same on both sides, whatever its bit widths.");
  if (!arch.is_gpu()) {
    items.insert(
        items.end(),
        {"The tape-out: first silicon is taken to work, and the GPUs do not improve while it is made.",
         fmt::format("A stale model: this one is taken to earn for cost.lifetime_years, {}. A GPU can load the next.",
                     arch.cost.lifetime_years),
         fmt::format("Demand: all {} cards are taken to have this load for {:.3g}% of their lives.",
                     with_commas(arch.cost.volume), 100 * arch.cost.utilization),
         "Margin: the design is priced at what it costs to make, and a GPU at what it costs to buy."});
  }
  items.insert(items.end(),
               {"Other uses of GPUs: they can be rented, resold, or given other work in idle hours.",
                "Faster GPU serving: no speculative decoding, spilling to the host or separate GPUs for prefill.",
                "Doubt about the GPUs: their times are modelled, and their constants are the same in every draw.",
                "Software, staff, the building and its network, on both sides."});
  if (arch.proposed_tokens() > 0) {
    items.push_back(fmt::format("Real acceptance: speculation.acceptance, {}, is assumed. `hardwire run` measures it.",
                                arch.speculation.acceptance));
  }
  if (findings.run->served) items.emplace_back("Rejected requests: neither side is charged for them.");
  if (findings.run->served && (findings.run->served->plan.failure || findings.run->served->plan.faults)) {
    items.emplace_back("Faults: the GPUs meet none.");
  }
  return items;
}

}  // namespace hardwire
