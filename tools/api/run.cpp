#include "tools/api/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iterator>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>
#include <span>
#include <utility>

#include "models/chat/chat_template.h"
#include "models/support/environment.h"
#include "models/support/error.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "models/tokenizer/generation_config.h"
#include "models/tokenizer/reply_text.h"
#include "rtl/export/self_test.h"
#include "runtime/driver/self_test.h"
#include "runtime/generation/defaults.h"
#include "sim/card/timeline.h"
#include "sim/execute/chip_values.h"
#include "sim/verilated/lockstep.h"
#include "sim/verilated/rtl_chip.h"
#include "tools/api/internal.h"
#include "tools/api/wave_files.h"
#include "tools/library/simulated_card.h"
#include "tools/measure/fault_counts.h"
#include "tools/measure/measured_routing.h"
#include "tools/measure/power_result.h"
#include "tools/measure/simulate.h"

namespace hardwire::api {
namespace {

constexpr int kDefaultMaxTokens = 256;

void check(const RunOptions& options) {
  if (options.token_ids) {
    for (const int id : *options.token_ids) kTokenId.check(id);
  }
  kMaxTokens.check(options.max_tokens);
  kTopK.check(options.top_k);
  kThreads.check(options.threads);
  check_paths({{"CHIP", options.chip}, {"--adapter", options.adapter}},
              {{"--waves", options.waves, waves_output}, {"--timeline", options.timeline, timeline_output}});
  if (options.prompt.has_value() == options.token_ids.has_value())
    throw InputError("run needs either --prompt or --token-ids", "--prompt \"Once upon a time\"");
  if (options.chat && !options.prompt) throw InputError("--chat needs --prompt, not --token-ids");
  if (options.waves && options.rtl.empty())
    throw InputError("--waves needs --rtl", "--timeline, for the simulated card");
  if (options.self_test && options.rtl != std::vector<std::string>{"chip"})
    throw InputError("--self-test needs --rtl chip, since only the RTL holds the ROMs' words", "--rtl chip");
}

// The reply so far.
struct Reply {
  std::optional<ReplyText> decoder;  // Empty for a chip without a tokenizer.
  std::vector<int> ids;
  std::string text;
  bool stopped = false;  // By a stop token or a stop string.

