#include "tools/api/eval.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string_view>
#include <utility>
#include <vector>

#include "compiler/import/model.h"
#include "models/support/error.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "models/tokenizer/tokenizer.h"
#include "tools/api/internal.h"
#include "tools/api/rom_faults.h"
#include "tools/eval/breakdown.h"
#include "tools/measure/measured_routing.h"
#include "tools/measure/simulate.h"

namespace hardwire::api {
namespace {

// Stores the mean and its standard error under `key`, and returns both as text.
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

// The tokens in one window.
int context_of(const EvalOptions& options, const Design& design, const Model& model) {
  const int capacity = design.arch.longest_context();
  const int context =
      options.context.value_or(std::clamp(std::min(model.shape.max_positions, capacity), 2, kDefaultContext));
  if (context > capacity) {
    throw InputError(
        fmt::format("--context is {}, and the chip's {} is {}", context, design.arch.context_setting(), capacity),
        fmt::format("--context {}", capacity));
  }
  warn_of_length(design, context);
  return context;
}

Result evaluate(const EvalOptions& options) {
  const Image image = open_chip(options.chip);
  image.require_rom();
  const int active = active_experts(image.design);
  if (options.save_routing && active == 0) {
    throw InputError(fmt::format("--save-routing needs a mixture of experts, and {} is dense", image.design.model.name),
                     "leave --save-routing out");
  }
  refuse_image(options.reference);
  const std::vector<uint32_t> adapter =
      options.adapter ? open_adapter(image, *options.adapter) : std::vector<uint32_t>();
  Model model = open_model(options.reference);
  require_values(model.shape, options.reference);
  check_same_shape(image.design, model.shape);
  fetch_files(model, Need::kWeights);
  if (options.adapter && !model.adapter.empty()) {
    throw InputError(options.reference + " has an adapter of its own, so --adapter cannot add another",
                     "the base model as --reference");
  }
  if (options.adapter) add_adapter(model, *options.adapter, parse_config);
  const Checkpoint checkpoint(model);
  const int context = context_of(options, image.design, model);
  const std::vector<Window> windows =
      read_windows(Tokenizer(image.has_tokenizer() ? image.tokenizer_folder() : model.folder), options.text, context,
                   options.max_windows.value_or(kNoLimit));
  if (image.provenance.weights == "random")
    warn("this chip has RANDOM WEIGHTS, so these figures say nothing of the model");

  const int threads = options.threads.value_or(0);
  const Rom rom(image.rom_file(), image.design.program);
  const Accuracy accuracy = measure_accuracy(image.design, rom, checkpoint, windows, threads, adapter);
  Result result;
  result.add_chip(image);
  result.json()["accuracy"] = {
      {"reference", model.name}, {"context", context}, {"windows", windows.size()}, {"tokens", accuracy.tokens}};
  result.json()["accuracy"]["chip_id"] = fmt::format("{:016x}", image.design.identity);
  result.say("Text",
             fmt::format("{}: {} tokens predicted, in {} of up to {}", options.text, with_commas(accuracy.tokens),
                         windows.size() == 1 ? "one window" : with_commas(std::ssize(windows)) + " windows", context));
  add_accuracy(result, accuracy);
  if (active > 0) {
    const MeasuredRouting routing{image.design.model.name, accuracy.tokens, active, accuracy.expert_counts};
    add_routing_summary(result, routing);
    if (options.save_routing) write_output(*options.save_routing, routing_output(), to_text(routing));
  }
  if (options.rom_faults) {
    add_rom_faults(result, options, image.design, rom, accuracy.kl_divergence.mean, [&](const Rom& faulty) {
      return measure_accuracy(image.design, faulty, checkpoint, windows, threads, adapter).kl_divergence.mean;
    });
  }
  // The breakdown compares the ROM with the reference's weights, which an adapter has changed.
  if (options.adapter) {
    result.json()["accuracy"]["adapter"] = *options.adapter;
    return result;
  }
  if (!options.no_breakdown)
    add_breakdown(result, measure_breakdown(image.design, rom, checkpoint, windows.front(), threads));
  return result;
}

}  // namespace

CommandResult eval(const EvalOptions& options, const Observer& observer) {
  return guarded(observer, [&] {
    kContext.check(options.context);
    kMaxWindows.check(options.max_windows);
    kThreads.check(options.threads);
    kRomFaults.check(options.rom_faults);
    kChips.check(options.chips);
    kRepairWords.check(options.repair_words);
    if (!options.rom_faults && (options.chips || options.repair_words))
      throw InputError("--chips and --repair-words need faults", "--rom-faults 1e-6");
    check_paths({{"CHIP", options.chip},
                 {"--reference", options.reference},
                 {"--text", options.text},
                 {"--adapter", options.adapter}},
                {{"--save-routing", options.save_routing, routing_output}});
    return succeeded(evaluate(options));
  });
}

}  // namespace hardwire::api
