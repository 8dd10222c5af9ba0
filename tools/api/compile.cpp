#include "tools/api/compile.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "compiler/emit/compile.h"
#include "compiler/quantize/exact_grid.h"
#include "compiler/quantize/text.h"
#include "models/settings/draft.h"
#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/output.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "tools/api/base.h"
#include "tools/api/internal.h"
#include "tools/api/widths.h"
#include "tools/choose/choose.h"
#include "tools/eval/check.h"

namespace hardwire::api {
namespace {

constexpr const char* kWeightSources[] = {"checkpoint", "random", "none"};
constexpr const char* kMethodNames[] = {"nearest", "calibrated"};
constexpr const char* kDialectNames[] = {"llm", "fabric"};

void check(const CompileOptions& options) {
  kWeights.check(options.weights);
  kMethod.check(options.method);
  kThreads.check(options.threads);
  kEmit.check(options.emit);
  kCalibrationTokens.check(options.calibration_tokens);
  kMaxKl.check(options.max_kl);
  kHeadroom.check(options.headroom);
  check_paths({{"MODEL", options.model},
               {"--arch", options.architecture.arch},
               {"--draft", options.architecture.draft},
               {"--base", options.base},
               {"--calibration", options.calibration},
               {"--calibration-cache", options.calibration_cache}},
              {{"--output", options.output, image_output}});
  if (options.calibration_cache && (options.calibration_cache->empty() ||
                                    (options.output && would_replace(*options.output, *options.calibration_cache)))) {
    throw InputError(
        fmt::format("--calibration-cache is '{}', and must be a folder outside the image", *options.calibration_cache));
  }
  if (!options.output && !options.emit) throw InputError("compile needs a folder to write", "-o CHIP");
  refuse_image(options.model);
}

// The first that is given of the options that only calibration reads, or null.
const char* calibration_option(const CompileOptions& options) {
  if (options.calibration) return "--calibration";
  if (options.calibration_tokens) return "--calibration-tokens";
  return options.calibration_cache ? "--calibration-cache" : nullptr;
}

// How to fill the ROM. Empty for a chip that has only a shape.
std::optional<QuantizeOptions> weights_of(const CompileOptions& options, const Model& model) {
  const char* calibrates = calibration_option(options);
  const bool wants_checkpoint =
      (model.has_weights && model.shape.has_values()) || options.method || calibrates != nullptr || options.max_kl;
  if (model.has_weights && !wants_checkpoint && !options.weights && options.output) {
    warn(model.name + " has " + model.shape.timed_only +
         ", whose values are not implemented: its checkpoint is not read");
  }
  const std::string weights = options.weights.value_or(wants_checkpoint ? "checkpoint" : "none");
  if (weights != "checkpoint" && options.method)
    throw InputError("--method rounds a checkpoint, and --weights is " + weights);
  if (calibrates != nullptr && (weights != "checkpoint" || options.method == "nearest")) {
    throw InputError(std::string(calibrates) + " needs --method calibrated and a checkpoint");
  }
  if (weights != "checkpoint" && options.max_kl)
    throw InputError("--max-kl compares with a checkpoint, and --weights is " + weights);
  if (weights == "none") return std::nullopt;
  require_values(model.shape, model.name);
  QuantizeOptions quantize{.seed = options.seed,
                           .tokens = options.calibration_tokens.value_or(0),
                           .work_folder = options.calibration_cache.value_or(""),
                           .threads = options.threads.value_or(0)};
  if (options.calibration) {
    quantize.calibration = CalibrationText{*options.calibration, read_text(*options.calibration, kMaxTextBytes)};
  }
  if (options.method == "nearest") quantize.method = QuantizeMethod::kNearest;
  if (weights == "random") quantize.method = QuantizeMethod::kRandom;
  return quantize;
}

// Says which of a checkpoint's matrices the ROM holds as they were, and which were rounded.
void add_rounding(Result& result, const Model& model, const Design& design, int threads) {
  ThreadPool pool(threads);
  const GridSurvey grids = survey_grids(Checkpoint(model), design.program, pool);
  const int64_t rounded = std::ssize(design.program.matrices) - grids.kept_matrices;
  result.json()["rounding"] = {{"kept_matrices", grids.kept_matrices},
                               {"kept_weights", grids.kept_weights},
                               {"inexact_rows", grids.inexact_rows},
                               {"rounded_matrices", rounded},
                               {"rounded_grid_matrices", grids.lost_matrices}};
  const bool is_quantized = !model.quantization.empty();
  if (grids.kept_matrices > 0) {
    result.say("Weights", fmt::format("kept exactly on MXFP4's grid: {} of {} matrices, with {}", grids.kept_matrices,
                                      design.program.matrices.size(), counted(grids.kept_weights, "weight")));
    if (grids.inexact_rows > 0) {
      result.say("", fmt::format("except {} of their {} rows, whose smallest groups were rounded",
                                 with_commas(grids.inexact_rows), with_commas(grids.kept_rows)));
    }
    if (rounded > 0) {
      result.say("", fmt::format("rounded: the other {}{}", rounded,
                                 is_quantized ? ", dequantised first where they were quantised" : ""));
    }
  } else if (is_quantized) {
    result.say("Weights", "dequantised and rounded again");
  }
  if (grids.lost_matrices == 0) return;
  warn(fmt::format(
      "the checkpoint has {} of its matrices on MXFP4's grid, which this chip rounds again; {} keeps that grid exactly",
      grids.lost_matrices,
      design.arch.weights.bits < kGridBits ? fmt::format("--set weights.bits={}", kGridBits) : "--method nearest"));
}

struct CompiledModel : Compiled {
  Model model;
};

CompiledModel compile_model(const CompileOptions& options) {
  const BaseOptions base = base_options(options);
  const Architecture asked = base.existing ? with_overrides(base.existing->arch, options.architecture.set)
                                           : architecture_of(options.architecture);
  check_has_base(options, asked);
  if (!options.output &&
      (options.weights || options.method || calibration_option(options) != nullptr || options.max_kl)) {
    throw InputError(
        "without -o, --emit reads no weights, so --weights, --method, --max-kl and --calibration cannot apply",
        "-o CHIP");
  }
  const Model model = open_with_draft(options.model, options.architecture);
  hardwire::CompileOptions job{
      .weights = weights_of(options, model),
      .force = options.force,
      .check = [&](const Image& image) { return check_accuracy(image, model, options.threads.value_or(0)); },
      .max_kl = options.max_kl,
      .base = base};
  const Architecture arch = resolve_autos(model, asked);
  if (asked.weights.code_bits == kAuto && job.weights && job.weights->method != QuantizeMethod::kRandom) {
    warn(
        fmt::format("weights.code_bits=auto took {} for die.objective alone. The width also changes how weights are "
                    "rounded, so measure this chip with `hardwire eval`",
                    arch.weights.code_bits));
  }
  if (options.emit) job.emit = options.emit == "llm" ? Dialect::kLlm : Dialect::kFabric;
  if (options.output) return {hardwire::compile(model, arch, std::move(job), *options.output), model};
  const Plan planned = plan(model, arch, base, {}, kAllTokens);
  return {{shape_image(model, planned.design), lower_to_text(model, planned.arch, *job.emit, planned.recipe),
           planned.recipe},
          model};
}

}  // namespace

const Choice kWeights{"--weights", kWeightSources};
const Choice kMethod{"--method", kMethodNames};
const Choice kEmit{"--emit", kDialectNames};

CommandResult compile(const CompileOptions& options, const Observer& observer) {
  return guarded(observer, [&] {
    check(options);
    const CompiledModel compiled = compile_model(options);
    Result result;
    result.add_chip(compiled.image);
    if (compiled.recipe.base) add_base(result, options, compiled.model, compiled);
    const std::optional<AccuracyCheck>& checked = compiled.image.check;
    if (checked) {
      add_rounding(result, compiled.model, compiled.image.design, options.threads.value_or(0));
      add_widths(result, compiled.model, compiled);
    }
    if (compiled.is_written) result.say("Image", *options.output);
    if (options.emit) {
      result.json()["ir"] = compiled.ir;
      result.say_only(compiled.ir);
    }
    CommandResult done = succeeded(std::move(result));
    if (checked && !compiled.is_written) {
      done.status = Status::kFailed;
      done.error = fmt::format("the chip's KL is {:.4g}, and --max-kl is {}, so {} was not written",
                               checked->kl_divergence, *options.max_kl, *options.output);
      done.hint = remedy_for(compiled.image);
    }
    return done;
  });
}

}  // namespace hardwire::api
