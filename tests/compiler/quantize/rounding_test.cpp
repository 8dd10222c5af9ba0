// The parts of the quantiser, each against plain arithmetic.
#include "compiler/quantize/rounding.h"
#include "models/isa/slicing.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/import/seeded.h"
#include "compiler/quantize/codebook.h"
#include "compiler/quantize/distribution.h"
#include "compiler/quantize/feedback.h"
#include "compiler/quantize/recipe.h"
#include "models/numerics/packing.h"

namespace hardwire {
namespace {

std::vector<float> normals(size_t count, uint64_t seed) {
  Random random(seed);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.normal());
  return values;
}

double dot(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// Rows whose neighbouring channels are alike.
std::vector<float> correlated(int rows, int width, uint64_t seed) {
  std::vector<float> values = normals(int64_t{rows} * width, seed);
  for (size_t i = 1; i < values.size(); ++i) values[i] += 0.9F * values[i - 1];
  return values;
}

Hessian hessian_of(const std::vector<float>& inputs, int width) {
  ThreadPool pool(1);
  Hessian hessian(width);
  hessian.add({inputs.data(), std::ssize(inputs) / width, width}, pool);
  return hessian;
}

TEST(Rotation, KeepsAnglesAndSpreadsAChannelOverItsTransform) {
  for (const auto& [width, size] : {std::pair{64, 64}, {96, 32}, {7, 1}}) {
    const Rotation rotation(width);
    const std::vector<float> a = normals(width, 1), b = normals(width, 2);
    std::vector<float> turned_a = a, turned_b = b, spike(width);
    rotation.apply(turned_a);
    rotation.apply_to_columns(turned_b);
    EXPECT_NEAR(dot(turned_a, turned_b), dot(a, b), 1e-4);
    rotation.undo(turned_a);
    for (int i = 0; i < width; ++i) EXPECT_NEAR(turned_a[i], a[i], 1e-5);
    spike[3] = 1;
    rotation.apply(spike);
    EXPECT_EQ(std::ranges::count(spike, 0.0F), width - size);
  }
}

TEST(Distribution, MatchesAHandCalculation) {
  const std::vector<float> even = {7, 7}, leaning = {0, std::log(3.0F)};
  EXPECT_NEAR(kl_divergence(even, leaning), 0.5 * std::log(0.5 / 0.25) + 0.5 * std::log(0.5 / 0.75), 1e-6);
  EXPECT_EQ(kl_divergence(leaning, leaning), 0);
  EXPECT_EQ(draw_token(leaning, 0.24), 0);
  EXPECT_EQ(draw_token(leaning, 0.26), 1);
}

TEST(Hessian, IsTheWeightedMeanAndCountsItsSamples) {
  const std::vector<float> rows = {1, 2, 3, -1};
  ThreadPool pool(1);
  Hessian hessian(2), loaded(2);
  hessian.add({rows.data(), 2, 2}, pool, std::vector<float>{3, 1});
  std::vector<float> record;
  hessian.save(record);
  std::span<const float> rest = record;
  loaded.load(rest);
  EXPECT_TRUE(rest.empty());
  EXPECT_FLOAT_EQ(loaded.at(0, 1), (3 * 2 - 3) / 4.0);
  EXPECT_FLOAT_EQ(loaded.at(1, 1), (3 * 4 + 1) / 4.0);
  EXPECT_DOUBLE_EQ(loaded.samples(), 16 / 10.0);
}

TEST(Metric, FactorsTheHessianAndKeepsGroupsTogether) {
  constexpr int kWidth = 300;  // Several strips, and a short last group.
  const Hessian hessian = hessian_of(correlated(400, kWidth, 1), kWidth);
  ThreadPool pool(2);
  const Metric metric(hessian, pool);
  // Plain L, from the form in which a whole group's targets move.
  std::vector<double> lower(kWidth * kWidth);
  int groups = 0;
  for (int64_t end = kWidth; end > 0; end = metric.group_start(end), ++groups) {
    for (int64_t j = metric.group_start(end); j < end; ++j) {
      ASSERT_EQ(metric.columns[j] / kBlockSize, metric.columns[end - 1] / kBlockSize);
      for (int64_t i = j; i < end; ++i) lower[i * kWidth + j] = i == j ? 1 : metric.factor[i * kWidth + j];
      for (int64_t i = end; i < kWidth; ++i) {
        for (int64_t k = j; k < end; ++k)
          lower[i * kWidth + j] += metric.factor[i * kWidth + k] * lower[k * kWidth + j];
      }
    }
  }
  EXPECT_EQ(groups, block_count(kWidth));
  const auto product = [&](int i, int j) {
    double sum = 0;
    for (int k = 0; k <= j; ++k) sum += lower[i * kWidth + k] * lower[j * kWidth + k] * metric.factor[k * (kWidth + 1)];
    return sum;
  };
  // The factor is of the Hessian in some unit, and damping changes only its diagonal.
  const double unit = hessian.at(metric.columns[1], metric.columns[0]) / product(1, 0);
  for (int i = 1; i < kWidth; ++i) {
    for (int j = i % 7; j + 1 < i; j += 7)
      ASSERT_NEAR(product(i, j), hessian.at(metric.columns[i], metric.columns[j]) / unit, 1e-3) << i << " " << j;
  }
}

TEST(Metric, SurvivesDeadDuplicateAndMassiveChannels) {
  constexpr int kWidth = 160;
  std::vector<float> inputs = normals(20 * kWidth, 1);
  for (size_t start = 0; start < inputs.size(); start += kWidth) {
    inputs[start] = 0;
    inputs[start + 1] = inputs[start + 150] = 1e6F * inputs[start + 2];
  }
  ThreadPool pool(1);
  for (const auto& rows : {inputs, std::vector<float>(kWidth)}) {
    const Metric metric(hessian_of(rows, kWidth), pool);
    EXPECT_TRUE(std::ranges::all_of(metric.factor, [](float value) { return std::isfinite(value); }));
  }
}

TEST(Codebook, FittedLevelsAreLegalAndBeatEvenOnes) {
  const std::vector<float> sample = normals(256 * kBlockSize, 1), unseen = normals(256 * kBlockSize, 2);
  const auto error = [&](const Codebook& codebook) {
    double sum = 0;
    for (size_t start = 0; start < unseen.size(); start += kBlockSize) {
      std::vector<float> group(&unseen[start], &unseen[start] + kBlockSize);
      const float unit = std::min(codebook.covering_scale(group, 1), codebook.covering_scale(group, -1)) / 20;
      for (float& value : group) value /= unit;
      sum += codebook.round(group).cost * unit * unit;
    }
    return sum;
  };
  for (int code_bits = 1; code_bits <= kMaxCodeBits; ++code_bits) {
    for (int bits = 2; bits <= kMaxWeightBits; ++bits) {
      SCOPED_TRACE(std::to_string(bits) + " bits in planes of " + std::to_string(code_bits));
      const std::vector<int> planes = planes_for(bits, code_bits);
      const Codebook fitted = fit_codebook(planes, sample);
      for (int code = 0; code < 1 << bits; ++code) {
        EXPECT_GE(fitted.level(code), bits <= 3 ? -kNarrowLevel : INT8_MIN);
        EXPECT_LE(fitted.level(code), bits <= 3 ? kNarrowLevel : INT8_MAX);
      }
      EXPECT_LT(error(fitted) / error(Codebook(planes, even_levels(planes))),
                bits == 3 && code_bits >= 3 ? 0.95 : 1.03);
    }
  }
}

class Rounding : public ::testing::Test {
 protected:
  Checkpoint checkpoint_{seeded_model(tiny_config("llama", R"({"intermediate_size": 172})"))};
  Matrix matrix_{"down", 64, 172, {3}, {.tensor = "model.layers.0.mlp.down_proj.weight"}};
  ThreadPool pool_{2};
};

TEST_F(Rounding, NearestTakesTheClosestOfEvenlySpacedLevels) {
  for (int bits = 2; bits <= kMaxWeightBits; ++bits) {
    matrix_.planes = planes_for(bits, 3);
    const QuantizedMatrix rounded = round_nearest({checkpoint_, matrix_}, pool_);
    const std::vector<float> exact = checkpoint_.read(matrix_.from.tensor), decoded = decode(rounded);
    const int half = 1 << (bits - 1);
    for (size_t i = 0; i < exact.size(); ++i) {
      const size_t row = i / matrix_.columns, group = i % matrix_.columns / kBlockSize;
      const double step = to_real(rounded.factors[row]) * rounded.scales[row * rounded.groups() + group];
      ASSERT_LE(std::abs(exact[i] / step), half * 1.001);
      ASSERT_NEAR(decoded[i] / step, std::min<double>(exact[i] / step, half - 1), 0.501) << bits << " bits";
    }
  }
}

TEST_F(Rounding, EachStepLowersTheErrorOnUnseenInputs) {
  const std::vector<float> exact = checkpoint_.read(matrix_.from.tensor), unseen = correlated(100, matrix_.columns, 2);
  const auto output_error = [&](const QuantizedMatrix& rounded) {
    std::vector<float> errors = decode(rounded), outputs(100 * matrix_.rows);
    std::ranges::transform(errors, exact, errors.begin(), std::minus());
    matmul({unseen.data(), 100, matrix_.columns}, MatrixView{errors.data(), matrix_.rows, matrix_.columns}.transpose(),
           outputs.data(), matrix_.rows);
    return dot(outputs, outputs);
  };
  const DerivedWeights weights(checkpoint_, matrix_);
  const Metric metric(hessian_of(correlated(2000, matrix_.columns, 1), matrix_.columns), pool_);
  const double fitted = output_error(round_calibrated(weights, {}, pool_));
  EXPECT_LT(fitted, 0.8 * output_error(round_nearest(weights, pool_)));
  EXPECT_LT(output_error(round_calibrated(weights, {{&metric, 1}}, pool_)), 0.5 * fitted);
}

TEST_F(Rounding, FeedbackBetweenRowsLowersTheErrorAlongUnseenGradients) {
  const std::vector<float> exact = checkpoint_.read(matrix_.from.tensor);
  const std::vector<float> inputs = correlated(300, matrix_.columns, 2), gradients = correlated(300, matrix_.rows, 3);
  const Metric rows(hessian_of(correlated(2000, matrix_.rows, 4), matrix_.rows), pool_, Metric::Side::kOutputs);
  for (const bool trellis : {false, true}) {
    matrix_.planes = {trellis ? 4 : 3};
    matrix_.trellis = trellis;
    const Metric columns(hessian_of(correlated(2000, matrix_.columns, 1), matrix_.columns), pool_,
                         trellis ? Metric::Side::kTrellisInputs : Metric::Side::kInputs);
    const auto loss = [&](const Metrics& metrics) {
      std::vector<float> errors = decode(round_calibrated({checkpoint_, matrix_}, metrics, pool_));
      std::ranges::transform(errors, exact, errors.begin(), std::minus());
      std::vector<float> pulled(300 * matrix_.columns), changes(300 * 300);
      matmul({gradients.data(), 300, matrix_.rows}, {errors.data(), matrix_.rows, matrix_.columns}, pulled.data(),
             matrix_.columns);
      matmul({pulled.data(), 300, matrix_.columns}, MatrixView{inputs.data(), 300, matrix_.columns}.transpose(),
             changes.data(), 300);
      return dot(changes, changes);
    };
    EXPECT_LT(loss({{&columns, 1}, {&rows, 1}}), 0.6 * loss({{&columns, 1}}));
  }
}

// The Lloyd-Max quantiser of a normal has squared errors of 0.1175, 0.03454 and 0.009497 at 2, 3 and 4 bits (Max,
// 1960). No code of R bits does better than 4^-R, and here a group's scale adds 6/32 of a bit.
TEST(NormalWeights, LieBetweenLloydMaxAndTheRateDistortionBound) {
  constexpr int kRows = 32, kColumns = 1024;
  const std::vector<float> weights = normals(kRows * kColumns, 1);
  const auto error = [&](int bits, int code_bits, bool trellis) {
    QuantizedMatrix rounded(
        Matrix{.rows = kRows, .columns = kColumns, .planes = planes_for(bits + (trellis ? 1 : 0), code_bits)});
    const Codebook codebook = fit_codebook(rounded.planes, normals(256 * kBlockSize, 2), trellis);
    rounded.levels = codebook.levels();
    round_rows(codebook, weights, nullptr, nullptr, 0, rounded);
    const std::vector<uint8_t> codes = pack_codes(rounded);
    EXPECT_EQ(follows_trellis({kRows, kColumns, rounded.planes, rounded.levels, codes}), trellis);
    std::vector<float> errors = decode(rounded);
    std::ranges::transform(errors, weights, errors.begin(), std::minus());
    const double mean = dot(errors, errors) / dot(weights, weights);
    ::testing::Test::RecordProperty(
        std::to_string(bits) + (trellis ? "_trellis_on_" : "_scalar_on_") + std::to_string(code_bits),
        std::to_string(mean));
    return mean;
  };
  for (const auto& [bits, lloyd_max] : {std::pair{2, 0.1175}, {3, 0.03454}, {4, 0.009497}}) {
    const double scalar = error(bits, 3, false), trellis = error(bits, 4, true);
    EXPECT_LT(scalar, lloyd_max);
    EXPECT_NEAR(trellis / scalar, expected_loss(1, 4, /*trellis=*/true), 0.08);
    EXPECT_GT(trellis, std::pow(4, -bits - 6 / 32.0));
  }
}

// Every path through a short group is tried.
TEST(Trellis, SearchFindsTheBestPathForItsScale) {
  constexpr int kSize = 6;
  const Codebook codebook({3}, even_levels({3}), /*trellis=*/true);
  for (int seed = 0; seed < 20; ++seed) {
    std::vector<float> values = normals(kSize, seed);
    for (float& value : values) value *= 30;
    const RoundedGroup found = codebook.round(values);
    double best = HUGE_VAL;
    for (uint32_t path = 0; path < 1 << kSize; ++path) {
      double cost = 0;
      for (int i = 0; i < kSize; ++i) {
        const auto bit = [&](int ahead) { return static_cast<int>(path >> (i + ahead) & 1); };
        const int low = bit(2) + 2 * (bit(0) ^ bit(1) ^ bit(3));
        const double scale = found.scale;
        cost += std::min(std::pow(values[i] - scale * (low - 4), 2), std::pow(values[i] - scale * low, 2));
      }
      best = std::min(best, cost);
    }
    EXPECT_NEAR(found.cost, best, 1e-3 * best);
  }
}

TEST_F(Rounding, ZeroAndVanishingWeightsBecomeZero) {
  for (const double scale : {0.0, 1e-36}) {
    matrix_.from.scale = scale;
    const DerivedWeights weights(checkpoint_, matrix_);
    const std::vector<float> zeros(matrix_.rows * matrix_.columns);
    EXPECT_EQ(decode(round_nearest(weights, pool_)), zeros);
    EXPECT_EQ(decode(round_calibrated(weights, {}, pool_)), zeros);
  }
}

TEST_F(Rounding, DrawnWeightsHaveTheSizeAskedFor) {
  Random random(1);
  for (const int bits : {2, 3, 8}) {
    matrix_.planes = planes_for(bits, 3);
    const std::vector<float> weights = decode(draw_matrix(matrix_, 0.25, random));
    EXPECT_NEAR(std::sqrt(dot(weights, weights) / static_cast<double>(weights.size())), 0.25, 0.02);
  }
}

}  // namespace
}  // namespace hardwire
