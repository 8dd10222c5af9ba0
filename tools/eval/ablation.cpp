#include "tools/eval/ablation.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "compiler/interpret/operations.h"
#include "compiler/quantize/activations.h"
#include "compiler/quantize/rounding.h"
#include "models/numerics/attention.h"
#include "models/numerics/vector_ops.h"

namespace hardwire {
namespace {

using Floats = std::vector<float>;  // A row for each token.

constexpr int kRowsAtOnce = 256;

class Shadow {
 public:
  Shadow(const Design& design, const Rom& rom, std::span<const int> tokens, Roundings roundings, ThreadPool& pool)
      : design_(design),
        program_(design.program),
        rom_(rom),
        tokens_(tokens),
        roundings_(roundings),
        pool_(pool),
        head_dim_(program_.largest_head_dim()),
        buffers_(program_.buffers.size()) {}

  Floats run() {
    for (const Instruction& instruction : program_.instructions) {
      if (instruction.opcode == Opcode::kHead) return linear(instruction, program_.vocabulary);
      const Buffer& buffer = program_.buffers[instruction.output];
      Floats& values = buffers_[instruction.output] = execute(instruction);
      if (roundings_.activations && buffer.kind == Buffer::Kind::kBlocks) round_activations(values, buffer.width);
    }
    return {};
  }

 private:
  const Floats& input(const Instruction& instruction, int index = 0) const {
    return buffers_[instruction.inputs[index]];
  }

  Floats execute(const Instruction& instruction) const {
    switch (instruction.opcode) {
      case Opcode::kEmbed: return embed(rom_.matrix(instruction.constant));
      case Opcode::kNorm:
      case Opcode::kHeadNorm: return normalize(input(instruction), instruction.constant);
      case Opcode::kLinear: return linear(instruction, rom_.matrix(instruction.constant).rows);
      case Opcode::kRope: return turn(input(instruction));
      case Opcode::kAttention: return attention(instruction);
      case Opcode::kSwiglu: return gate(input(instruction), input(instruction, 1));
      case Opcode::kAdd: return sum(input(instruction), input(instruction, 1));
      default: return input(instruction);  // Quantising, or crossing a link.
    }
  }

  // Replaces `values` by what `operation` makes of their wide form.
  template <typename Operation>
  static void in_fixed_point(std::span<float> values, const Operation& operation) {
    std::vector<Wide> output(values.size());
    operation(to_wide(values), output);
    to_floats(output, values);
  }

  Floats embed(const PackedMatrix& matrix) const {
    Floats rows(tokens_.size() * matrix.columns);
    for (size_t i = 0; i < tokens_.size(); ++i) {
      matrix.unpack(tokens_[i], 1).decode_row(0, std::span(rows).subspan(i * matrix.columns, matrix.columns));
    }
    return rows;
  }

  Floats linear(const Instruction& instruction, int outputs) const {
    const PackedMatrix& matrix = rom_.matrix(instruction.constant);
    const MatrixView inputs{input(instruction).data(), std::ssize(tokens_), matrix.columns};
    Floats result(tokens_.size() * outputs);
    for (size_t start = 0; start < result.size(); start += outputs)
      to_floats(matrix.biases, std::span(result).subspan(start));
    pool_.parallel_for(ceil_div(outputs, kRowsAtOnce), [&](int64_t item) {
      const int first = static_cast<int>(item) * kRowsAtOnce, rows = std::min(kRowsAtOnce, outputs - first);
      const Floats weights = decode(matrix.unpack(first, rows));
      matmul(inputs, MatrixView{weights.data(), rows, matrix.columns}.transpose(), &result[first], outputs, nullptr, 1,
             1);
    });
    return result;
  }

  Floats normalize(Floats values, int gain) const {
    if (roundings_.tables) {
      in_fixed_point(values, [&](const auto& wide, auto& output) { norm(wide, rom_.gain(gain), output); });
    } else {
      rms_norm(values, decode_gain(rom_.gain(gain)), program_.gains[gain].epsilon);
    }
    return values;
  }

  Floats turn(Floats values) const {
    const std::vector<double>& frequencies = program_.rope_tables.at(0).frequencies;
    std::vector<uint32_t> words(frequencies.size());
    std::ranges::transform(frequencies, words.begin(), frequency_word);
    const size_t width = values.size() / tokens_.size(), half = frequencies.size();
    for (int position = 0; position < std::ssize(tokens_); ++position) {
      const std::span<float> row = std::span(values).subspan(position * width, width);
      if (roundings_.tables) {
        in_fixed_point(row, [&](const auto& wide, auto& output) { rope(wide, words, position, output); });
        continue;
      }
      for (size_t pair = 0; pair < half; ++pair) {
        const double cosine = std::cos(position * frequencies[pair]), sine = std::sin(position * frequencies[pair]);
        for (size_t i = pair; i < width; i += head_dim_) {
          const double x = row[i], y = row[i + half];
          row[i] = static_cast<float>(x * cosine - y * sine);
          row[i + half] = static_cast<float>(y * cosine + x * sine);
        }
      }
    }
    return values;
  }

