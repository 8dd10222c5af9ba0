// hardwire compile
#include "compiler/emit/compile.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "compiler/quantize/text.h"
#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/output.h"
#include "models/support/progress.h"
#include "tools/cli/design_options.h"
#include "tools/cli/terminal.h"

namespace hardwire {
namespace {

class CompileCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        model_argument(model_),
        text("-o,--output", "CHIP", output_, "The image folder to write. It replaces only an older image")
            .output(image_output),
        flag("--force", force_,
             "Replace an image with better weights or of another model, or an unfinished calibration"),
        design_.arch_option(),
        design_.set_option(),
        choice("--weights", {"checkpoint", "random", "none"}, weights_,
               "What fills the ROM (default: the checkpoint, if there is one)"),
        choice("--method", {"nearest", "calibrated"}, method_, "How a checkpoint is rounded (default: calibrated)"),
        text("--calibration", "FILE", calibration_, "Text to calibrate on (default: text that the model samples)")
            .input(),
        seed(quantize_.seed, "Seeds random weights, and sampled calibration text (default: 0)"),
        threads(quantize_.threads),
        choice("--emit", {"llm", "fabric"}, emit_, "Print the IR in this dialect; without -o, from the shape alone")};
  }

  Result run(bool /*json*/) override {
    if (!output_ && emit_.empty()) throw InputError("compile needs a folder to write", "-o CHIP");
    if (output_) {
      on_interrupt("a hidden folder beside " + *output_ + ", whose name ends in .unfinished, may hold work so far",
                   "the same command again, or delete that folder");
    }
    refuse_image(model_);
    const Architecture arch = design_.architecture();
    if (!output_ && (!weights_.empty() || !method_.empty() || calibration_)) {
      throw InputError("without -o, --emit reads no weights, so --weights, --method and --calibration cannot apply",
                       "-o CHIP");
    }
    const Model model = open_model(model_);
    const auto fetch = [&](Need need) -> const Model& {
      fetch_files(model, need);
      return model;
    };
    CompileOptions options{.weights = weights_of(model), .fetch = fetch, .force = force_};
    if (!emit_.empty()) options.emit = emit_ == "llm" ? Dialect::kLlm : Dialect::kFabric;

    Compiled compiled;
    if (output_) {
      compiled = compile(model, arch, std::move(options), *output_);
    } else {
      compiled = {{.design = lower(model, arch), .provenance = provenance_of(model)},
                  lower_to_text(model, arch, *options.emit)};
    }

    Result result;
    result.add_chip(compiled.image.design, compiled.image.provenance);
    if (output_) result.say("Image", *output_);
    if (!emit_.empty()) {
      result.json()["ir"] = compiled.ir;
      result.say_only(compiled.ir);
    }
    return result;
  }

 private:
  std::optional<QuantizeOptions> weights_of(const Model& model) const {
    const bool wants_checkpoint = (model.has_weights && model.shape.is_dense()) || !method_.empty() || calibration_;
    if (model.has_weights && !wants_checkpoint && weights_.empty() && output_) {
      warn(model.name + " is a mixture of experts, whose values are not implemented: its checkpoint is not read");
    }
    const std::string weights = !weights_.empty() ? weights_ : wants_checkpoint ? "checkpoint" : "none";
    if (weights != "checkpoint" && !method_.empty())
      throw InputError("--method rounds a checkpoint, and --weights is " + weights);
    if (calibration_ && (weights != "checkpoint" || method_ == "nearest")) {
      throw InputError("--calibration needs --method calibrated and a checkpoint");
    }
    if (weights == "none") return std::nullopt;
    require_values(model.shape, model.name);
    QuantizeOptions options = quantize_;
    if (calibration_) options.calibration = CalibrationText{*calibration_, read_text(*calibration_, kMaxTextBytes)};
    if (method_ == "nearest") options.method = QuantizeMethod::kNearest;
    if (weights == "random") options.method = QuantizeMethod::kRandom;
    return options;
  }

  std::string model_, weights_, method_, emit_;
  std::optional<std::string> output_, calibration_;
  bool force_ = false;
  DesignOptions design_;
  QuantizeOptions quantize_;
};

}  // namespace

std::unique_ptr<Command> compile_command() { return std::make_unique<CompileCommand>(); }

}  // namespace hardwire
