// hardwire run
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "models/chat/chat_template.h"
#include "models/support/error.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "models/tokenizer/generation_config.h"
#include "models/tokenizer/reply_text.h"
#include "sim/card/timeline.h"
#include "sim/execute/executor.h"
#include "tools/cli/command.h"
#include "tools/cli/rtl_options.h"
#include "tools/cli/terminal.h"
#include "tools/measure/fault_counts.h"
#include "tools/measure/simulate.h"

namespace hardwire {
namespace {

constexpr int kDefaultMaxTokens = 256;

std::vector<int> parse_ids(const std::string& list) {
  const Words items = split_list(list);
  std::vector<int> ids(items.size());
  std::ranges::transform(items, ids.begin(),
                         [](const std::string& id) { return parse_count("an id in --token-ids", id, 0, kNoLimit); });
  return ids;
}

// The reply as it arrives: text, or ids for a chip without a tokenizer.
struct Reply {
  std::optional<ReplyText> stream;
  bool echo = false;
  std::vector<int> ids;
  std::string text;
  bool stopped = false;

  void add(const Output& output) {
    ids.push_back(*output.token);
    stopped = output.finish == Finish::kStopId;
    std::string chunk = fmt::format("{} ", ids.back());
    if (stream) {
      text += chunk = stream->push(ids.back(), stopped, output.finish.has_value());
      stopped |= stream->found_stop_string();
    }
    if (echo) print(stopped || output.finish ? chunk + "\n" : chunk);
  }
};

class RunCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {argument("CHIP", chip_, "A chip image with weights"),
            text("--prompt", "TEXT", prompt_, "Text to continue"),
            text("--token-ids", "1,2,3", token_ids_, "The prompt as ids"),
            flag("--chat", chat_, "Put the prompt in the model's chat template, as the user's turn"),
            count("--max-tokens", request_.max_tokens, 1, kNoLimit,
                  "The longest reply (default: 256, or what the KV capacity leaves)"),
            flag("--ignore-eos", ignore_eos_, "Go on past the model's stop tokens and stop strings"),
            real("--temperature", request_.temperature,
                 "Divides the logits before the draw; 0 takes the best one (default: 0)"),
            count("--top-k", request_.top_k, 0, kNoLimit,
                  "Draw from this many of the best logits (default: sampler.candidates)"),
            real("--top-p", request_.top_p,
                 "Draw from the best logits that hold this share of the probability (default: 1)"),
            seed(request_.seed, "Seeds the sampler (default: 0)"),
            threads(threads_),
            faults(faults_),
            rtl_.rtl_option(),
            rtl_.waves_option(),
            timeline_file(timeline_file_)};
  }