  Floats gate(Floats gates, const Floats& ups) const {
    if (roundings_.tables) {
      in_fixed_point(gates, [&](const auto& wide, auto& output) { swiglu(wide, to_wide(ups), output); });
    } else {
      for (size_t i = 0; i < gates.size(); ++i) gates[i] = gates[i] / (1 + std::exp(-gates[i])) * ups[i];
    }
    return gates;
  }

  static Floats sum(Floats left, const Floats& right) {
    std::ranges::transform(left, right, left.begin(), std::plus());
    return left;
  }

  // One head's part of each token's row.
  struct HeadRows {
    float* data;
    int64_t stride;
    size_t size;
    std::span<float> operator[](int64_t position) const { return {data + position * stride, size}; }
  };

  Floats attention(const Instruction& instruction) const {
    Floats queries = input(instruction), keys = input(instruction, 1), values = input(instruction, 2);
    if (roundings_.kv) {
      for (Floats* cached : {&keys, &values})
        round_activations(*cached, program_.states[instruction.state].width, head_dim_, design_.arch.kv.bits);
    }
    const auto rows = [&](Floats& all, int64_t head) {
      return HeadRows{&all[head * head_dim_], std::ssize(all) / std::ssize(tokens_), static_cast<size_t>(head_dim_)};
    };
    const int64_t sharing = std::ssize(queries) / std::ssize(keys);
    pool_.parallel_for(sharing * program_.states[instruction.state].width / head_dim_, [&](int64_t head) {
      const auto gather = roundings_.tables ? &Shadow::gather_by_table : &Shadow::gather_in_float;
      (this->*gather)(instruction, rows(queries, head), rows(keys, head / sharing), rows(values, head / sharing));
    });
    return queries;
  }

  // Each of these replaces the queries by what they gather.
  void gather_in_float(const Instruction& instruction, HeadRows queries, HeadRows keys, HeadRows values) const {
    const int64_t count = std::ssize(tokens_);
    const auto view = [&](HeadRows rows) { return MatrixView{rows.data, count, head_dim_, rows.stride}; };
    Floats scores(count * count), weights(scores.size());
    matmul(view(queries), view(keys).transpose(), scores.data(), count);
    for (int position = 0; position < count; ++position) {
      const int64_t begin = position * count + instruction.first_visible(position), end = position * (count + 1) + 1;
      const float peak = *std::max_element(scores.begin() + begin, scores.begin() + end);
      float total = 0;
      for (int64_t i = begin; i < end; ++i) total += weights[i] = std::exp2(std::max(scores[i] - peak, -80.0F));
      for (int64_t i = begin; i < end; ++i) weights[i] /= total;
    }
    matmul({weights.data(), count, count}, view(values), queries.data, queries.stride);
  }

  void gather_by_table(const Instruction& instruction, HeadRows queries, HeadRows keys, HeadRows values) const {
    constexpr int kSlots = KvTile::kSlots;
    std::vector<KvTile> tiles(ceil_div(std::ssize(tokens_), kSlots), KvTile(head_dim_));
    for (int position = 0; position < std::ssize(tokens_); ++position) {
      tiles[position / kSlots].store(position % kSlots, to_wide(keys[position]), to_wide(values[position]), kMaxKvBits);
      const int first = instruction.first_visible(position);
      std::vector<KvRun> context;
      for (int start = first / kSlots * kSlots; start <= position; start += kSlots) {
        context.push_back({&tiles[start / kSlots], std::max(first - start, 0), std::min(position + 1 - start, kSlots)});
      }
      in_fixed_point(queries[position], [&](const auto& query, auto& output) {
        attend(query, context, kMaxKvBits, output, kernels_for(best_instruction_set()));
      });
    }
  }

  const Design& design_;
  const Program& program_;
  const Rom& rom_;
  std::span<const int> tokens_;
  Roundings roundings_;
  ThreadPool& pool_;
  int head_dim_;
  std::vector<Floats> buffers_;
};

}  // namespace

std::vector<float> shadow_logits(const Design& design, const Rom& rom, std::span<const int> tokens, Roundings roundings,
                                 ThreadPool& pool) {
  return Shadow(design, rom, tokens, roundings, pool).run();
}

}  // namespace hardwire
