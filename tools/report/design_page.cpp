#include "tools/report/design_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "compiler/emit/compile.h"
#include "compiler/import/model.h"
#include "models/presets/presets.h"
#include "models/settings/draft.h"
#include "models/support/error.h"
#include "models/support/percentile.h"
#include "models/support/progress.h"
#include "runtime/engine/request.h"
#include "sim/estimate/estimate.h"
#include "tools/report/chip_data.h"
#include "tools/report/page.h"
#include "tools/report/verdict.h"
#include "tools/serving/load_result.h"
#include "tools/uncertainty/uncertainty.h"
#include "tools/validate/published.h"

namespace hardwire {
namespace {

// Adds an optional part of the page. If the design cannot have that part, the page and a warning give the reason.
template <typename Make>
void try_to_add(Json& data, std::string_view part, Make make) {
  try {
    make();
  } catch (const Error& error) {
    const std::string text = fmt::format("the report has no {}: {}", part, error.what());
    warn(text);
    data["omissions"].push_back(text);
  }
}

// Each latency at every percentile up to p99, and then at every tenth of a percentile.
Json latency_data(const Served& served, const Json& result) {
  const Budget& budget = served.plan.budget;
  Json data = {
      {"requests", result.at("requests")},
      {"server", result.at("server")},
      {"budget", {{"ttft_ms", budget.ttft_ms}, {"tpot_us", 1e3 * budget.token_ms}, {"reply_ms", budget.reply_ms}}},
      {"percentiles", Json::object()}};
  const auto add = [&](const char* name, const TimeOf& time_of) {
    Spool<double> times = times_of(served, time_of);
    if (times.empty()) return;
    times.sort();
    for (int per_mille = 10; per_mille <= 1000; per_mille += per_mille < 990 ? 10 : 1) {
      data["percentiles"][name].push_back({per_mille / 10.0, nearest_rank(times, per_mille)});
    }
  };
  add("ttft_ms", &RequestRecord::ttft_ms);
  add("tpot_us", &RequestRecord::tpot_us);
  add("reply_ms", &RequestRecord::reply_ms);
  return data;
}

Json uncertainty_data(const Uncertainty& uncertainty) {
  Json data = {{"metrics", kMetricKeys}, {"nominal", uncertainty.nominal.values}, {"swings", Json::array()}};
  for (const Swing& swing : uncertainty.swings) {
    data["swings"].push_back({{"key", swing.key},
                              {"low", swing.low},
                              {"high", swing.high},
                              {"at_low", swing.at_low.values},
                              {"at_high", swing.at_high.values}});
  }
  return data;
}

Json curve_data(const Design& design, const Json& result) {
  Json points = result.at("points");
  for (Json& point : points) point.erase("arch");
  const int dies = design.arch.die.count;
  const std::string name = dies > 1 ? fmt::format("{} × {}", design.arch.name, dies) : design.arch.name;
  return {{"name", design.arch.is_gpu() ? fmt::format("{} at {} bits", name, design.arch.weights.bits) : name},
          {"settings", settings_data(design.arch)},
          {"points", std::move(points)}};
}

// Estimates for 1, 2, 4 and so on users, then for as many as the design holds at once, and for twice that.
Json estimated_curve(const Image& image, const Workload& workload) {
  check_lengths(image.design, workload.input_tokens, workload.output_tokens);
  const int at_once = users_at_once(image.design, workload);
  std::vector<int> users;
  for (int count = 1; count < at_once; count *= 2) users.push_back(count);
  users.insert(users.end(), {at_once, 2 * at_once});
  return curve_data(image.design, users_curve(image, workload, users, Fidelity::kEstimate).json());
}

// A curve for each GPU set-up that the verdict names.
void add_curves(Json& curves, const Baselines& gpus, const Workload& workload) {
  for (const GpuSetup* setup : {&gpus.same_load, gpus.shared ? &*gpus.shared : &gpus.same_load, &gpus.any_speed}) {
    const Json curve = estimated_curve({.design = setup->design}, workload);
    if (std::ranges::none_of(curves, [&](const Json& drawn) { return drawn["name"] == curve["name"]; })) {
      curves.push_back(curve);
    }
  }
}

// A model is known by its parameter count, since its name may be that of any folder.
Json quoted_rates(const ModelSummary& model) {
  Json rates = Json::array();
  for (const std::string& name : preset_names("published")) {
    const auto config = preset_text("models", name);
    if (!config || count_weights(parse_config(*config, name).shape).parameters != model.parameters) continue;
    for (const Published& rate : published_in(name)) {
      rates.push_back({{"name", rate.name}, {"value", rate.value}, {"grade", rate.grade}, {"source", rate.source}});
    }
  }
  return rates;
}

// What every page has. `own` is the design's result, and `run` gives the floorplans their power and heat.
Json chip_data(const Design& design, const Json& own, const JudgedRun* run) {
  return {{"result", own},
          {"omissions", Json::array()},
          {"settings", settings_data(design.arch)},
          {"layouts", layouts_data(design, run)},
          {"stages", stages_data(design)},
          {"grid", grid_data(design)}};
}

std::string with_verdict(Json data, const Findings& findings, Result& result) {
  const Verdict verdict = judge(findings);
  result.json()["uncertainty"] = findings.uncertainty ? to_json(*findings.uncertainty) : Json();
  add_verdict(result, verdict);
  data["verdict"] = result.json()["verdict"];
  data["draws"] = draws_data(verdict);
  return html_page("design", std::move(data));
}

// Of a list of users, the point that was judged.
Json judged_result(const Json& result, const JudgedRun& run) {
  if (!result.contains("points")) return result;
  const Json& points = result["points"];
  return *std::ranges::find_if(points,
                               [&](const Json& point) { return point["workload"]["users"] == run.workload.users; });
}

}  // namespace

std::string design_page(const Image& image, const JudgedRun& run, const Json& accuracy, Result& result) {
  const Design& design = image.design;
  const Json own = judged_result(result.json(), run);
  Json data = chip_data(design, own, &run);
  Findings findings{.image = image, .run = &run, .accuracy = accuracy};
  const std::optional<Workload> typical = run.typical(design);
  if (!typical) return with_verdict(std::move(data), findings, result);

  data.update({{"typical", {{"input_tokens", typical->input_tokens}, {"output_tokens", typical->output_tokens}}},
               {"token", design.arch.is_gpu() ? Json() : token_data(design, *typical)},
               {"context", context_data(design)},
               {"cost", cost_data(design, run)},
               {"quoted_rates", quoted_rates(design.model)}});
  data["curves"].push_back(result.json().contains("points") ? curve_data(design, result.json())
                                                            : estimated_curve(image, *typical));
  if (run.served) data["load"] = latency_data(*run.served, own);

  try_to_add(data, "intervals or baseline", [&] {
    const ParametricDesign parametric(image, *typical, run.simulated());
    findings.uncertainty = analyze_uncertainty(parametric);
    data["uncertainty"] = uncertainty_data(*findings.uncertainty);
    try_to_add(data, "baseline", [&] { findings.baselines = find_baselines(parametric.model(), design.arch, run); });
    if (findings.baselines) {
      try_to_add(data, "curve for a baseline", [&] { add_curves(data["curves"], *findings.baselines, *typical); });
    }
    if (design.arch.is_gpu() || design.arch.die.count == 1) return;
    try_to_add(data, "curve for sd200", [&] {
      const Architecture sd200 = preset_architecture("sd200", same_terms(design.arch, "sd200"));
      data["curves"].push_back(estimated_curve({.design = lower(parametric.model(), sd200)}, *typical));
    });
  });
  return with_verdict(std::move(data), findings, result);
}

std::string misfit_page(const Image& image, std::span<const Misfit> misfits, const std::optional<JudgedRun>& run,
                        const Json& accuracy, Result& result) {
  result = Result();
  result.add_chip(image);
  const Findings findings{.image = image, .misfits = misfits, .run = run ? &*run : nullptr, .accuracy = accuracy};
  return with_verdict(chip_data(image.design, result.json(), findings.run), findings, result);
}

}  // namespace hardwire
