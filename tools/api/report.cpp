#include "tools/api/report.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/emit/compile.h"
#include "models/physical/fit.h"
#include "models/physical/heat.h"
#include "models/support/error.h"
#include "models/support/hash.h"
#include "models/support/output.h"
#include "tools/api/internal.h"
#include "tools/api/load_run.h"
#include "tools/choose/choose.h"
#include "tools/report/caveats.h"
#include "tools/report/design_page.h"
#include "tools/serving/load_result.h"

namespace hardwire::api {
namespace {

constexpr std::string_view kEnd = "</html>\n";

// A page ends with a checksum of itself. A later report replaces the file only if the checksum still matches, so a
// page that the user has edited is safe.
std::string seal(std::string_view rest) { return "<!-- From hardwire report: " + hash_text(rest) + " -->\n</html>\n"; }

std::string sealed(std::string page) {
  page.resize(page.rfind(kEnd));
  return page + seal(page);
}

// Pages from the first release have no checksum, so they are recognised by the markup around their style, data and
// script.
bool is_unsealed_page(std::string_view page) {
  const size_t data = page.find(
      "</style>\n</head>\n<body>\n"
      "<noscript>This page draws its figures with JavaScript. It uses no network.</noscript>\n<main></main>\n"
      "<div id=\"tip\" role=\"tooltip\" hidden></div>\n<script id=\"data\" type=\"application/json\">{\"result\":");
  return page.starts_with("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n") && data != std::string_view::npos &&
         page.rfind("<title>Hardwire</title>\n<style>\n", data) != std::string_view::npos &&
         page.substr(page.find("</script>", data) + 1).starts_with("/script>\n<script>\n") &&
         page.ends_with("</script>\n</body>\n</html>\n");
}

OutputKind report_output() {
  return file_kind("a page from hardwire report", [](std::string_view page) {
    const std::string_view rest = page.substr(0, page.size() - seal("").size());
    return page.substr(rest.size()) == seal(rest) || is_unsealed_page(page);
  });
}

// Unlike open_design(), it gives the draft of a design that does not fit.
Image open_draft(const ReportOptions& options) {
  try {
    return open_design(options.design, options.architecture);
  } catch (const DoesNotFit&) {
    const Model model = open_with_draft(options.design, options.architecture);
    Image draft = shape_image(model, draft_design(model, resolve_autos(model, architecture_of(options.architecture))));
    if (misfits(draft.design).empty()) throw;
    return draft;
  }
}

// Runs the load. Of a list of users, the verdict is on the most.
JudgedRun run_load(const Image& image, const LoadRun& load, LoadOptions options, Result& result) {
  LoadRun::Outcome outcome = load.run(image);
  result = std::move(outcome.result);
  Workload workload = load.workload();
  if (options.users.size() > 1) {
    workload.users = std::ranges::max(options.users);
    options.users = {workload.users};
    outcome = LoadRun(options, /*has_timeline=*/false).run(image);
  }
  return {workload, load.fidelity(), std::move(outcome.performance), std::move(outcome.served),
          options.rate ? std::optional(*options.rate * options.turns.value_or(1)) : std::nullopt};
}

}  // namespace

CommandResult report(const ReportOptions& options, const Observer& observer) {
  return guarded(observer, [&] {
    check_paths({{"DESIGN", options.design},
                 {"--arch", options.architecture.arch},
                 {"--requests", options.load.requests},
                 {"--accuracy", options.accuracy}},
                {{"--output", options.output, report_output}, {"--csv", options.load.csv, requests_csv_output}});
    const LoadRun load(options.load, /*has_timeline=*/false);
    if (options.load.turns && load.fidelity() == Fidelity::kEstimate)
      throw InputError("a report on sessions needs each turn's times", "--fidelity cycle");
    const Image image = open_draft(options);
    const Json accuracy = options.accuracy ? read_accuracy(*options.accuracy, image) : Json();

    Result result;
    std::optional<JudgedRun> run;
    std::vector<Misfit> broken = misfits(image.design);
    if (broken.empty()) {
      run = run_load(image, load, options.load, result);
      if (auto heat = heat_misfit(image.design, run->activity(), run->card_s())) broken.push_back(*std::move(heat));
    }
    const std::string page =
        broken.empty() ? design_page(image, *run, accuracy, result) : misfit_page(image, broken, run, accuracy, result);
    write_output(options.output, report_output(), sealed(page));
    result.json()["report"] = {{"path", options.output}};
    result.say("Wrote", options.output);

    CommandResult outcome = succeeded(std::move(result));
    if (!broken.empty()) {
      outcome.status = Status::kDoesNotFit;
      outcome.error = broken.front().reason;
      outcome.hint = broken.front().remedy;
    }
    return outcome;
  });
}

}  // namespace hardwire::api