  // Returns the piece to show: the token's text, or its id if there is no decoder.
  std::string add(const Output& output) {
    ids.push_back(*output.token);
    stopped = output.finish == Finish::kStopId;
    std::string piece = fmt::format("{} ", ids.back());
    if (decoder) {
      text += piece = decoder->push(ids.back(), stopped, output.finish.has_value());
      stopped |= decoder->found_stop_string();
    }
    return stopped || output.finish ? piece + "\n" : piece;
  }
};

// Also gives `reply` its decoder, if the chip has a tokenizer.
Request make_request(const RunOptions& options, const Image& image, Reply& reply) {
  const Design& design = image.design;
  Request request{.prompt = options.token_ids.value_or(std::vector<int>()),
                  .temperature = options.temperature,
                  .top_k = options.top_k.value_or(0),
                  .top_p = options.top_p,
                  .seed = options.seed,
                  .adapter = options.adapter ? 1 : 0};
  if (options.prompt) image.require_tokenizer("--token-ids");
  GenerationConfig generation;
  if (image.has_tokenizer()) {
    const Tokenizer tokenizer(image.tokenizer_folder());
    if (options.prompt) {
      request.prompt = options.chat
                           ? ChatTemplate(image.tokenizer_folder()).encode({{"user", *options.prompt}}, tokenizer)
                           : tokenizer.encode(*options.prompt);
    }
    generation = read_generation_config(image.tokenizer_folder(), tokenizer);
    generation.warn_of_not_applied();
    reply.decoder.emplace(tokenizer, options.chat ? std::span<const int>() : request.prompt,
                          options.ignore_eos ? std::vector<std::string>() : generation.stop_strings);
  }

  const int kv_room = design.arch.longest_context() - static_cast<int>(request.prompt.size());
  request.max_tokens = options.max_tokens.value_or(std::clamp(kv_room, 1, kDefaultMaxTokens));
  apply_generation_defaults(design, generation, options.ignore_eos, request);
  check_request(design, request);
  warn_of_random_weights(image);
  if (request.max_tokens < options.max_tokens.value_or(0)) {
    warn(fmt::format("the model's context of {} tokens leaves room for a reply of {}",
                     with_commas(design.model.max_positions), with_commas(request.max_tokens)));
  }
  return request;
}

// The Verilated models of a run: some units in lockstep with the C++ model, the whole chip, or neither.
struct RtlModels {
  WaveFiles waves;  // Declared first, so that it publishes the files after the models have closed them.
  std::unique_ptr<Lockstep> lockstep;
  std::unique_ptr<RtlChip> chip;
};

std::set<Unit> units_named(const std::vector<std::string>& names) {
  std::set<Unit> units;
  for (std::string name : names) {
    if (name == "norm" || name == "rope" || name == "swiglu") name = "vector";
    const auto* found = std::ranges::find(kRtlUnitNames, name);
    if (found == std::end(kRtlUnitNames)) {
      throw InputError("--rtl cannot take '" + name + "' as a unit",
                       "any of tile, vector (or norm, rope, swiglu), attention and sampler; or chip alone");
    }
    units.insert(static_cast<Unit>(found - kRtlUnitNames));
  }
  return units;
}

// If $HARDWIRE_RTL names an exported chip, the run uses that export's ROM files as well as its sources.
std::filesystem::path exported_roms() {
  const std::filesystem::path folder = environment("HARDWIRE_RTL");
  return !folder.empty() && std::filesystem::is_directory(folder / "rom") ? folder / "rom" : "";
}

// On a machine of its own, so that the run's cycles do not include it. Returns a note.
std::string self_test(RtlChip& chip, const Design& design, const Rom& rom) {
  const SelfTest expected = expected_self_test(design, rom);
  {
    System system(design, chip.card(/*stall_share=*/0, expected.cycles));
    check_roms(system.bus(), design, expected.signature, expected.cycles);
  }
  chip.reset();
  return fmt::format("[{} ROMs passed their self-test, with signature {:08x}]\n", with_commas(expected.roms),
                     expected.signature);
}

// Builds the models and attaches them to `instruments`, which must already have its executor.
RtlModels start_rtl(const RunOptions& options, const Design& design, const Rom& rom, Instruments& instruments) {
  RtlModels rtl;
  const RtlOptions files{.rom_folder = exported_roms(), .waves = options.waves ? rtl.waves.begin(*options.waves) : ""};
  if (options.rtl == std::vector<std::string>{"chip"}) {
    rtl.chip = std::make_unique<RtlChip>(design, rom, files);
    instruments.card = rtl.chip->card();
  } else if (!options.rtl.empty()) {
    rtl.lockstep = std::make_unique<Lockstep>(design, rom, *instruments.executor, units_named(options.rtl), files);
    instruments.checker = rtl.lockstep.get();
  }
  rtl.waves.check();
  return rtl;
}

CommandResult generate(const RunOptions& options) {
  const Faults faults = options.faults ? parse_faults(*options.faults) : Faults();
  const Image image = open_chip(options.chip);
  image.require_rom();
  const Design& design = image.design;
  Reply reply;
  const Request request = make_request(options, image, reply);

  const std::vector<uint32_t> adapter =
      options.adapter ? open_adapter(image, *options.adapter) : std::vector<uint32_t>();
  ChipValues values(image, options.threads.value_or(0));
  Executor& executor = values.executor;
  Timeline timeline;
  FaultCounts fault_counts;
  Instruments instruments{.executor = &executor,
                          .timeline = options.timeline ? &timeline : nullptr,
                          .faults = faults,
                          .fault_counts = &fault_counts};
  double load_ms = 0;
  instruments.prepare = [&](Engine& engine) {
    if (!options.adapter) return;
    const BusTime start = engine.now();
    engine.load_adapter(request.adapter, adapter);
    load_ms = std::chrono::duration<double, std::milli>(engine.now() - start).count();
  };
  const RtlModels rtl = start_rtl(options, design, values.rom, instruments);
  const std::string self_test_note = options.self_test ? self_test(*rtl.chip, design, values.rom) : "";
  std::string unstreamed;
  double first_token_s = 0;
  const Stopwatch watch;
  instruments.listener = [&](const Output& output) {
    if (reply.ids.empty()) first_token_s = watch.seconds();
    const std::string piece = reply.add(output);
    if (options.on_text) return options.on_text(piece);
    unstreamed += piece;
  };
  instruments.has_enough = [&] { return reply.stopped; };
  const Performance performance = simulate(design, {&request, 1}, instruments);
  const double wall_s = watch.seconds();
  if (options.timeline) timeline.write(*options.timeline);

  const Workload workload{static_cast<int>(request.prompt.size()), static_cast<int>(reply.ids.size())};
  Result result;
  result.add_chip(image);
  result.add_performance(workload, performance, rtl.chip ? "rtl" : "cycle", wall_s);
  result.add_power_and_cost(design, performance.activity, performance.simulated_s, workload.output_tokens);
  result.add_prices(design, workload);
  result.add_kv_traffic_and_speculation(design, performance.activity.value_or(Activity{}), performance.simulated_s,
                                        /*has_values=*/true);
  if (options.adapter) result.json()["adapter"] = {{"folder", *options.adapter}, {"load_ms", load_ms}};
  add_routing_source(result, design, /*has_values=*/true);
  if (const std::optional<Misfit> misfit = overheating(result)) warn(misfit->reason + "; try " + misfit->remedy);
  const double decode_per_s = (workload.output_tokens - 1) / (wall_s - first_token_s);
  Json& simulation = result.json()["simulation"];
  simulation["host_prefill_tokens_per_s"] = workload.input_tokens / first_token_s;
  simulation["host_decode_tokens_per_s"] = performance.has_tpot() ? Json(decode_per_s) : Json();
  result.json()["output"] = {{"token_ids", reply.ids},
                             {"text", reply.decoder ? Json(reply.text) : Json()},
                             {"finish", reply.stopped ? "stop" : "length"},
                             {"saturations", rtl.chip ? Json() : Json(executor.saturations().total())},
                             {"sum_escapes", rtl.chip ? 0 : std::llround(performance.activity->sum_escapes)}};
  if (const int64_t saturated = executor.saturations().total()) warn(with_commas(saturated) + " values saturated");

  // The text is the reply alone, so that it can be piped. The fault counts and the speed go in the notes.
  result.say_only("");
  if (options.faults) add_faults(result, fault_counts);
  CommandResult done = succeeded(std::move(result));
  done.notes = std::exchange(done.text, unstreamed);
  if (performance.has_tpot()) {
    done.notes += fmt::format("[{} tokens: {} tok/s on the simulated chip, {} tok/s on this computer]\n",
                              workload.output_tokens, figure(1e6 / performance.tpot_us()), figure(decode_per_s));
  }
  if (const Json& speculation = done.json->at("speculation"); speculation["steps"] > 0)
    done.notes += fmt::format("[{} tokens a step of speculation]\n", figure(speculation["tokens_per_step"]));
  if (options.adapter)
    done.notes += fmt::format("[the adapter loaded in {} ms on the simulated link]\n", figure(load_ms));
  done.notes += self_test_note;
  if (rtl.chip && design.arch.die.count > 1) {
    done.notes +=
        fmt::format("[{} packets crossed the link, and {} were damaged]\n",
                    with_commas(rtl.chip->wire_counts().packets), with_commas(rtl.chip->wire_counts().damaged));
  }
  if (rtl.lockstep) {
    done.notes +=
        fmt::format("[the RTL matched the model in all {} instructions]\n", with_commas(rtl.lockstep->compared()));
  }
  return done;
}

}  // namespace

CommandResult run(const RunOptions& options, const Observer& observer) {
  return guarded(observer, [&] {
    check(options);
    return generate(options);
  });
}

std::vector<std::string> rtl_names() {
  std::vector<std::string> names(std::begin(kRtlUnitNames), std::end(kRtlUnitNames));
  names.emplace_back("chip");
  return names;
}

}  // namespace hardwire::api
