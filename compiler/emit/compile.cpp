// Writes a chip image.
#include "compiler/emit/compile.h"

#include <fmt/core.h>

#include <cmath>

#include "compiler/emit/replace.h"
#include "compiler/quantize/lora.h"
#include "models/checkpoint/checkpoint.h"
#include "models/image/design_check.h"
#include "models/isa/format.h"
#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/output.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "models/tokenizer/generation_config.h"
#include "models/tokenizer/tokenizer.h"

namespace hardwire {
namespace {

void check_has_values(const Design& design) {
  const Architecture& arch = design.arch;
  if (arch.constant_memory() == Memory::kOffDie)
    throw InputError("a design with weights.memory hbm can only be timed", "--weights none");
  for (const Matrix& matrix : design.program.matrices) {
    if (matrix.columns <= kMaxColumns) continue;
    throw InputError(fmt::format("{} has {} columns, and exact values allow at most {}", matrix.name,
                                 with_commas(matrix.columns), with_commas(kMaxColumns)),
                     "--weights none");
  }
}

// Returns the number of ids that the tokenizer knows.
int copy_tokenizer(const Model& model, const std::filesystem::path& folder) {
  if (model.folder.empty() || !Tokenizer::exists_in(model.folder)) return kAllTokens;
  std::filesystem::create_directory(folder);
  for (const auto& file : Tokenizer::files_in(model.folder))
    write_file(folder / file.filename(), MappedFile(file).text());
  const Tokenizer tokenizer(model.folder);
  read_generation_config(model.folder, tokenizer).warn_of_not_applied();
  return tokenizer.id_count();
}

// The shape's own widths are known to fit by now.
Plan plan_calibrated(const Model& model, const Architecture& arch, const BaseOptions& base, const Recipe& recipe,
                     int known_tokens) {
  try {
    return plan(model, arch, base, recipe, known_tokens);
  } catch (const DoesNotFit& error) {
    throw DoesNotFit(
        std::string("with the widths that calibration chose, ") + error.what(),
        "--set weights.budget_bits=none, or a smaller budget, which keep the calibration; " + error.hint());
  }
}

}  // namespace

Provenance provenance_of(const Model& model, const std::optional<QuantizeOptions>& weights) {
  Provenance provenance{.revision = model.revision, .adapter = model.adapter};
  if (weights && weights->method == QuantizeMethod::kRandom) {
    provenance.weights = "random";
  } else if (weights) {
    provenance.weights = "checkpoint";
    provenance.method = weights->method == QuantizeMethod::kNearest ? "nearest" : "calibrated";
  }
  return provenance;
}

Image shape_image(const Model& model, Design design) {
  Image image{.design = std::move(design), .provenance = provenance_of(model), .model_config = model.config};
  if (image.design.draft) image.set_draft(shape_image(*model.draft, *image.design.draft));
  return image;
}

Compiled compile(const Model& model, const Architecture& arch, CompileOptions options,
                 const std::filesystem::path& path) {
  if (options.weights) require_values(model.shape, model.name);
  // Whether the design fits hardly depends on the weights, so check that before fetching and quantising them.
  Plan planned = plan(model, arch, options.base, {}, kAllTokens);
  Image image{
      .design = planned.design, .provenance = provenance_of(model, options.weights), .model_config = model.config};
  if (options.weights) check_has_values(image.design);
  DraftOutput draft(path, image_output());
  image.folder = draft.path();
  std::optional<ReplacementGuard> guard;
  if (!options.force) guard.emplace(path, draft.work_folder()).check_plan(image);

  std::optional<Image> draft_model;
  if (image.design.draft) {
    draft_model = compile(*model.draft, draft_model_architecture(image.design), {.weights = options.weights},
                          image.draft_folder())
                      .image;
    draft_model->folder = path / image.draft_folder().filename();
  }

  int known_tokens = kAllTokens;
  if (options.weights) {
    const bool is_random = options.weights->method == QuantizeMethod::kRandom;
    fetch_files(model, is_random ? Need::kTokenizer : Need::kWeights);
    if (!is_random) image.provenance.checkpoint = Checkpoint(model).check_values();
    if (options.weights->work_folder.empty()) options.weights->work_folder = draft.work_folder();
    options.weights->moves_biases = !arch.has_lora();
    if (guard) guard->check_weights(image, model, *options.weights);
    known_tokens = copy_tokenizer(model, image.tokenizer_folder());
    planned = plan_calibrated(model, arch, options.base, choose_recipe(model, arch, *options.weights), known_tokens);
    image.design = planned.design;
    if (!planned.has_own_widths && !planned.recipe.losses.empty())
      warn("the widths that calibration chose do not fit the base, so the chip has the widths that it was built for");
    const Balance balance = write_rom(image.design, model, *options.weights, image.rom_file());
    if (!is_random && arch.has_lora())
      write_folded_gains(image.design, Checkpoint(model), balance, image.folded_gains_file());
    if (!is_random && options.check) image.check = options.check(image);
  }
  if (draft_model) {
    image.set_draft(*std::move(draft_model));
    check_speculation(image.design);  // The tokenizers have now settled both vocabularies.
  }
  image.design.identity = seal_image(image);
  const bool passes = !image.check || image.check->kl_divergence <= options.max_kl.value_or(HUGE_VAL);
  if (passes) draft.publish();
  image.folder = path;
  const std::string ir =
      options.emit ? lower_to_text(model, planned.arch, *options.emit, planned.recipe, known_tokens) : "";
  return {image, ir, planned.recipe, passes};
}

}  // namespace hardwire
