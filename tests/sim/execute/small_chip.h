// A Llama-like program, written out by hand, with seeded ROM contents.
#pragma once

#include <filesystem>
#include <string>

#include "models/image/design.h"
#include "tests/models/numerics/random_values.h"

namespace hardwire::testing {

struct SmallShape {
  int layers = 2, width = 48, ffn = 172, heads = 6, kv_heads = 2, head_dim = 8, vocabulary = 100;
  int window = 0;
};

// Every opcode of a dense model appears, and every value has a buffer of its own.
inline Design small_design(const SmallShape& shape = {}) {
  using enum Opcode;
  Design design;
  design.arch.kv.bits = 8;
  design.arch.sampler.candidates = 16;
  design.kv = {.page_tokens = 16, .pages = 256};
  Program& program = design.program;
  program.states.assign(shape.layers, {.width = shape.kv_heads * shape.head_dim});
  program.rope_tables.resize(1);
  program.vocabulary = shape.vocabulary;
  for (int i = 0; i < shape.head_dim / 2; ++i)
    program.rope_tables[0].frequencies.push_back(std::pow(1e4, -2.0 * i / shape.head_dim));

  const auto emit = [&](Opcode opcode, const std::vector<int>& inputs, int width, int constant = -1) {
    Buffer buffer{.width = width};
    if (opcode == kNorm || opcode == kQuantize || opcode == kSwiglu) buffer.kind = Buffer::Kind::kBlocks;
    if (opcode == kHead) buffer.kind = Buffer::Kind::kCandidates;
    const int index = static_cast<int>(program.buffers.size());
    if (opcode != kSample) program.buffers.push_back(buffer);
    program.instructions.push_back({.opcode = opcode,
                                    .name = "step" + std::to_string(index),
                                    .inputs = inputs,
                                    .output = opcode == kSample ? -1 : index,
                                    .constant = opcode == kRope ? 0 : constant,
                                    .head_dim = opcode == kRope || opcode == kAttention ? shape.head_dim : 0});
    return index;
  };
  const auto matrix = [&](int rows, int columns, const std::vector<int>& planes, const char* bias = "") {
    program.matrices.push_back(
        {"matrix" + std::to_string(program.matrices.size()), rows, columns, planes, {.bias = bias}});
    return static_cast<int>(program.matrices.size()) - 1;
  };
  const auto gain = [&](int width) {
    program.gains.push_back({"gain" + std::to_string(program.gains.size()), width, 1e-5});
    return static_cast<int>(program.gains.size()) - 1;
  };
  const auto linear = [&](int input, int rows, const std::vector<int>& planes, const char* bias = "") {
    return emit(kLinear, {input}, rows, matrix(rows, program.buffers[input].width, planes, bias));
  };

  const int width = shape.width, q_width = shape.heads * shape.head_dim, kv_width = program.states[0].width;
  int stream = emit(kEmbed, {}, width, matrix(shape.vocabulary + 3, width, {3, 3}));
  for (int layer = 0; layer < shape.layers; ++layer) {
    int normed = emit(kNorm, {stream}, width, gain(width));
    int q = linear(normed, q_width, {3}), k = linear(normed, kv_width, {3, 3}, "bias");
    const int v = linear(normed, kv_width, {3, 3});
    k = emit(kHeadNorm, {k}, kv_width, gain(shape.head_dim));
    q = emit(kRope, {q}, q_width);
    k = emit(kRope, {k}, kv_width);
    const int attended = emit(kAttention, {q, k, v}, q_width);
    program.instructions.back().state = layer;
    program.instructions.back().window = shape.window;
    stream = emit(kAdd, {stream, linear(emit(kQuantize, {attended}, q_width), width, {3})}, width);
    normed = emit(kNorm, {stream}, width, gain(width));
    const int hidden = emit(kSwiglu, {linear(normed, shape.ffn, {3}), linear(normed, shape.ffn, {3})}, shape.ffn);
    stream = emit(kAdd, {stream, linear(hidden, width, {3})}, width);
  }
  const int normed = emit(kNorm, {stream}, width, gain(width));
  emit(kSample, {emit(kHead, {normed}, shape.vocabulary + 3, matrix(shape.vocabulary + 3, width, {3, 3}))}, 0);
  return design;
}

inline Rom seeded_rom(const std::filesystem::path& path, const Program& program) {
  Random random(1);
  RomWriter writer(path, program);
  for (int i = 0; i < std::ssize(program.gains); ++i) {
    std::vector<float> gain(program.gains[i].width);
    for (float& channel : gain) channel = static_cast<float>(0.5 + random.uniform());
    writer.write(i, encode_gain(gain, program.gains[i].epsilon, program.gains[i].of_norm));
  }
  for (int i = 0; i < std::ssize(program.matrices); ++i) {
    const Matrix& shape = program.matrices[i];
    writer.write(i, random_matrix(random, shape, shape.planes.size() == 1 ? kNarrowLevel : INT8_MAX));
  }
  writer.finish();
  return {path, program};
}

}  // namespace hardwire::testing
