// hardwire compile
#include "compiler/emit/compile.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "compiler/quantize/text.h"
#include "models/support/error.h"
#include "models/support/file.h"
#include "models/support/progress.h"
#include "rtl/registers/registers.h"
#include "tools/cli/design_options.h"
#include "tools/cli/terminal.h"

namespace hardwire {
namespace {

// The card refuses each request of such a model, which is better learnt before the long work on its weights.
void warn_of_stop_ids(const Model& model) {
  const size_t count = model.shape.stop_ids.size(), most = registers::Descriptor{}.stop_ids.size();
  if (count <= most) return;
  warn(
      fmt::format("{0} has {1} stop ids, and the card compares {2}: its chip will run only with --ignore-eos, unless "
                  "you keep at most {2} in the eos_token_id of config.json and generation_config.json together",
                  model.name, count, most));
}

class CompileCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        model_argument(model_),
        text("-o,--output", "CHIP", output_, "The image folder to write. It replaces only an older image"),
        design_.arch_option(),
        design_.set_option(),
        choice("--weights", {"checkpoint", "random", "none"}, weights_,
               "What fills the ROM (default: the checkpoint, if there is one)"),
        choice("--method", {"nearest", "calibrated"}, method_, "How a checkpoint is rounded (default: calibrated)"),
        text("--calibration", "FILE", calibration_, "Text to calibrate on (default: text that the model samples)"),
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
    CompileOptions options{.weights = weights_of(model), .fetch = [&](Need need) { return open_model(model_, need); }};
    if (!emit_.empty()) options.emit = emit_ == "llm" ? Dialect::kLlm : Dialect::kFabric;

    Compiled compiled;
    if (output_) {
      if (options.weights) warn_of_stop_ids(model);
      compiled = compile(model, arch, std::move(options), *output_);
    } else {
      compiled = {{.design = lower(model, arch)}, lower_to_text(model, arch, *options.emit)};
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
  DesignOptions design_;
  QuantizeOptions quantize_;
};

}  // namespace

std::unique_ptr<Command> compile_command() { return std::make_unique<CompileCommand>(); }

}  // namespace hardwire
