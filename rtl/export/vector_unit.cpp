// The parameters and ROM files of rtl/units/vector.
#include <fmt/core.h>

#include <algorithm>

#include "models/numerics/rom.h"
#include "models/numerics/vector_ops.h"
#include "models/timing/latency.h"
#include "rtl/export/command.h"
#include "rtl/export/hex_file.h"
#include "rtl/export/limits.h"
#include "rtl/export/units.h"

namespace hardwire {
namespace {

constexpr int kRowsAtOnce = 256;  // The embedding is too large to unpack whole.

int gain_words(const Design& design, int stage) {
  int words = 0;
  for (const int gain : norm_gains(design, stage)) words += beats(design.arch, design.program.gains[gain].width);
  return words;
}

void add_factor(HexFile& file, Factor factor) {
  file.add(factor.multiplier, kMultiplierBits).add(factor.shift, kShiftBits);
}

// A gain that is narrower than a word repeats, so that a head norm's gain lines up with every head of a row.
void write_gains(const Design& design, const Rom& rom, int stage, const RomSink& sink) {
  HexFile directory(sink, fmt::format("stage{}_gain_directory", stage));
  HexFile gains(sink, fmt::format("stage{}_gains", stage));
  const int width = design.arch.vector.width, address_bits = index_bits(gain_words(design, stage));
  int word = 0;
  for (const int index : norm_gains(design, stage)) {
    const QuantizedGain& gain = rom.gain(index);
    const int channels = static_cast<int>(gain.factors.size());
    directory.add(gain.epsilon, kEpsilonBits).add(word, address_bits).end_word();
    for (int first = 0; first < channels; first += width, ++word) {
      for (int lane = 0; lane < width; ++lane) add_factor(gains, gain.factors[(first + lane) % channels]);
      gains.end_word();
    }
  }
  directory.finish();
  gains.finish();
}

// The unit always has this ROM. In a stage without RoPE it holds zeros, which no instruction reads.
void write_frequencies(const Design& design, int stage, const RomSink& sink) {
  HexFile file(sink, fmt::format("stage{}_frequencies", stage));
  const auto add_table = [&](const std::vector<double>& frequencies) {
    for (const double frequency : frequencies) file.add(frequency_word(frequency), kPhaseBits);
    file.end_word();
  };
  const std::vector<int> tables = design.constants_of(stage, ConstantKind::kRopeTable);
  for (const int table : tables) add_table(design.program.rope_tables[table].frequencies);
  if (tables.empty()) add_table(std::vector<double>(design.program.largest_head_dim() / 2));
  file.finish();
}

// A bit for the opcode of each gated activation that the stage uses.
int64_t gated_ops(const Design& design, int stage) {
  int64_t ops = 0;
  for (const Opcode opcode : {Opcode::kSwiglu, Opcode::kGeglu, Opcode::kClampedSwiglu, Opcode::kGlu}) {
    if (first_with(design, stage, opcode) != nullptr) ops |= int64_t{1} << static_cast<int>(opcode);
  }
  return ops;
}

void write_levels(const PackedMatrix& embedding, const RomSink& sink) {
  HexFile file(sink, "embedding_levels");
  for (size_t plane = 0; plane < embedding.planes.size(); ++plane) {
    for (int code = 0; code < 1 << embedding.planes[plane]; ++code) file.add(embedding.levels[plane][code], kLevelBits);
  }
  file.end_word();
  file.finish();
}

// One token's weight groups. A word holds as many groups as the unit takes in a cycle, and the last word is padded.
void add_row(HexFile& file, const QuantizedMatrix& matrix, int row, int width) {
  const int bits = weight_bits(matrix.planes);
  const int groups = matrix.groups(), per_word = std::min(groups, width / kBlockSize);
  for (int group = 0; group < round_up(groups, per_word); ++group) {
    for (int column = group * kBlockSize; column < (group + 1) * kBlockSize; ++column) {
      file.add(column < matrix.columns ? matrix.codes[row * matrix.columns + column] : 0, bits);
    }
    file.add(group < groups ? matrix.scales[row * groups + group] : 0, kGroupScaleBits);
    if ((group + 1) % per_word == 0) file.end_word();
  }
}

void write_embedding(const PackedMatrix& embedding, int width, const RomSink& sink) {
  write_levels(embedding, sink);
  HexFile weights(sink, "embedding_weights"), factors(sink, "embedding_factors");
  for (int first = 0; first < embedding.rows; first += kRowsAtOnce) {
    const QuantizedMatrix rows = embedding.unpack(first, std::min(kRowsAtOnce, embedding.rows - first));
    for (int row = 0; row < rows.rows; ++row) {
      add_row(weights, rows, row, width);
      add_factor(factors, rows.factors[row]);
      factors.end_word();
    }
  }
  weights.finish();
  factors.finish();
}

}  // namespace

RtlParameters vector_unit_parameters(const Design& design, int stage) {
  check_vector_unit(design, stage);
  const Program& program = design.program;
  const std::vector<int> gains = norm_gains(design, stage);
  int channels = 0;
  for (const int gain : gains) channels = std::max(channels, program.gains[gain].width);
  const Instruction* embed = first_with(design, stage, Opcode::kEmbed);
  // With no rows, the unit leaves the embedding out.
  const Matrix embedding = embed != nullptr ? program.matrices[embed->constant] : Matrix{.planes = {0}};
  RtlParameters parameters = {
      {"Stage", stage},
      {"Width", design.arch.vector.width},
      {"HeadDim", program.largest_head_dim()},
      {"HeadNorms", first_with(design, stage, Opcode::kHeadNorm) != nullptr},
      {"Gains", std::ssize(gains)},
      {"GainWords", gain_words(design, stage)},
      {"GainChannels", channels},
      {"RopeTables", std::max<int64_t>(std::ssize(design.constants_of(stage, ConstantKind::kRopeTable)), 1)},
      {"GatedOps", gated_ops(design, stage)},
      {"GateLimit", fixed_limit(design, stage, Opcode::kClampedSwiglu, kWideFractionBits)},
      {"EmbedTokens", embedding.rows},
      {"EmbedChannels", embedding.columns},
      {"EmbedBits", embedding.bits()},
      {"EmbedCodeBits", embedding.planes.front()},
      {"EmbedWires", embed != nullptr ? embed->timing.wires / 2 : 0}};
  parameters.merge(expert_parameters(design, stage));
  parameters.merge(router_parameters(design, stage));
  return parameters;
}

void write_vector_unit_roms(const Design& design, const Rom& rom, int stage, const RomSink& sink) {
  write_gains(design, rom, stage, sink);
  write_frequencies(design, stage, sink);
  write_router_rom(design, rom, stage, sink);
  if (const Instruction* embed = first_with(design, stage, Opcode::kEmbed)) {
    write_embedding(rom.matrix(embed->constant), design.arch.vector.width, sink);
  }
}

}  // namespace hardwire
