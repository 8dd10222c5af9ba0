// hardwire compile
#include "tools/api/compile.h"

#include "tools/cli/command.h"
#include "tools/cli/shared_options.h"
#include "tools/cli/terminal.h"

namespace hardwire {
namespace {

class CompileCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        model_argument(options_.model),
        text("-o,--output", "CHIP", options_.output, "The image folder to write. Only an earlier image is overwritten"),
        flag("--force", options_.force,
             "Overwrite even better weights, another model's image, or an unfinished calibration"),
        arch_option(options_.architecture),
        set_option(options_.architecture),
        draft_option(options_.architecture),
        text("--base", "CHIP", options_.base,
             "Use the dies of this image, so that only the programmable masks are new"),
        comma_list("--headroom-for", "MODEL,...", options_.headroom_for, "Build a base that takes these models too"),
        real(api::kHeadroom, options_.headroom, "Deepen each of the base's memories by this share, such as 0.1"),
        choice(api::kWeights, options_.weights, "What fills the ROM (default: the checkpoint, if there is one)"),
        choice(api::kMethod, options_.method, "How a checkpoint is quantised (default: calibrated)"),
        text("--calibration", "FILE", options_.calibration,
             "Text to calibrate on (default: text that the model samples)"),
        count(api::kCalibrationTokens, options_.calibration_tokens,
              "Tokens to calibrate on (default: by the model's width)"),
        text("--calibration-cache", "FOLDER", options_.calibration_cache,
             "Keep the calibration there, for other bit widths"),
        real(api::kMaxKl, options_.max_kl, "Write no image, and fail, if the closing check gives a higher KL"),
        seed(options_.seed, "Seeds random weights, and sampled calibration text (default: 0)"),
        threads_option(options_.threads),
        choice(api::kEmit, options_.emit, "Print the IR in this dialect; without -o, no weights are read")};
  }

  api::CommandResult run(bool /*json*/) override {
    if (options_.output) {
      on_interrupt(
          "a hidden folder beside " + *options_.output + ", whose name ends in .unfinished, may hold work so far",
          "the same command again, or delete that folder");
    }
    return api::compile(options_);
  }

 private:
  api::CompileOptions options_;
};

}  // namespace

std::unique_ptr<Command> compile_command() { return std::make_unique<CompileCommand>(); }

}  // namespace hardwire
