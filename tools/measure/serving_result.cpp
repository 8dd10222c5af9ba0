// The keys of a result for what serves long and repeated contexts: KV memory, LoRA, speculation, and prices by token.
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "models/image/host_transfers.h"
#include "models/physical/cost.h"
#include "models/physical/supply.h"
#include "models/support/text.h"
#include "models/timing/kv_stream.h"
#include "models/timing/pcie_wire.h"
#include "sim/estimate/estimate.h"
#include "tools/measure/result.h"

namespace hardwire {

void Result::add_serving_hardware(const Image& image) {
  const Design& design = image.design;
  const Architecture& arch = design.arch;
  Json& chip = json()["chip"];
  chip["caches_prefixes"] = caches_prefixes(design);
  if (arch.has_kv_memory()) {
    const int devices = memory_devices(design);
    const double gbytes = devices * arch.off_die_memory().device_gbytes;
    const double used_gbytes = static_cast<double>(design.contents().hbm_bits) / 8e9;
    const char* kind = kKvMemoryNames[static_cast<int>(arch.kv.memory)];
    chip["kv_memory"] = {{"kind", kind},
                         {"devices", devices},
                         {"gbytes", gbytes},
                         {"used_gbytes", used_gbytes},
                         {"gbytes_per_s", kv_memory_gbytes_per_s(arch)},
                         {"usd", kv_memory_usd(design)}};
    say("KV", fmt::format("{} in {} of {} GB of {}: {}, {} GB/s a die, ${}", counted(arch.kv.tokens, "token"),
                          figure(used_gbytes), figure(gbytes), kind, counted(devices, "device"),
                          figure(kv_memory_gbytes_per_s(arch)), figure(kv_memory_usd(design))));
  }
  if (arch.has_lora()) {
    const int64_t words = adapter_words(design);
    const double mbytes = 4e-6 * static_cast<double>(words),
                 load_ms = bulk_transfer_ns(arch, words, /*is_write=*/false) / 1e6;
    chip["lora"] = {{"adapter_mbytes", mbytes}, {"load_ms", load_ms}};
    say("LoRA", fmt::format("{} of rank {}; each is {} MB, and loads in {} ms", counted(arch.lora.adapters, "adapter"),
                            arch.lora.rank, figure(mbytes), figure(load_ms)));
  }
  if (design.draft) {
    const ModelSummary& model = design.draft->model;
    const double mm2 = design.draft->largest_die().area_mm2();
    const int devices = memory_devices(*design.draft);
    chip["draft"] = {
        {"name", model.name}, {"parameters", model.parameters}, {"area_mm2", mm2}, {"kv_memory_devices", devices}};
    const std::string memory =
        fmt::format(" with {} of its own for ${}", counted(devices, "KV device"), figure(kv_memory_usd(*design.draft)));
    say("Draft", fmt::format("{}: {} parameters, on a further die of {} mm²{}", model.name,
                             with_commas(model.parameters), figure(mm2), devices > 0 ? memory : ""));
  }
}

// Each kind of token pays for the card's time that it takes. An input token has the mean price of a prompt that is
// computed whole. Cached tokens pay the rest, which is what they add to the attention of the new tokens.
void Result::add_prices(const Design& design, const Workload& mean) {
  Json& cost = json()["cost"];
  const Json whole = cost["usd_per_million_tokens"];
  cost["usd_per_million_input_tokens"] = cost["usd_per_million_cached_tokens"] = cost["usd_per_million_output_tokens"] =
      nullptr;
  if (whole.is_null()) return;
  const int cached = mean.cached_tokens, uncached = mean.input_tokens - cached;
  const int users = std::min(mean.users, users_at_once(design, mean));
  const auto seconds = [&](int input, int output, int from) {
    return estimate(design, {input, output, users, 1, from}).simulated_s;
  };
  const double all_s = seconds(mean.input_tokens, mean.output_tokens, cached);
  const double prompt_s = std::min(seconds(mean.input_tokens, 1, cached), all_s);
  const double uncached_s = std::min(seconds(mean.input_tokens, 1, 0) * uncached / mean.input_tokens, prompt_s);
  const double usd_per_s = whole.get<double>() * mean.output_tokens / all_s;
  const double input_usd = usd_per_s * uncached_s / uncached,
               output_usd = usd_per_s * (all_s - prompt_s) / mean.output_tokens;
  cost["usd_per_million_input_tokens"] = input_usd;
  cost["usd_per_million_output_tokens"] = output_usd;
  std::string of_cached;
  if (cached > 0) {
    cost["usd_per_million_cached_tokens"] = usd_per_s * (prompt_s - uncached_s) / cached;
    of_cached = fmt::format(", ${} cached", figure(cost["usd_per_million_cached_tokens"]));
  }
  say("Prices", fmt::format("that cost by kind of token, for a million: ${} input{}, ${} output", figure(input_usd),
                            of_cached, figure(output_usd)));
}

void Result::add_kv_traffic_and_speculation(const Design& design, const Activity& activity, double seconds,
                                            bool has_values) {
  const Architecture& arch = design.arch;
  if (Json& counts = json()["activity"]; !counts.is_null()) {
    counts.update({{"kv_memory_bytes", activity.kv_memory_bytes},
                   {"spilled_pages", activity.spilled_pages},
                   {"restored_pages", activity.restored_pages}});
  }
  if (activity.kv_memory_bytes > 0) {
    const double gbytes = activity.kv_memory_bytes / 1e9;
    say("Stream", fmt::format("{} GB of KV, {:.1f}% of what the memory could move", figure(gbytes),
                              100 * gbytes / seconds / arch.die.count / kv_memory_gbytes_per_s(arch)));
  }
  if (activity.spilled_pages > 0) {
    say("Spill",
        fmt::format("{} to the host and {} back, of {} MB each", counted(std::llround(activity.spilled_pages), "page"),
                    figure(activity.restored_pages), figure(4e-6 * static_cast<double>(page_words(design)))));
  }
  const auto& [steps, proposed, accepted, rejected] = activity.speculation;
  Json& speculation = json()["speculation"] = {
      {"tokens_per_step", steps > 0 ? Json(1 + accepted / steps) : Json()},
      {"acceptance", accepted + rejected > 0 ? Json(accepted / (accepted + rejected)) : Json()},
      {"basis", steps == 0 ? Json() : Json(has_values ? "measured" : "assumed")},
      {"steps", steps},
      {"proposed", proposed},
      {"accepted", accepted}};
  if (steps == 0) return;
  say("Steps",
      fmt::format(
          "{} tokens each; {} of {} proposals accepted ({})", figure(speculation["tokens_per_step"]),
          with_commas(std::llround(accepted)), with_commas(std::llround(proposed)),
          has_values ? "measured" : fmt::format("ASSUMING speculation.acceptance is {}", arch.speculation.acceptance)));
}

}  // namespace hardwire
