#include "compiler/quantize/key_balancing.h"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <numeric>

#include "compiler/quantize/activations.h"
#include "compiler/quantize/channels.h"
#include "models/numerics/attention.h"
#include "models/numerics/fixed_point.h"

namespace hardwire {
namespace {

constexpr int kShortestContext = 256;
constexpr int kStepsInOctave = 8;
constexpr double kLargestFactor = 4096, kLargestOffset = 32000;

// RoPE's mean turn, over the positions of contexts of each power of two that the model supports.
std::complex<double> mean_turn(double frequency, int max_positions) {
  std::complex<double> sum;
  int contexts = 0;
  for (double length = std::max(max_positions, 1); contexts == 0 || length >= kShortestContext;
       length /= 2, ++contexts) {
    const double half = frequency * length / 2;
    sum += std::polar(1.0, half) * (half == 0 ? 1 : std::sin(half) / half);
  }
  return sum / static_cast<double>(contexts);
}

using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Of every `step`th row.
std::vector<double> column_means(const Floats& rows, int width, int power, int step = 1) {
  std::vector<double> means(width);
  const auto count = static_cast<double>(rows.size()) / width / step;
  for (size_t first = 0; first < rows.size(); first += int64_t{width} * step) {
    for (int i = 0; i < width; ++i) means[i] += (power == 2 ? rows[first + i] : 1.0) * rows[first + i] / count;
  }
  return means;
}

// For each token and KV head, its share of the error that noise in the scores would add to attention's output. Many
// heads park their attention on the first token, whose key then matters as much as all the others.
Rows error_shares(const Step& attention, const Trace& trace, int kv_width, int length) {
  const int head = attention.head_dim, group = attention.width / kv_width;
  const auto rows_of = [&](int input, int width) {
    const Floats& values = trace.values.at(attention.inputs[input]);
    return Eigen::Map<const Rows>(values.data(), std::ssize(values) / width, width);
  };
  const auto queries = rows_of(0, attention.width), keys = rows_of(1, kv_width), values = rows_of(2, kv_width);
  Rows shares = Rows::Constant(keys.rows(), kv_width / head, std::numeric_limits<float>::min());
  for (int first = 0; first < keys.rows(); first += length) {
    for (int query = 0; query < attention.width / head; ++query) {
      const auto part = [&](const auto& rows, int index) {
        return rows.block(first, int64_t{index} * head, length, head);
      };
      const Rows value = part(values, query / group);
      Rows weights = part(queries, query) * part(keys, query / group).transpose() * attention.score_scale;
      for (int row = 0; row < length; ++row) {
        auto seen = weights.row(row).head(row + 1).array();
        seen = (seen - seen.maxCoeff()).exp();
        seen /= seen.sum();
        weights.row(row).tail(length - row - 1).setZero();
      }
      // A score's error moves the output by its weight, times its value's distance from the output.
      const Rows outputs = weights * value;
      for (int row = 0; row < length; ++row) {
        shares.col(query / group).segment(first, row + 1).array() +=
            weights.row(row).head(row + 1).transpose().array().square() *
            (value.topRows(row + 1).rowwise() - outputs.row(row)).rowwise().squaredNorm().array();
      }
    }
  }
  return shares.array().rowwise() / shares.colwise().sum().array();
}

class KeyBalancer {
 public:
  KeyBalancer(const CheckpointNetwork& network, const Step& attention, const Trace& trace, int length)
      : graph_(network.graph()),
        attention_(attention),
        trace_(trace),
        key_(graph_.steps[attention.inputs[1]]),
        head_(attention.head_dim),
        shares_(error_shares(attention, trace, key_.width, length)),
        offsets_(key_.width),
        spreads_(column_means(trace.values.at(attention.inputs[1]), key_.width, 2)),
        factors_(key_.width, 1) {
    if (attention.constant >= 0 || attention.limit != 0) return;
    find_offsets(network.checkpoint().shape().max_positions);
    if (attention.window == 0) lean_to_first_key(length);
  }

  void add_to(Balance& balance) {
    const std::optional<ChannelSource> queries = source(0), keys = source(1);
    if (queries && keys && queries->attention == nullptr && keys->attention == nullptr) {
      // A gain that all heads share gives them one set of factors.
      const int run = queries->output_count == head_ || keys->output_count == head_ ? head_ : key_.width;
      equalize(run);
      fit_octaves(run);
      std::vector<float> on_keys(keys->output_count), on_queries(queries->output_count);
      for (int i = 0; i < key_.width; ++i) on_keys[keys->outputs[i]] = static_cast<float>(factors_[i]);
      for (int i = 0; i < attention_.width; ++i)
        on_queries[queries->outputs[i]] = static_cast<float>(1 / factors_[key_channel(i)]);
      keys->scale(graph_, on_keys, balance);
      queries->scale(graph_, on_queries, balance);
    }
    Floats& offsets = balance.key_offsets[attention_.state];
    for (const Wide offset : rotated([&](int i) { return offsets_[i]; }))
      offsets.push_back(static_cast<float>(std::clamp(to_real(offset), -kLargestOffset, kLargestOffset)));
  }

 private:
  std::optional<ChannelSource> source(int input) const {
    const int index = attention_.inputs[input];
    const Step& step = graph_.steps[index];
    const bool turns = step.opcode == Opcode::kRope && step.head_dim == head_ && graph_.readers_of(index).size() == 1;
    return source_of(graph_, turns ? step.inputs[0] : index, step.width);
  }