  Result run(bool json) override {
    if (prompt_.has_value() == token_ids_.has_value())
      throw InputError("run needs either --prompt or --token-ids", "--prompt \"Once upon a time\"");
    if (chat_ && !prompt_) throw InputError("--chat needs --prompt, not --token-ids");
    const Image image = open_image(chip_);
    image.require_rom();
    const Design& design = image.design;
    Reply reply{.echo = !json};
    complete_request(image, reply);

    const Rom rom(image.rom_file(), design.program);
    Executor executor(design, rom, threads_);
    Timeline timeline;
    FaultCounts fault_counts;
    Instruments instruments{.executor = &executor,
                            .timeline = timeline_file_ ? &timeline : nullptr,
                            .faults = faults_.value_or(Faults()),
                            .fault_counts = &fault_counts};
    const RunningRtl rtl = rtl_.start(design, rom, instruments);
    double first_token_s = 0;
    const Stopwatch watch;
    instruments.listener = [&](const Output& output) {
      if (reply.ids.empty()) first_token_s = watch.seconds();
      reply.add(output);
    };
    instruments.has_enough = [&] { return reply.stopped; };
    const Performance performance = simulate(design, {&request_, 1}, instruments);
    const double wall_s = watch.seconds();
    if (timeline_file_) timeline.write(*timeline_file_);

    const Workload workload{static_cast<int>(request_.prompt.size()), static_cast<int>(reply.ids.size())};
    Result result;
    result.add_chip(design, image.provenance);
    result.add_performance(workload, performance, rtl.chip ? "rtl" : "cycle", wall_s);
    result.add_power_and_cost(design, performance.activity, performance.simulated_s, workload.output_tokens);
    const double decode_per_s = (workload.output_tokens - 1) / (wall_s - first_token_s);
    Json& simulation = result.json()["simulation"];
    simulation["host_prefill_tokens_per_s"] = workload.input_tokens / first_token_s;
    simulation["host_decode_tokens_per_s"] = performance.has_tpot() ? Json(decode_per_s) : Json();
    result.json()["output"] = {{"token_ids", reply.ids},
                               {"text", reply.stream ? Json(reply.text) : Json()},
                               {"finish", reply.stopped ? "stop" : "length"},
                               {"saturations", rtl.chip ? Json() : Json(executor.saturations().total())}};
    if (const int64_t saturated = executor.saturations().total()) warn(with_commas(saturated) + " values saturated");

    // Standard output holds the reply alone.
    result.say_only("");
    if (faults_) add_faults(result, fault_counts);
    if (!json) tell(result.text());
    result.say_only("");
    if (!json && performance.has_tpot()) {
      tell(fmt::format("[{} tokens: {} tok/s on the simulated chip, {} tok/s on this computer]\n",
                       workload.output_tokens, figure(1e6 / performance.tpot_us()), figure(decode_per_s)));
    }
    if (!json && rtl.lockstep) {
      tell(fmt::format("[the RTL matched the model in all {} instructions]\n", with_commas(rtl.lockstep->compared())));
    }
    return result;
  }

 private:
  void complete_request(const Image& image, Reply& reply) {
    const Design& design = image.design;
    if (token_ids_) request_.prompt = parse_ids(*token_ids_);
    GenerationConfig generation;
    if (image.has_tokenizer()) {
      const Tokenizer tokenizer(image.tokenizer_folder());
      if (prompt_) {
        request_.prompt = chat_ ? ChatTemplate(image.tokenizer_folder()).encode({{"user", *prompt_}}, tokenizer)
                                : tokenizer.encode(*prompt_);
      }
      generation = read_generation_config(image.tokenizer_folder(), tokenizer);
      generation.warn_of_not_applied();
      reply.stream.emplace(tokenizer, chat_ ? std::span<const int>() : request_.prompt,
                           ignore_eos_ ? Words() : generation.stop_strings);
    } else if (prompt_) {
      throw InputError(chip_ + " has no tokenizer, as its model had no tokenizer.json", "--token-ids");
    }

    const auto prompt_tokens = static_cast<int>(request_.prompt.size());
    const int asked = request_.max_tokens;
    if (asked == 0) request_.max_tokens = std::clamp(design.arch.kv.tokens - prompt_tokens, 1, kDefaultMaxTokens);
    stop_at_context(design, request_);
    if (!ignore_eos_) request_.stop_ids = generation.stop_ids(design.model.stop_ids, design.program.vocabulary);
    check_request(design, request_);
    if (image.provenance.weights == "random") warn("this chip has RANDOM WEIGHTS, so what it says means nothing");
    if (request_.max_tokens < asked) {
      warn(fmt::format("the model's context of {} tokens leaves room for a reply of {}",
                       with_commas(design.model.max_positions), with_commas(request_.max_tokens)));
    }
  }

  std::string chip_;
  std::optional<std::string> prompt_, token_ids_, timeline_file_;
  bool chat_ = false, ignore_eos_ = false;
  int threads_ = 0;
  Request request_;
  std::optional<Faults> faults_;
  RtlChoice rtl_;
};

}  // namespace

std::unique_ptr<Command> run_command() { return std::make_unique<RunCommand>(); }

}  // namespace hardwire
