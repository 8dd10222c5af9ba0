#include "tools/api/base.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "compiler/floorplan/base.h"
#include "models/physical/cost.h"
#include "models/support/error.h"
#include "models/support/text.h"
#include "tools/api/internal.h"

namespace hardwire::api {
namespace {

bool wants_headroom(const CompileOptions& options) { return options.headroom || !options.headroom_for.empty(); }

}  // namespace

BaseOptions base_options(const CompileOptions& options) {
  if (options.base) {
    if (options.architecture.arch || options.architecture.draft || wants_headroom(options)) {
      throw InputError("--base is already built, so --arch, --draft, --headroom and --headroom-for cannot apply",
                       "leave them out, or compile with no --base");
    }
    const Design design = open_chip(*options.base).design;
    check_has_base(options, design.arch);
    return {.existing = std::make_shared<const Design>(base_of(design))};
  }
  BaseOptions base{.headroom = options.headroom.value_or(0)};
  for (const std::string& model : options.headroom_for) {
    refuse_image(model);
    base.tenants.push_back(open_model(model));
  }
  return base;
}

void check_has_base(const CompileOptions& options, const Architecture& arch) {
  if (!options.base && !wants_headroom(options)) return;
  if (arch.is_gpu()) throw InputError("a design with weights.memory hbm has no masks, and so no base");
  if (arch.speculation.method == Speculation::kDraft)
    throw InputError("--base, --headroom and --headroom-for do not support a draft model's die");
}

void add_base(Result& result, const CompileOptions& options, const Model& model, const Compiled& compiled) {
  const Design& design = compiled.image.design;
  Recipe alone = compiled.recipe;
  alone.base = nullptr;
  const Design own = draft_design(model, design.arch, alone, design.program.vocabulary);
  const auto die_usd = [](const Design& of) {
    return die_cost(of.arch.technology, of.largest_die(), of.arch.cost.spare_tiles).usd;
  };
  const double mm2 = design.largest_die().area_mm2() - own.largest_die().area_mm2(),
               usd = die_usd(design) - die_usd(own);
  result.json()["base"] = {{"from", options.base ? Json(*options.base) : Json()},
                           {"more_area_mm2", mm2},
                           {"more_die_usd", usd},
                           {"respin_usd", respin_usd(design)}};
  result.say("Base",
             fmt::format("{}, {}", base_id(design), options.base ? "that of " + *options.base : "with headroom"));
  result.say("", fmt::format("{:+.1f} mm² and {:+.2f} dollars a die, against a die for this model alone", mm2, usd));
  result.say("",
             fmt::format("${} of masks for each further model on it", with_commas(std::llround(respin_usd(design)))));
}

}  // namespace hardwire::api
