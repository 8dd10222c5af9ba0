#include "tools/eval/ablation.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <optional>
#include <utility>

#include "compiler/interpret/interpreter.h"
#include "compiler/quantize/activations.h"
#include "models/numerics/attention.h"
#include "models/numerics/experts.h"
#include "models/numerics/recurrence.h"
#include "models/numerics/vector_ops.h"

namespace hardwire {
namespace {

// A chip's program, with the weights that its ROM stands for.
class RomNetwork final : public FloatNetwork {
 public:
  RomNetwork(const Program& program, const Rom& rom, ThreadPool& pool)
      : FloatNetwork(graph_of(program)), rom_(rom), pool_(pool) {}

  void read_rows(int matrix, int first_row, std::span<float> out) const override {
    const Matrix& shape = graph().matrices[matrix];
    pool_.parallel_for(ceil_div(std::ssize(out) / shape.columns, kRowsAtOnce), [&](int64_t item) {
      const int64_t end = std::min(std::ssize(out) / shape.columns, (item + 1) * kRowsAtOnce);
      for (int64_t done = item * kRowsAtOnce; done < end; ++done) {
        const auto row = static_cast<int>(first_row + done);
        rom_.matrix(matrix, row / shape.rows)
            .unpack(row % shape.rows, 1)
            .decode_row(0, out.subspan(done * shape.columns, shape.columns));
      }
    });
  }

  Floats read_bias(int matrix) const override {
    Floats bias;
    for (int copy = 0; copy < graph().matrices[matrix].copies; ++copy) {
      for (const Wide value : rom_.matrix(matrix, copy).biases) bias.push_back(static_cast<float>(to_real(value)));
    }
    return bias;
  }

  Floats read_gain(int gain) const override { return decode_gain(rom_.gain(gain), graph().gains[gain].of_norm); }

 private:
  static constexpr int64_t kRowsAtOnce = 256;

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
      case Opcode::kSwiglu:
      case Opcode::kGeglu:
      case Opcode::kClampedSwiglu: return by_table(&ChipArithmetic::table_gate, step, operands);
      case Opcode::kGlu: return table_glu(step, operands);
      case Opcode::kConvolve: return by_table(&ChipArithmetic::table_convolve, step, operands);
      case Opcode::kGatedDelta: return table_delta(step, operands);
      case Opcode::kRoute: return by_table(&ChipArithmetic::table_route, step, operands);
      case Opcode::kCombine: return table_combine(step, operands);
      case Opcode::kAttention:
        if (!ablation_.kv && !ablation_.tables) return std::nullopt;
        return attention(step, operands[0], operands[1], operands[2]);
      case Opcode::kLatentAttention: {
        if (!ablation_.kv && !ablation_.tables) return std::nullopt;
        const LatentHeads heads(step, operands[0], operands[1], operands[2], operands[3]);
        return heads.latent_part(attention(heads.step, heads.queries, heads.keys, heads.keys));
      }
      // These use no table, or have no values. The logits' soft cap stays in float.
      case Opcode::kEmbed:
      case Opcode::kLinear:
      case Opcode::kAdd:
      case Opcode::kHead:
      case Opcode::kSample:
      case Opcode::kSquaredRelu:
      case Opcode::kStateSpace:
      case Opcode::kSelectPositions:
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

  void table_gate(const Step& step, Floats& gates, const Operands& operands) const {
    in_fixed_point(gates, [&](const auto& wide, auto& output) {
      const std::vector<Wide> up = to_wide(operands[1]);
      if (step.opcode == Opcode::kSwiglu) return swiglu(wide, up, output);
      return step.opcode == Opcode::kGeglu ? geglu(wide, up, output) : clamped_swiglu(wide, up, step.limit, output);
    });
  }

  // One of `parts` equal parts of a token's row.
  std::vector<Wide> wide_at(const Floats& all, int position, size_t part = 0, size_t parts = 1) const {
    const size_t size = all.size() / tokens_ / parts;
    return to_wide(std::span(all).subspan((position * parts + part) * size, size));
  }

  // The rows that `operation` writes, for each position in turn.
  template <typename Operation>
  std::optional<Floats> row_by_row(const Step& step, const Operation& operation) const {
    if (!ablation_.tables) return std::nullopt;
    Floats result(int64_t{tokens_} * step.width);
    for (int position = 0; position < tokens_; ++position) {
      std::vector<Wide> row(step.width);
      operation(position, std::span(row));
      to_floats(row, std::span(result).subspan(int64_t{position} * step.width));
    }
    return result;
  }

