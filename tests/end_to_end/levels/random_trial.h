// Seeded designs with every feature that changes a time, each with a workload of any users and lengths.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <string>
#include <vector>

#include "compiler/emit/compile.h"
#include "models/physical/power.h"
#include "models/physical/power_cap.h"
#include "models/support/error.h"
#include "tests/end_to_end/hybrids/small_models.h"
#include "tests/end_to_end/random_design.h"
#include "tools/measure/simulate.h"

namespace hardwire::testing {

struct RandomTrial {
  Design design;
  Workload workload;
  std::string description;
};

class TrialDraw {
 public:
  explicit TrialDraw(uint64_t seed) : random_(seed) {}

  // Draws again while the compiler refuses.
  RandomTrial trial() {
    while (true) {
      try {
        return attempt();
      } catch (const Error&) {
        continue;
      }
    }
  }

 private:
  int pick(int low, int high) { return static_cast<int>(random_.between(low, high)); }
  int spread(int low, int high) { return static_cast<int>(low * std::pow((high + 1.0) / low, random_.uniform())); }
  bool chance(double share) { return random_.uniform() < share; }
  std::string one_of(const Settings& choices) { return choices[random_.between(0, std::ssize(choices) - 1)]; }
  void set(const char* key, const auto& value) { settings_.push_back(fmt::format("{}={}", key, value)); }

  Model model() {
    if (chance(0.4)) {
      Model model = random_model(random_);
      settings_ = random_settings(random_, model);
      return model;
    }
    settings_ = {"die.max_area_mm2=50000", "technology.reticle_mm2=50000"};
    Model model = chance(0.15) ? small_model(kSmallFamilies[pick(0, std::ssize(kSmallFamilies) - 1)])
                               : open_model(one_of({"smollm2-135m", "llama-3.2-1b", "llama-3.1-8b", "gemma-3-1b",
                                                    "gpt-oss-20b", "qwen3-30b-a3b", "deepseek-r1"}));
    model.shape.layers = std::min(model.shape.layers, pick(4, 16));
    model.shape.windows.resize(model.shape.layers);
    set("fabric.stages", chance(0.3) ? 1 : spread(1, model.shape.layers));
    set("fabric.lanes", 32768 << pick(0, 5));
    set("fabric.wave_tokens", spread(1, 64));
    set("kv.banks", spread(8, 128));
    return model;
  }

  void add_dies() {
    const int group = pick(1, 6), groups = pick(1, 4), kv = chance(0.15) ? 1 : 0, prefill = chance(0.2) ? 1 : 0;
    set("die.group", group);
    set("die.count", group * groups << (kv + prefill));
    set("kv.separate_dies", kv > 0);
    set("die.separate_prefill", prefill > 0);
    set("fabric.stages", chance(0.6) ? 1 : pick(2, 4));
    set("die.experts", one_of({"by_tensor", "by_expert"}));
    set("link.kind", one_of({"pcie", "cxl", "ucie"}));
    set("link.topology", one_of({"chain", "mesh2d", "mesh3d", "switch"}));
  }

  RandomTrial attempt() {
    Model network = model();
    Workload workload{spread(1, 4000), spread(2, 2000), chance(0.1) ? 1 : spread(2, 100), chance(0.2) ? pick(2, 6) : 1};
    if (chance(0.3)) add_dies();
    if (chance(0.2)) {
      set("kv.memory", one_of({"stacked", "hbm", "lpddr"}));
      set("kv.hot_tokens", pick(0, 1) * spread(16, 4096));
    }
    if (chance(0.1)) {
      set("speculation.method", one_of({"ngram", "draft"}));
      set("speculation.tokens", pick(1, 5));
      network.draft = std::make_shared<const Model>(random_model(random_));
    }
    const int request_tokens = workload.input_tokens + workload.output_tokens;
    set("kv.tokens", 128 + request_tokens * (chance(0.6) ? 2 * workload.users : spread(1, workload.users)));
    set("host.slots", chance(0.5) ? 32 : spread(2, 128));

    Design design = draft_design(network, default_architecture(settings_));
    if (chance(0.1)) {
      const Performance free = simulate(design, {32, 32, 4});
      set("power.cap_w", design.arch.power.cap_w = std::round(
                             power_of(design, *free.activity, free.simulated_s).card_w * pick(70, 100) / 100));
      check_power_cap(design);
    }
    return {std::move(design), workload,
            fmt::format("{} of {} layers, {} in, {} out, {} users x {}: {}", network.name, network.shape.layers,
                        workload.input_tokens, workload.output_tokens, workload.users, workload.requests_per_user,
                        fmt::join(settings_, " "))};
  }

  Random random_;
  Settings settings_;
};

}  // namespace hardwire::testing
