#include "tools/report/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "models/physical/cost.h"
#include "models/support/text.h"
#include "sim/estimate/estimate.h"
#include "tools/measure/result_json.h"
#include "tools/report/caveats.h"
#include "tools/report/payback.h"
#include "tools/serving/bounds.h"
#include "tools/serving/load_result.h"
#include "tools/serving/router.h"

namespace hardwire {
namespace {

struct Question {
  const char *key, *label;
  Answer Verdict::* answer;
};
constexpr std::array<Question, 5> kQuestions = {{{"fits", "Fits", &Verdict::fits},
                                                 {"cools", "Cools", &Verdict::cools},
                                                 {"serves", "Serves", &Verdict::serves},
                                                 {"pays", "Pays", &Verdict::pays},
                                                 {"accuracy", "Accuracy", &Verdict::accuracy}}};

bool is_thermal(Misfit::Limit limit) { return limit == Misfit::Limit::kPower || limit == Misfit::Limit::kHeat; }
const char* name_of(Misfit::Limit limit) { return Misfit::kLimitNames[static_cast<int>(limit)]; }

// How many draws break each limit.
void count_misfits(Answer& answer, const Uncertainty& uncertainty) {
  Json& counts = answer.figures["draws_by_misfit"] = Json::object();
  for (const Figures& sample : uncertainty.spread.samples) {
    for (const Misfit::Limit limit : sample.broken) counts[name_of(limit)] = counts.value(name_of(limit), 0) + 1;
  }
  std::vector<std::string> parts;
  for (const auto& [limit, count] : largest_first(counts)) parts.push_back(fmt::format("{} in {}", limit, count));
  if (!parts.empty()) answer.reasons.push_back(fmt::format("The limits that draws break: {}.", join(parts)));
}

Answer fits(const Findings& findings) {
  const Design& design = findings.image.design;
  const Architecture& arch = design.arch;
  Answer answer{findings.misfits.empty() ? "yes" : "no"};
  answer.figures["misfits"] = Json::array();
  for (const auto& [limit, reason, remedy] : findings.misfits) {
    answer.reasons.push_back(fmt::format("{}. Try {}.", reason, remedy));
    answer.figures["misfits"].push_back({{"limit", name_of(limit)}, {"reason", reason}, {"remedy", remedy}});
  }
  if (arch.is_gpu()) {
    if (findings.misfits.empty()) answer.reasons.emplace_back("The weights and the KV cache fit the GPUs' memory.");
    return answer;
  }
  const double mm2 = largest_made_die_mm2(design), limit_mm2 = area_limit_mm2(arch);
  answer.figures.update({{"area_mm2", mm2}, {"max_area_mm2", limit_mm2}});
  if (!findings.misfits.empty()) return answer;

  answer.reasons.push_back(fmt::format(
      "The {}die{} is {} mm² of the {} allowed, and no other limit is broken.", arch.die.count > 1 ? "largest " : "",
      arch.cost.spare_tiles > 0 ? " with its spare tiles" : "", figure(mm2), figure(limit_mm2)));
  answer.weigh(findings.uncertainty,
               {&Figures::fits, [](const Figures& draw) { return draw[kAreaMm2]; }, limit_mm2, "Die area (mm²)"});
  if (!findings.uncertainty) return answer;
  count_misfits(answer, *findings.uncertainty);
  const std::optional<double> least = findings.uncertainty->break_even_rom_mbit_per_mm2;
  if (least && answer.word != "yes") {
    const auto density = arch.evidence.find("technology.rom_mbit_per_mm2");
    const bool is_fitted = density != arch.evidence.end() && density->second.grade.starts_with('F');
    answer.reasons.push_back(fmt::format("The area needs a ROM of {} Mbit/mm² or more, and {} is {}.", figure(*least),
                                         figure(arch.technology.rom_mbit_per_mm2), is_fitted ? "fitted" : "stated"));
  }
  return answer;
}

Answer cools(const Findings& findings) {
  const Design& design = findings.image.design;
  const Architecture& arch = design.arch;
  const double limit_c = arch.technology.max_junction_c;
  Answer answer{"yes"};
  for (const Misfit& misfit : findings.misfits) {
    if (!is_thermal(misfit.limit)) continue;
    answer.word = "no";
    answer.reasons.push_back(misfit.reason + ".");
  }
  if (findings.run == nullptr) {
    return answer.reasons.empty() ? Answer{"unknown", {"A design that does not fit is not run."}} : answer;
  }

  const JudgedRun& run = *findings.run;
  const Power power = run.power(design);
  const double total_w = server_w(design, power.card_w, run.cards());
  answer.figures = {{"junction_c", arch.is_gpu() || power.runs_away ? Json() : Json(power.junction_c)},
                    {"max_junction_c", limit_c},
                    {"card_w", power.card_w},
                    {"server_w", total_w},
                    {"cap_w", arch.power.cap_w > 0 ? Json(arch.power.cap_w) : Json()}};
  if (answer.word == "no") return answer;
  const std::string watts =
      fmt::format("{} W a card{}", figure(power.card_w),
                  run.served ? fmt::format(" on average, and {} W for the server", figure(total_w)) : "");
  if (arch.is_gpu()) {
    answer.word = "unknown";
    answer.reasons = {fmt::format("A GPU's cooling is not modelled. It takes {}.", watts)};
    return answer;
  }

  answer.reasons.push_back(fmt::format("The hottest point is {} °C of the {} allowed, at {}.", figure(power.junction_c),
                                       figure(limit_c), watts));
  if (const auto& causes = run.performance.tpot_by_cause_us; causes && arch.power.cap_w > 0) {
    const double share = (*causes)[kPowerCap] / run.performance.tpot_us();
    answer.figures["throttled_share"] = share;
    answer.reasons.push_back(fmt::format("Keeping within power.cap_w, {} W, takes {} of a token's time.",
                                         figure(arch.power.cap_w), per_cent(share)));
  }
  answer.weigh(findings.uncertainty,
               {[](const Figures& draw) { return std::ranges::none_of(draw.broken, is_thermal); },
                [](const Figures& draw) { return draw[kJunctionC]; }, limit_c, "Hottest point (°C)"});

  // A mean over the run hides the hours in which a card is flat out.
  const std::optional<JudgedRun> full = run.on_full_card(design);
  if (!full) return answer;
  const Power hottest = full->power(design);
  answer.figures["full_card"] = {
      {"users", full->workload.users}, {"card_w", hottest.card_w}, {"overheats", hottest.overheats}};
  if (hottest.overheats) {
    answer.word = "depends";
    answer.reasons.push_back(fmt::format("A card that stays full, with {}, overheats. Set power.cap_w to prevent that.",
                                         counted(full->workload.users, "user")));
  }
  return answer;
}

std::string budget_text(const Budget& budget) {
  const std::string first =
      budget.ttft_ms == Budget::kNoLimit ? "" : fmt::format("a first token in {} ms, ", budget.ttft_ms);
  return fmt::format("{}a reply in {} ms and a token in {} ms", first, budget.reply_ms, budget.token_ms);
}

// Without a budget, a card serves the users that it holds at once.
Answer serves_users(const Design& design, const JudgedRun& run) {
  const Performance& performance = run.performance;
  const int users = run.workload.users, queued = std::max(users - users_at_once(design, run.workload), 0);
  Answer answer{queued == 0 ? "yes" : "no"};
  answer.figures = {{"budget", nullptr}, {"users", users}, {"queued_users", queued}};
  answer.reasons = {
      queued == 0 ? fmt::format("The card holds its {} at once.", counted(users, "user"))
                  : fmt::format("The card holds {} of the {} users at once. The rest queue or are pre-empted.",
                                with_commas(users - queued), with_commas(users)),
      fmt::format(
          "The first token takes {} ms on average{}.", figure(performance.ttft_ms),
          performance.has_tpot() ? fmt::format(", and each later one {} µs", figure(performance.tpot_us())) : ""),
      "No budget was given: set one with --serving."};
  return answer;
}

// Whether the queue stays bounded if the requests go on arriving, which a short run cannot show.
bool keeps_up(const Design& design, const JudgedRun& run) {
  if (!run.rate || run.served->plan.edge_first) return true;
  return cards_to_keep_up(design, run.arrivals(), *run.rate, run.served->plan).value_or(kMaxCards + 1) <= run.cards();
}

Answer serves_requests(const Findings& findings, const WithinBudget& met) {
  const Design& design = findings.image.design;
  const JudgedRun& run = *findings.run;
  const Served& served = *run.served;
  const Budget& budget = served.plan.budget;
  const int64_t rejected = std::ranges::count(served.requests, RequestRecord::kRejected, &RequestRecord::status);
  const int64_t remote = std::ranges::count(served.requests, RequestRecord::kRemote, &RequestRecord::card);
  const bool is_stable = keeps_up(design, run);

  Answer answer{met.ratio > 1 || !is_stable ? "no" : met.all_on_cards < budget.share && remote > 0 ? "depends" : "yes"};
  answer.figures = {{"budget",
                     {{"reply_ms", budget.reply_ms},
                      {"token_ms", budget.token_ms},
                      {"ttft_ms", budget.ttft_ms == Budget::kNoLimit ? Json() : Json(budget.ttft_ms)},
                      {"share", budget.share}}},
                    {"within_budget", met.all},
                    {"budget_ratio", std::isinf(met.ratio) ? Json() : Json(met.ratio)},
                    {"rejected", rejected},
                    {"remote", remote},
                    {"keeps_up", is_stable}};
  std::vector<std::string>& reasons = answer.reasons;
  reasons.push_back(fmt::format("{} of the requests get {}, and {:g}% must.", per_cent(met.all), budget_text(budget),
                                100 * budget.share));
  if (std::isfinite(met.ratio)) {
    reasons.push_back(fmt::format("That share takes up to {} times the budget.", figure(met.ratio)));
  }
  if (rejected > 0)
    reasons.push_back(fmt::format("It rejects {} as longer than kv.tokens.", counted(rejected, "request")));
  if (remote > 0) {
    reasons.push_back(fmt::format("The remote service takes {}, and the cards alone bring {} within the budget.",
                                  counted(remote, "request"), per_cent(met.all_on_cards)));
  }
  if (!is_stable) reasons.emplace_back("The cards cannot keep up with --rate, so the queue grows as the run goes on.");
  if (const auto request = run.typical(design); request && served.requests.back().arrival.time == LoadTime{}) {
    const int64_t queued =
        std::max<int64_t>(std::ssize(run.arrivals()) - int64_t{run.cards()} * users_at_once(design, *request), 0);
    answer.figures["queued_users"] = queued;
    if (queued > 0) reasons.push_back(fmt::format("The cards lack room for {} at the start.", counted(queued, "user")));
  }
  if (is_stable && std::isfinite(met.ratio)) {
    const auto ratio = [&](const Figures& draw) { return std::isnan(draw[kCardW]) ? NAN : met.ratio * draw.slowdown; };
    answer.weigh(findings.uncertainty,
                 {[&](const Figures& draw) { return ratio(draw) <= 1; }, ratio, 1, "Time over the budget"});
  }
  return answer;
}

Answer serves(const Findings& findings) {
  if (!findings.misfits.empty()) return {"no", {"A design that does not fit has no token rate."}};
  const JudgedRun& run = *findings.run;
  if (!run.served) return serves_users(findings.image.design, run);
  const std::optional<WithinBudget> met = within_budget(*run.served);
  return met ? serves_requests(findings, *met) : Answer{"unknown", {"Every request is empty."}};
}

}  // namespace

Verdict judge(const Findings& findings) {
  Verdict verdict{.fits = fits(findings), .cools = cools(findings), .serves = serves(findings)};
  if (findings.run != nullptr) verdict.workload = findings.run->description();
  verdict.pays = judge_payback(findings, verdict);
  verdict.accuracy = judge_accuracy(findings);
  verdict.leaves_out = left_out(findings);
  return verdict;
}

void add_verdict(Result& result, const Verdict& verdict) {
  Json& json = result.json()["verdict"] = {{"workload", verdict.workload ? Json(*verdict.workload) : Json()}};
  if (verdict.workload) result.say("Verdict", "for " + *verdict.workload);
  for (const auto& [key, label, member] : kQuestions) {
    const Answer& answer = verdict.*member;
    json[key] = to_json(answer);
    result.say(label, answer.word);
    for (const std::string& reason : answer.reasons) result.say("", "  " + reason);
  }
  json["leaves_out"] = verdict.leaves_out;
  for (const std::string& omission : verdict.leaves_out) {
    result.say(&omission == verdict.leaves_out.data() ? "Left out" : "", omission);
  }
}

Json draws_data(const Verdict& verdict) {
  Json data;
  for (const Question& question : kQuestions) data[question.key] = (verdict.*question.answer).draws;
  return data;
}

}  // namespace hardwire
