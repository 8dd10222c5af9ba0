// hardwire run
#include "tools/api/run.h"

#include "tools/cli/command.h"
#include "tools/cli/shared_options.h"
#include "tools/cli/terminal.h"

namespace hardwire {
namespace {

class RunCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {argument("CHIP", options_.chip, "A chip image with weights"),
            text("--prompt", "TEXT", options_.prompt, "Text to continue"),
            {"--token-ids", "1,2,3", "The prompt as token ids", Option::Takes::kOne,
             [this](const std::string& ids) { options_.token_ids = parse_counts(api::kTokenId, ids); }},
            flag("--chat", options_.chat, "Put the prompt in the model's chat template, as the user's turn"),
            count(api::kMaxTokens, options_.max_tokens,
                  "The longest reply (default: 256, or the room left in the KV cache)"),
            flag("--ignore-eos", options_.ignore_eos, "Continue past the model's stop tokens and stop strings"),
            real("--temperature", options_.temperature, "Sampling temperature; 0 is greedy decoding (default: 0)"),
            count(api::kTopK, options_.top_k,
                  "Sample from this many of the likeliest tokens (default: sampler.candidates)"),
            real("--top-p", options_.top_p,
                 "Sample from the likeliest tokens that have this total probability (default: 1)"),
            seed(options_.seed, "Seeds the sampler (default: 0)"),
            text("--adapter", "FOLDER", options_.adapter, "A PEFT adapter to load into the chip's LoRA unit"),
            threads_option(options_.threads),
            faults_option(options_.faults),
            comma_list("--rtl", "UNIT,...|chip", options_.rtl,
                       "Run units (tile, vector, attention, sampler) as RTL in lockstep with the C++ model, or run the "
                       "whole chip as RTL")
                .suggesting(api::rtl_names()),
            flag("--self-test", options_.self_test, "With --rtl chip: first check the signature of the weight ROMs"),
            text("--waves", "FILE", options_.waves, "Write the RTL's waveforms as an FST file"),
            timeline_option(options_.timeline)};
  }

  api::CommandResult run(bool json) override {
    if (!json) options_.on_text = print;
    return api::run(options_);
  }

 private:
  api::RunOptions options_;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<RunCommand>(); }

}  // namespace hardwire
