// hardwire eval
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/support/error.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "models/tokenizer/tokenizer.h"
#include "tools/cli/design_options.h"
#include "tools/eval/breakdown.h"
#include "tools/measure/simulate.h"

namespace hardwire {
namespace {

// Puts the mean and its standard error under `key`, and gives them as text.
std::string add_measured(Json& accuracy, const char* key, const Measured& value) {
  accuracy[key] = value.mean;
  accuracy["standard_errors"][key] = value.standard_error ? Json(*value.standard_error) : Json();
  return fmt::format("{:.5g}", value.mean) +
         (value.standard_error ? fmt::format(" ± {:.2g}", *value.standard_error) : "");
}

void add_accuracy(Result& result, const Accuracy& accuracy) {
  Json& json = result.json()["accuracy"];
  const auto say = [&](std::string_view label, std::string_view name, const char* key, const Measured& value) {
    result.say(label, fmt::format("{:<24}{}", name, add_measured(json, key, value)));
  };
  say("Accuracy", "perplexity", "perplexity", accuracy.perplexity);
  say("", "in float", "reference_perplexity", accuracy.reference_perplexity);
  say("", "ratio", "perplexity_ratio", accuracy.perplexity_ratio);
  say("", "KL divergence, nats", "kl_divergence", accuracy.kl_divergence);
  say("", "top-1 agreement", "top1_agreement", accuracy.top1_agreement);
  std::vector<std::string> saturated;
  for (int kind = 0; kind < Saturations::kKinds; ++kind) {
    const int64_t count = json["saturations"][std::string(Saturations::kNames[kind])] =
        accuracy.saturations.counts[kind];
    if (count > 0) saturated.push_back(fmt::format("{} in {}", with_commas(count), Saturations::kNames[kind]));
  }
  result.say("", fmt::format("{:<24}{}", "saturated values", saturated.empty() ? "none" : join(saturated)));
}

void add_breakdown(Result& result, const Breakdown& breakdown) {
  Json& json = result.json()["accuracy"]["breakdown"];
  json = {{"tokens", breakdown.tokens},
          {"kl_divergence", breakdown.kl_divergence},
          {"by_cause",
           {{"weights", breakdown.weights},
            {"activations", breakdown.activations},
            {"kv", breakdown.kv},
            {"tables", breakdown.tables}}}};
  result.say("Causes", fmt::format("KL of each alone on the first {} tokens, where the whole chip's is {:.6f}",
                                   breakdown.tokens, breakdown.kl_divergence));
  for (const auto& [cause, divergence] : json["by_cause"].items()) {
    result.say("", fmt::format("  {:<13}{:9.6f}", cause, divergence.get<double>()));
  }
  result.say("Layers", "KL of each alone, and the residual stream's error so far");
  for (const LayerLoss& layer : breakdown.layers) {
    json["by_layer"].push_back(
        {{"name", layer.name}, {"kl_divergence", layer.kl_divergence}, {"stream_error", layer.stream_error}});
    result.say("", fmt::format("  {:<13}{:9.6f} {:6.1f}%", layer.name, layer.kl_divergence, 100 * layer.stream_error));
  }
}

class EvalCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        argument("CHIP", chip_, "A chip image with weights"),
        text("--reference", "MODEL", reference_, "The checkpoint to compare with, run in float").required(),
        text("--text", "FILE", text_, "UTF-8 text that calibration did not see").required(),
        count("--context", context_, 2, kNoLimit, "Tokens in a window (default: 512, or the model's or chip's limit)"),
        count("--max-windows", max_windows_, 1, kNoLimit, "Stop after this many windows (default: all)"),
        threads(threads_)};
  }

  Result run(bool /*json*/) override {
    const Image image = open_image(chip_);
    image.require_rom();
    refuse_image(*reference_);
    const Model model = open_model(*reference_);
    require_values(model.shape, *reference_);
    check_same_shape(image.design, model.shape);
    fetch_files(model, Need::kWeights);
    const Checkpoint checkpoint(model);
    const std::vector<Window> windows = choose_windows(image, model);
    if (image.provenance.weights == "random")
      warn("this chip has RANDOM WEIGHTS, so these figures say nothing of the model");

    const Rom rom(image.rom_file(), image.design.program);
    const Accuracy accuracy = measure_accuracy(image.design, rom, checkpoint, windows, threads_);
    Result result;
    result.add_chip(image.design, image.provenance);
    result.json()["accuracy"] = {
        {"reference", model.name}, {"context", context_}, {"windows", windows.size()}, {"tokens", accuracy.tokens}};
    result.say("Text", fmt::format("{}: {} tokens predicted, in {} of up to {}", *text_, with_commas(accuracy.tokens),
                                   windows.size() == 1 ? "one window" : with_commas(std::ssize(windows)) + " windows",
                                   context_));
    add_accuracy(result, accuracy);
    add_breakdown(result, measure_breakdown(image.design, rom, checkpoint, windows.front(), threads_));
    return result;
  }

 private:
  std::vector<Window> choose_windows(const Image& image, const Model& model) {
    const int trained = model.shape.max_positions;
    const int capacity = image.design.arch.kv.tokens;
    if (context_ == 0) context_ = std::clamp(std::min(trained, capacity), 2, kDefaultContext);
    if (context_ > capacity) {
      throw InputError(fmt::format("--context is {}, and the chip's kv.tokens is {}", context_, capacity),
                       fmt::format("--context {}", capacity));
    }
    warn_of_length(image.design, context_);
    const Tokenizer tokenizer(image.has_tokenizer() ? image.tokenizer_folder() : model.folder);
    return read_windows(tokenizer, *text_, context_, max_windows_);
  }

  std::string chip_;
  std::optional<std::string> reference_, text_;
  int context_ = 0, max_windows_ = kNoLimit, threads_ = 0;
};

}  // namespace

std::unique_ptr<Command> eval_command() { return std::make_unique<EvalCommand>(); }

}  // namespace hardwire
