// hardwire eval
#include "tools/api/eval.h"

#include "tools/cli/command.h"
#include "tools/cli/shared_options.h"

namespace hardwire {
namespace {

class EvalCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        argument("CHIP", options_.chip, "A chip image with weights"),
        text("--reference", "MODEL", options_.reference, "The checkpoint to compare with, run in float").required(),
        text("--text", "FILE", options_.text, "UTF-8 text that calibration did not see").required(),
        count(api::kContext, options_.context, "Tokens in a window (default: 512, or the model's or chip's limit)"),
        count(api::kMaxWindows, options_.max_windows, "Stop after this many windows (default: all)"),
        text("--save-routing", "FILE", options_.save_routing, "Write the load on each expert, for sim --routing"),
        text("--adapter", "FOLDER", options_.adapter, "A PEFT adapter, which the chip loads and the reference merges"),
        flag("--no-breakdown", options_.no_breakdown, "Skip tracing the loss to its causes and layers"),
        real(api::kRomFaults, options_.rom_faults,
             "Also measure chips in which each ROM bit is wrong with this chance"),
        count(api::kChips, options_.chips, "Faulty chips to draw (default: 4)"),
        count(api::kRepairWords, options_.repair_words, "ROM words that SRAM can replace (default: 1,024)"),
        seed(options_.seed, "Seeds the faults (default: 0)"),
        threads_option(options_.threads)};
  }

  api::CommandResult run(bool /*json*/) override { return api::eval(options_); }

 private:
  api::EvalOptions options_;
};

}  // namespace

std::unique_ptr<Command> eval_command() { return std::make_unique<EvalCommand>(); }

}  // namespace hardwire
