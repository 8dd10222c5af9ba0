#include "tools/api/export.h"

#include <nlohmann/json.hpp>
#include <optional>

#include "compiler/layout/export.h"
#include "models/numerics/rom.h"
#include "models/support/error.h"
#include "models/support/progress.h"
#include "rtl/export/chip.h"
#include "tools/api/internal.h"

namespace hardwire::api {
namespace {

constexpr const char* kFormatNames[] = {"rtl", "def", "gds"};

Result write_export(const ExportOptions& options) {
  const Image image = open_design(options.design, options.architecture);
  bool wrote_weights = false;
  if (options.format == "def") {
    export_def(image.design, options.output);
  } else if (options.format == "gds") {
    export_gds(image, options.tiles, options.output);
    wrote_weights = !options.tiles.empty();
  } else {
    std::optional<Rom> rom;
    if (image.provenance.weights != "none") rom.emplace(image.rom_file(), image.design.program);
    export_rtl(image.design, rom ? &*rom : nullptr, options.output);
    wrote_weights = rom.has_value();
  }

  if (image.design.draft)
    warn("the draft model's die is not exported; give " + image.draft_folder().string() + " as the design for it");

  Result result;
  result.add_chip(image);
  result.json()["export"] = {{"format", options.format}, {"path", options.output}};
  result.say("Wrote", options.output + (wrote_weights ? "" : ", without weights"));
  return result;
}

}  // namespace

const Choice kFormat{"--format", kFormatNames};

CommandResult export_design(const ExportOptions& options, const Observer& observer) {
  return guarded(observer, [&] {
    kFormat.check(options.format);
    check_paths({{"DESIGN", options.design}, {"--arch", options.architecture.arch}}, {{"--output", options.output}});
    if (!options.tiles.empty() && options.format != "gds")
      throw InputError("--format " + options.format + " has no vias to draw", "--format gds, or no --tiles");
    return succeeded(write_export(options));
  });
}

}  // namespace hardwire::api
