// What the units' tests share: the bench, a seed, and small designs from the real compiler.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "compiler/emit/compile.h"
#include "sim/verilated/unit_bench.h"
#include "tests/rtl/seed.h"

namespace hardwire::testing {

struct TinyShape {
  int layers = 1, width = 48, ffn_width = 76, heads = 4, kv_heads = 2, head_dim = 8, vocabulary = 100;
  bool biases = false, head_norms = false;
  std::vector<int> windows;  // For each layer, or empty.
};

// The design for `mini` with these settings, such as "kv.banks=3".
inline Design tiny_chip(const TinyShape& tiny = {}, const std::vector<std::string>& settings = {},
                        const Recipe& recipe = {}) {
  NetworkShape shape{.layers = tiny.layers,
                     .width = tiny.width,
                     .ffn_width = tiny.ffn_width,
                     .heads = tiny.heads,
                     .kv_heads = tiny.kv_heads,
                     .head_dim = tiny.head_dim,
                     .vocabulary = tiny.vocabulary,
                     .norm_epsilon = 1e-5,
                     .qkv_bias = tiny.biases,
                     .o_bias = tiny.biases,
                     .ffn_bias = tiny.biases,
                     .head_norms = tiny.head_norms,
                     .windows = tiny.windows};
  for (int i = 0; i < tiny.head_dim / 2; ++i) shape.rope_frequencies.push_back(std::pow(1e4, -2.0 * i / tiny.head_dim));
  return lower({.name = "tiny", .shape = shape}, load_architecture("mini", settings), recipe);
}

// The indices of a stage's instructions for a unit.
inline std::vector<int> instructions_of(const Design& design, Unit unit, int stage = 0) {
  std::vector<int> indices;
  for (int index = design.stages[stage].first_instruction; index < design.stages[stage].end_instruction; ++index) {
    if (design.program.instructions[index].unit == unit) indices.push_back(index);
  }
  return indices;
}

}  // namespace hardwire::testing