  std::span<const Factor> factors_of(const Step& step) const {
    return step.constant < 0 ? std::span<const Factor>() : rom_.gain(step.constant).factors;
  }

  std::optional<Floats> table_glu(const Step& step, const Operands& operands) const {
    return row_by_row(step, [&](int at, auto row) { glu(wide_at(operands[0], at), wide_at(operands[1], at), row); });
  }

  void table_convolve(const Step& step, Floats& values, const Operands& /*operands*/) const {
    std::vector<int64_t> recent(design_.program.states[step.state].width);
    values = *row_by_row(step, [&](int at, auto row) { convolve(wide_at(values, at), factors_of(step), recent, row); });
  }

  std::optional<Floats> table_delta(const Step& step, const Operands& operands) const {
    const size_t heads = factors_of(step).size(), columns = step.width / heads, size = columns * step.head_dim;
    const size_t key_heads = operands[1].size() / tokens_ / step.head_dim;
    std::vector<int64_t> state(heads * size);
    return row_by_row(step, [&](int at, auto row) {
      for (size_t head = 0; head < heads; ++head) {
        const auto part = [&](int input, size_t parts) {
          return wide_at(operands[input], at, head * parts / heads, parts);
        };
        gated_delta({part(0, key_heads), part(1, key_heads), part(2, heads), part(3, heads)[0], part(4, heads)[0],
                     factors_of(step)[head]},
                    std::span(state).subspan(head * size, size), row.subspan(head * columns, columns));
      }
    });
  }

  void table_route(const Step& step, Floats& /*values*/, const Operands& operands) const {
    operands.chosen().clear();
    for (int position = 0; position < tokens_; ++position) {
      std::ranges::copy(
          choose_experts(wide_at(operands[1], position), factors_of(step), step.router, step.active_experts),
          std::back_inserter(operands.chosen()));
    }
  }

  std::optional<Floats> table_combine(const Step& step, const Operands& operands) const {
    const size_t active = step.active_experts;
    return row_by_row(step, [&](int at, auto sums) {
      if (operands.size() > 2) std::ranges::copy(wide_at(operands[2], at), sums.begin());
      const std::vector<int> weights = expert_weights(
          wide_at(operands[1], at), std::span(operands.chosen()).subspan(at * active, active), step.router);
      for (size_t place = 0; place < active; ++place)
        add_expert(wide_at(operands[0], at, place, active), weights[place], sums);
    });
  }

  Floats attention(const Step& step, Floats queries, Floats keys, Floats values) const {
    const int kv_width = design_.program.states[step.state].width;
    if (ablation_.kv && step.rotates) {
      const auto offsets = step.centers ? factors_of(step) : std::span<const Factor>();
      in_fixed_point(queries, [&](const auto& wide, auto& output) { rotate_queries(output = wide, step.head_dim); });
      for (int64_t position = 0; position < tokens_; ++position) {
        in_fixed_point(std::span(keys).subspan(position * kv_width, kv_width),
                       [&](const auto& wide, auto& output) { rotate_keys(output = wide, step.head_dim, offsets); });
      }
    }
    for (Floats* cached : {&keys, &values}) {
      if (ablation_.kv) round_activations(*cached, kv_width, step.head_dim, design_.arch.kv.bits, step.rotates);
    }
    const bool has_sinks = step.constant >= 0 && !step.centers;
    const Segment sequence{tokens_};
    if (!ablation_.tables) {
      const Floats sinks = has_sinks ? decode_gain(rom_.gain(step.constant), /*of_norm=*/false) : Floats();
      return causal_attention(step, queries, keys, values, {&sequence, 1}, &pool_, sinks);
    }
    const auto rows = [&](Floats& all, int64_t head) {
      return HeadRows{&all[head * step.head_dim], std::ssize(all) / tokens_, static_cast<size_t>(step.head_dim)};
    };
    const int64_t sharing = step.width / kv_width;
    pool_.parallel_for(step.width / step.head_dim, [&](int64_t head) {
      SoftmaxOptions options;
      if (step.limit > 0) options.cap.emplace(step.limit, kScoreFractionBits);
      if (has_sinks) options.sink = factors_of(step)[head];
      table_attention(step, rows(queries, head), rows(keys, head / sharing), rows(values, head / sharing), options);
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
  void table_attention(const Step& step, HeadRows queries, HeadRows keys, HeadRows values,
                       const SoftmaxOptions& options) const {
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
        attend(query, context, kMaxKvBits, output, kernels_for(best_instruction_set()), options);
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
