#include "tools/api/internal.h"

#include <fmt/core.h>

#include <filesystem>
#include <system_error>

#include "compiler/emit/compile.h"
#include "compiler/floorplan/redraw.h"
#include "compiler/import/model.h"
#include "compiler/quantize/lora.h"
#include "models/physical/fit.h"
#include "models/support/error.h"
#include "models/support/output.h"
#include "models/support/progress.h"
#include "tools/choose/choose.h"
#include "tools/measure/measured_routing.h"

namespace hardwire::api {
namespace {

void refuse_replacement(const PathOption& output, const PathOption& other) {
  if (!would_replace(*output.path, *other.path)) return;
  throw InputError(fmt::format("{} would replace {}, which is given as {}", output.option, *other.path, other.option),
                   "another name for " + output.option);
}

}  // namespace

void check_paths(const std::vector<PathOption>& inputs, const std::vector<PathOption>& outputs) {
  for (const PathOption& output : outputs) {
    if (!output.path) continue;
    if (output.path->empty()) throw InputError(output.option + " is empty, and must be a path");
    if (output.kind != nullptr) check_output(*output.path, output.kind());
    for (const PathOption& input : inputs) {
      std::error_code ignored;  // An input that does not exist may be the name of a preset.
      if (input.path && std::filesystem::exists(*input.path, ignored)) refuse_replacement(output, input);
    }
    for (const PathOption& other : outputs) {
      if (other.path && &other != &output) refuse_replacement(output, other);
    }
  }
}

Architecture architecture_of(const ArchitectureOptions& options) {
  std::vector<std::string> set = options.set;
  if (options.draft) set.insert(set.begin(), "speculation.method=draft");
  Architecture arch = options.arch ? load_architecture(*options.arch, set) : default_architecture(set);
  if (options.draft && arch.speculation.method != Speculation::kDraft)
    throw InputError("--draft needs speculation.method to be draft", "leave out one of the two");
  return arch;
}

Model open_with_draft(const std::string& model, const ArchitectureOptions& options) {
  Model opened = open_model(model);
  if (!options.draft) return opened;
  refuse_image(*options.draft);
  opened.draft = std::make_shared<const Model>(open_model(*options.draft));
  return opened;
}

Image open_chip(const std::string& folder) {
  Image image = open_redrawn(folder);
  // Such a chip still has its tokens and cycles, and its owner needs its figures to see how far off it is.
  for (const Misfit& misfit : misfits(image.design))
    warn(fmt::format("{} could not be built as it is: {}. Compile it again; try {}", folder, misfit.reason,
                     misfit.remedy));
  return image;
}

Image open_design(const std::string& design, const ArchitectureOptions& options,
                  const std::optional<std::string>& routing_file) {
  const MeasuredRouting routing = routing_file ? read_routing(*routing_file) : MeasuredRouting{};
  const auto route = [&](Design& routed) {
    if (routing_file) apply_routing(routing, *routing_file, routed);
  };
  if (!is_image(design)) {
    const Architecture arch = architecture_of(options);
    const Model model = open_with_draft(design, options);
    Image image = shape_image(model, lower(model, resolve_autos(model, arch, route)));
    route(image.design);
    return image;
  }
  if (options.draft)
    throw InputError(design + " is already compiled, so --draft cannot change it", "the model in its place");
  if (options.arch || !options.set.empty()) {
    throw InputError(design + " is already compiled, so --arch and --set cannot change it", "the model in its place");
  }
  Image image = open_chip(design);
  route(image.design);
  return image;
}

std::vector<uint32_t> open_adapter(const Image& image, const std::string& folder) {
  if (!image.design.arch.has_lora()) {
    throw InputError(image.folder.string() + " has no LoRA unit, so it cannot load an adapter",
                     "compile it with --set lora.rank=16");
  }
  if (image.provenance.weights != "checkpoint")
    throw InputError(image.folder.string() + " has random weights, for which no adapter was trained");
  Model model = parse_config(image.model_config, "the image's model.json");
  add_adapter(model, folder, parse_config);
  return compile_adapter(image, model);
}

void refuse_image(const std::string& model) {
  if (is_image(model))
    throw InputError(model + " is a chip image, not a model", "the checkpoint that it was compiled from");
}

void warn_of_random_weights(const Image& image) {
  if (image.provenance.weights == "random") warn("this chip has RANDOM WEIGHTS, so what it says means nothing");
}

}  // namespace hardwire::api