  int key_channel(int query_channel) const {
    return query_channel / (attention_.width / key_.width * head_) * head_ + query_channel % head_;
  }

  // The mean key. The text is short, so the mean is taken before RoPE, and turned as longer contexts would turn it.
  void find_offsets(int max_positions) {
    const bool turns = key_.opcode == Opcode::kRope;
    offsets_ = column_means(trace_.values.at(turns ? key_.inputs[0] : attention_.inputs[1]), key_.width, 1);
    const int pairs = key_.head_dim / 2;
    for (int i = 0; turns && i < key_.width; ++i) {
      if (i % key_.head_dim >= pairs) continue;
      const std::complex<double> mean =
          std::complex(offsets_[i], offsets_[i + pairs]) *
          mean_turn(graph_.rope_tables[key_.constant].frequencies[i % pairs], max_positions);
      offsets_[i] = mean.real();
      offsets_[i + pairs] = mean.imag();
    }
    for (int i = 0; i < key_.width; ++i) spreads_[i] -= offsets_[i] * offsets_[i];
  }

  // A key's rounding error follows its distance from the offsets, so they move to the first key by its share.
  void lean_to_first_key(int length) {
    const Floats& keys = trace_.values.at(attention_.inputs[1]);
    const std::vector<double> means = column_means(keys, key_.width, 1, length),
                              squares = column_means(keys, key_.width, 2, length);
    for (int i = 0; i < key_.width; ++i) {
      const double share = shares_(Eigen::seq(0, Eigen::last, length), i / head_).sum(), gap = means[i] - offsets_[i];
      spreads_[i] = std::lerp(spreads_[i], squares[i] - means[i] * means[i], share) + share * (1 - share) * gap * gap;
      offsets_[i] += share * gap;
    }
  }

  // Makes each RoPE pair as large in the keys as in the queries, which gives the least error in their product.
  void equalize(int run) {
    const auto pair_of = [&](int channel) {
      return channel % run - (head_ % 2 == 0 && channel % head_ >= head_ / 2 ? head_ / 2 : 0);
    };
    const std::vector<double> query_squares = column_means(trace_.values.at(attention_.inputs[0]), attention_.width, 2);
    std::vector<double> keys(run), queries(run);
    for (int i = 0; i < key_.width; ++i) keys[pair_of(i)] += spreads_[i];
    for (int i = 0; i < attention_.width; ++i)
      queries[pair_of(key_channel(i))] += query_squares[i] * key_.width / attention_.width;
    for (int i = 0; i < key_.width; ++i) {
      const double factor = std::pow(queries[pair_of(i)] / std::max(keys[pair_of(i)], 0.0), 0.25);
      factors_[i] = std::isnan(factor) ? 1 : std::clamp(factor, 1 / kLargestFactor, kLargestFactor);
    }
  }

  // A head's keys have much the same length at every position, and their exponent moves in whole octaves. So a further
  // factor on the head decides how well the narrowest mantissas' range is used.
  void fit_octaves(int run) {
    const Floats& keys = trace_.values.at(attention_.inputs[1]);
    std::vector<std::array<double, kStepsInOctave>> errors(run / head_);
    const auto factor_of = [](int64_t step) { return std::exp2(static_cast<double>(step) / kStepsInOctave); };
    std::vector<Wide> values(head_), mantissas(head_);
    for (size_t first = 0; first < keys.size(); first += key_.width) {
      const std::vector<Wide> key = rotated([&](int i) { return keys[first + i] - offsets_[i]; });
      for (int step = 0; step < kStepsInOctave; ++step) {
        const double factor = factor_of(step);
        for (int start = 0; start < key_.width; start += head_) {
          for (int i = 0; i < head_; ++i) values[i] = static_cast<Wide>(static_cast<double>(key[start + i]) * factor);
          const int exponent = share_exponent(values, kMinKvBits, mantissas.data(), /*clips=*/true);
          double error = 0;
          for (int i = 0; i < head_; ++i) {
            const double miss = to_real(values[i] - (mantissas[i] << exponent));
            error += miss * miss;
          }
          errors[start % run / head_][step] +=
              shares_(static_cast<int64_t>(first) / key_.width, start / head_) * error / (factor * factor);
        }
      }
    }
    for (int i = 0; i < key_.width; ++i) {
      const auto& own = errors[i % run / head_];
      factors_[i] *= factor_of(std::ranges::min_element(own) - own.begin());
    }
  }

  // A key with its factors so far, as the chip rotates it.
  std::vector<Wide> rotated(const auto& channel) const {
    Floats key(key_.width);
    for (int i = 0; i < key_.width; ++i) key[i] = static_cast<float>(channel(i) * factors_[i]);
    std::vector<Wide> wide = to_wide(key);
    rotate_keys(wide, head_, {});
    return wide;
  }

  const Graph& graph_;
  const Step& attention_;
  const Trace& trace_;
  const Step& key_;
  int head_;
  Rows shares_;  // As error_shares.
  // For each channel of the key. The offsets come before the factors, and a spread is the mean square about the offset.
  std::vector<double> offsets_, spreads_, factors_;
};

}  // namespace

void balance_keys(const CheckpointNetwork& network, const Step& attention, const Trace& trace, int length,
                  Balance& balance) {
  KeyBalancer(network, attention, trace, length).add_to(balance);
}

}  // namespace hardwire
