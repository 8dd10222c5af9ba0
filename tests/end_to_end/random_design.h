// Seeded models and architectures, from tiny to large, with awkward sizes.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "compiler/import/model.h"
#include "models/support/random.h"

namespace hardwire::testing {

inline Model random_model(Random& random) {
  const auto pick = [&](int low, int high) { return static_cast<int>(random.between(low, high)); };
  Model model = open_model("llama-3.1-8b");
  NetworkShape& shape = model.shape;
  shape.layers = pick(1, 12);
  shape.windows.clear();
  shape.head_dim = 4 << pick(0, 5);
  shape.kv_heads = pick(1, 4);
  shape.heads = shape.kv_heads * pick(1, 4);
  shape.width = pick(8, 128) << pick(0, 4);
  shape.ffn_width = pick(shape.width, 4 * shape.width);
  shape.vocabulary = pick(100, 500) << pick(0, 7);
  shape.head_norms = pick(0, 1) == 1;
  shape.qkv_bias = pick(0, 1) == 1;
  shape.rope_frequencies.assign(shape.head_dim / 2, 1);
  for (int layer = 0; layer < shape.layers; ++layer) shape.windows.push_back(pick(0, 3) == 0 ? 64 : 0);
  return model;
}

inline std::vector<std::string> random_settings(Random& random, const Model& model) {
  const auto pick = [&](int low, int high) { return static_cast<int>(random.between(low, high)); };
  std::vector<std::string> settings = {"die.max_area_mm2=50000", "technology.reticle_mm2=50000", "kv.tokens=2048"};
  const auto set = [&](const char* key, int value) { settings.push_back(key + ("=" + std::to_string(value))); };
  const int stages = pick(0, 1) == 0 ? 1 : pick(1, model.shape.layers);
  const int outputs = 1 << pick(0, 7);
  set("fabric.stages", stages);
  set("tile.outputs", outputs);
  set("fabric.lanes", 32 * outputs * stages * pick(1, 60));
  set("fabric.wave_tokens", pick(1, 16));
  const int clock_mhz = pick(200, 1700);
  set("clock_mhz", clock_mhz);
  set("technology.rated_clock_mhz", std::clamp(clock_mhz, 1000, 1450));
  set("weights.bits", pick(2, 8));
  set("weights.code_bits", pick(3, 4));
  set("vector.width", 32 << pick(0, 5));
  set("kv.banks", pick(1, 64));
  set("sampler.width", 1 << pick(0, 7));
  set("sampler.candidates", pick(1, 128));
  set("pcie.generation", pick(3, 5));
  set("pcie.lanes", 1 << pick(0, 4));
  return settings;
}

}  // namespace hardwire::testing
