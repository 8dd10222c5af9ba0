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
#include "tools/measure/result_json.h"
#include "tools/report/chip_data.h"
#include "tools/report/page.h"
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

// Of the requests that a card completed, the one of median length.
Workload median_request(const Served& served) {
  std::vector<Arrival> done;
  for (const RequestRecord& request : served.requests) {
    if (request.status == RequestRecord::kCompleted && request.card != RequestRecord::kRemote) {
      done.push_back(request.arrival);
    }
  }
  if (done.empty())
    throw InputError("no card completed a request, so there is nothing to report", "a larger kv.tokens");
  std::ranges::stable_sort(done, {}, &Arrival::tokens);
  return {done[done.size() / 2].input_tokens, done[done.size() / 2].output_tokens};
}

// Each latency at every percentile up to p99, and then at every tenth of a percentile.
Json latency_data(const Served& served, const Json& result) {
  Json data = {{"requests", result.at("requests")},
               {"server", result.at("server")},
               {"budget", {{"reply_ms", served.plan.budget.reply_ms}, {"tpot_us", 1e3 * served.plan.budget.token_ms}}},
               {"percentiles", Json::object()}};
  const auto add = [&](const char* name, const TimeOf& time_of) {
    std::vector<double> times = times_of(served, time_of);
    if (times.empty()) return;
    std::ranges::sort(times);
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
  Json data = {{"metrics", kMetricKeys},
               {"nominal", uncertainty.nominal},
               {"samples", uncertainty.spread.samples},
               {"swings", Json::array()},
               {"break_even_rom_mbit_per_mm2", or_null(uncertainty.break_even_rom_mbit_per_mm2)}};
  for (const Interval& interval : uncertainty.spread.intervals)
    data["intervals"].push_back({interval.p5, interval.p95});
  for (const Swing& swing : uncertainty.swings) {
    data["swings"].push_back({{"key", swing.key},
                              {"low", swing.low},
                              {"high", swing.high},
                              {"at_low", swing.at_low},
                              {"at_high", swing.at_high}});
  }
  return data;
}

void say_fit(Result& result, const Uncertainty& uncertainty, const Architecture& arch) {
  const Spread& spread = uncertainty.spread;
  const Interval& area = spread.intervals[kAreaMm2];
  result.say("Fit", fmt::format("fits{} in {:.0f}% of {} draws over the constants' ranges; 5 to 95%: {} to {} mm²",
                                arch.power.cap_w > 0 ? ", and idles under the cap," : "", 100 * spread.fit_probability,
                                spread.samples.size(), figure(area.p5), figure(area.p95)));
  if (arch.cost.spare_tiles == 0) return;
  result.say("", fmt::format("that is with the spare tiles, which make the die {} mm² at the stated values",
                             figure(uncertainty.nominal[kAreaMm2])));
}

Json curve_data(const Design& design, const Json& result) {
  Json points = result.at("points");
  for (Json& point : points) point.erase("arch");
  const int dies = design.arch.die.count;
  return {{"name", dies > 1 ? fmt::format("{} × {}", design.arch.name, dies) : design.arch.name},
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

// The same model on a preset with HBM, with the design's utilisation, lifetime and electricity costs.
Image baseline(const ParametricDesign& parametric, const std::string& preset) {
  Architecture arch = preset_architecture(preset);
  const auto& terms = parametric.arch().cost;
  arch.cost.utilization = terms.utilization;
  arch.cost.lifetime_years = terms.lifetime_years;
  arch.cost.usd_per_kwh = terms.usd_per_kwh;
  arch.cost.pue = terms.pue;
  if (arch.die.count != 1) return {.design = lower(parametric.model(), arch)};

  // Use as many GPUs as the model needs. Tensor parallelism over all of them is fastest, so prefer that if it fits.
  arch.die.count = kAuto;
  Image fewest{.design = lower(parametric.model(), arch)};
  arch.die.count = arch.die.group = fewest.design.arch.die.count;
  try {
    return {.design = lower(parametric.model(), arch)};
  } catch (const DoesNotFit&) {
    return fewest;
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

}  // namespace

std::string design_page(const Image& image, Workload workload, Fidelity fidelity, const std::optional<Served>& served,
                        Result& result) {
  const Design& design = image.design;
  if (served) workload = median_request(*served);
  const Performance performance = perform(design, workload, fidelity);
  Json data = {{"result", describe(image, workload, performance, fidelity, 0).json()},
               {"omissions", Json::array()},
               {"layouts", layouts_data(design, performance)},
               {"stages", stages_data(design)},
               {"grid", grid_data(design)},
               {"token", token_data(design, workload)},
               {"context", context_data(design)},
               {"cost", cost_data(design, workload, performance)},
               {"quoted_rates", quoted_rates(design.model)},
               {"quoted_card_w", published("hc1.power").high}};
  const bool has_curve = result.json().contains("points");
  data["curves"].push_back(has_curve ? curve_data(design, result.json()) : estimated_curve(image, workload));
  if (served && !has_curve) data["load"] = latency_data(*served, result.json());

  result.json()["uncertainty"] = nullptr;
  try_to_add(data, "intervals or baseline", [&] {
    const ParametricDesign parametric(image, workload);
    const Uncertainty uncertainty = analyze_uncertainty(parametric);
    data["uncertainty"] = uncertainty_data(uncertainty);
    result.json()["uncertainty"] = to_json(uncertainty);
    if (design.arch.is_gpu()) return;  // A GPU has no die to fit, and is itself a baseline.
    say_fit(result, uncertainty, design.arch);
    for (const std::string preset : {"h200", "sd200"}) {
      if (preset == "sd200" && design.arch.die.count == 1) continue;
      try_to_add(data, preset + " baseline",
                 [&] { data["curves"].push_back(estimated_curve(baseline(parametric, preset), workload)); });
    }
  });
  return html_page("design", std::move(data));
}

}  // namespace hardwire
