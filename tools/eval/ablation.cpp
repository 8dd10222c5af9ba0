#include "tools/eval/ablation.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>

#include "compiler/interpret/interpreter.h"
#include "compiler/quantize/activations.h"
#include "models/numerics/attention.h"
#include "models/numerics/vector_ops.h"

namespace hardwire {
namespace {

// A chip's program, with the weights that its ROM stands for.
class RomNetwork final : public FloatNetwork {
 public:
  RomNetwork(const Program& program, const Rom& rom, ThreadPool& pool)
      : FloatNetwork(graph_of(program)), rom_(rom), pool_(pool) {}

  void read_rows(int matrix, int first_row, std::span<float> out) const override {
    constexpr int64_t kRowsAtOnce = 256;
    const PackedMatrix& packed = rom_.matrix(matrix);
    const int64_t rows = std::ssize(out) / packed.columns;
    pool_.parallel_for(ceil_div(rows, kRowsAtOnce), [&](int64_t item) {
      const int64_t first = item * kRowsAtOnce;
      const QuantizedMatrix piece =
          packed.unpack(static_cast<int>(first_row + first), static_cast<int>(std::min(kRowsAtOnce, rows - first)));
      for (int row = 0; row < piece.rows; ++row) {
        piece.decode_row(row, out.subspan((first + row) * packed.columns, packed.columns));
      }
    });
  }

  Floats read_bias(int matrix) const override {
    Floats bias(rom_.matrix(matrix).biases.size());
    to_floats(rom_.matrix(matrix).biases, bias);
    return bias;
  }

  Floats read_gain(int gain) const override { return decode_gain(rom_.gain(gain)); }

 private:
  const Rom& rom_;
  ThreadPool& pool_;
};

// Replaces `values` by what `operation` makes of their fixed-point form.
template <typename Operation>
void in_fixed_point(std::span<float> values, const Operation& operation) {
  std::vector<Wide> output(values.size());
  operation(to_wide(values), output);
  to_floats(output, values);
}

// Computes the steps that an ablation takes from the chip, for one sequence.
class ChipArithmetic {
 public:
  ChipArithmetic(const Design& design, const Rom& rom, Ablation ablation, int tokens, ThreadPool& pool)
      : design_(design), rom_(rom), ablation_(ablation), tokens_(tokens), pool_(pool) {}

  std::optional<Floats> operator()(const Step& step, Operands& operands) const {
    switch (step.opcode) {
      case Opcode::kQuantize: return ablation_.activations ? round_matrix_inputs(step, operands) : std::nullopt;
      case Opcode::kNorm:
      case Opcode::kHeadNorm: return by_table(&ChipArithmetic::table_norm, step, operands);
      case Opcode::kRope: return by_table(&ChipArithmetic::table_rope, step, operands);
      case Opcode::kSwiglu: return by_table(&ChipArithmetic::table_swiglu, step, operands);
      case Opcode::kAttention: return attention(step, operands);
      // These use no table, or have no values.
      case Opcode::kEmbed:
      case Opcode::kLinear:
      case Opcode::kAdd:
      case Opcode::kHead:
      case Opcode::kSample:
      case Opcode::kLatentAttention:
      case Opcode::kRoute:
      case Opcode::kCombine:
      case Opcode::kAllReduce:
      case Opcode::kAllGather:
      case Opcode::kAllToAll:
      case Opcode::kExchange: break;
    }
    return std::nullopt;
  }

 private:
  // Each table operation turns the first operand, `values`, into the result.
  using TableOperation = void (ChipArithmetic::*)(const Step&, Floats& values, const Operands&) const;

  std::optional<Floats> by_table(TableOperation operation, const Step& step, Operands& operands) const {
    if (!ablation_.tables) return std::nullopt;
    Floats values = operands.take(0);
    (this->*operation)(step, values, operands);
    return values;
  }

  void table_norm(const Step& step, Floats& values, const Operands& /*operands*/) const {
    in_fixed_point(values, [&](const auto& wide, auto& output) { norm(wide, rom_.gain(step.constant), output); });
  }

  void table_rope(const Step& step, Floats& values, const Operands& /*operands*/) const {
    const std::vector<double>& frequencies = design_.program.rope_tables[step.constant].frequencies;
    std::vector<uint32_t> words(frequencies.size());
    std::ranges::transform(frequencies, words.begin(), frequency_word);
    for (int position = 0; position < tokens_; ++position) {
      in_fixed_point(std::span(values).subspan(int64_t{position} * step.width, step.width),
                     [&](const auto& wide, auto& output) { rope(wide, words, position, output); });
    }
  }

  void table_swiglu(const Step& /*step*/, Floats& gates, const Operands& operands) const {
    in_fixed_point(gates, [&](const auto& wide, auto& output) { swiglu(wide, to_wide(operands[1]), output); });
  }

  std::optional<Floats> attention(const Step& step, const Operands& operands) const {
    if (!ablation_.kv && !ablation_.tables) return std::nullopt;
    Floats queries = operands[0], keys = operands[1], values = operands[2];
    const int kv_width = design_.program.states[step.state].width;
    if (ablation_.kv) {
      for (Floats* cached : {&keys, &values}) round_activations(*cached, kv_width, step.head_dim, design_.arch.kv.bits);
    }
    const Segment sequence{tokens_};
    if (!ablation_.tables) return causal_attention(step, queries, keys, values, {&sequence, 1}, &pool_);
    const auto rows = [&](Floats& all, int64_t head) {
      return HeadRows{&all[head * step.head_dim], std::ssize(all) / tokens_, static_cast<size_t>(step.head_dim)};
    };
    const int64_t sharing = step.width / kv_width;
    pool_.parallel_for(step.width / step.head_dim, [&](int64_t head) {
      table_attention(step, rows(queries, head), rows(keys, head / sharing), rows(values, head / sharing));
    });
    return queries;
  }

  // One head's part of each token's row.
  struct HeadRows {
    float* data;
    int64_t stride;
    size_t size;
    std::span<float> operator[](int64_t position) const { return {data + position * stride, size}; }
  };

  // Replaces one head's queries by its results.
  void table_attention(const Step& step, HeadRows queries, HeadRows keys, HeadRows values) const {
    constexpr int kSlots = KvTile::kSlots;
    std::vector<KvTile> tiles(ceil_div(tokens_, kSlots), KvTile(step.head_dim));
    for (int position = 0; position < tokens_; ++position) {
      tiles[position / kSlots].store(position % kSlots, to_wide(keys[position]), to_wide(values[position]), kMaxKvBits);
      const int first = step.first_visible(position);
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
  const Rom& rom_;
  Ablation ablation_;
  int tokens_;
  ThreadPool& pool_;
};

}  // namespace

std::vector<float> ablation_logits(const Design& design, const Rom& rom, std::span<const int> tokens, Ablation ablation,
                                   ThreadPool& pool) {
  const RomNetwork network(design.program, rom, pool);
  const Segment sequence{static_cast<int>(tokens.size())};
  return FloatInterpreter(network, network.graph().whole(), &pool)
      .run({{&sequence, 1}, tokens}, {}, ChipArithmetic(design, rom, ablation, sequence.tokens, pool));
}

}  // namespace hardwire
