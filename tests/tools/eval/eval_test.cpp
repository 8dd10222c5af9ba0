// The measurements of accuracy, and the accuracy that they find in whole chips.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "compiler/interpret/reference.h"
#include "compiler/quantize/text.h"
#include "models/support/file.h"
#include "models/support/random.h"
#include "sim/execute/executor.h"
#include "tests/support/program.h"
#include "tests/support/refusal.h"
#include "tests/support/tokenizer.h"
#include "tools/eval/breakdown.h"

namespace hardwire {
namespace {
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

const std::vector<std::string> kEightBits = {"weights.bits=8", "weights.high_bits=8"};
const QuantizeOptions kNearest = {QuantizeMethod::kNearest};

TEST(Windows, CoverTheTextAndBeginWithBos) {
  const std::vector<int> text = {5, 6, 7, 8, 9};
  EXPECT_THAT(cut_windows(text, 1, 3), ElementsAre(Window{1, 5, 6}, Window{1, 7, 8}, Window{1, 9}));
  EXPECT_THAT(cut_windows(text, {}, 2), ElementsAre(Window{5, 6}, Window{7, 8}));
  EXPECT_THAT(cut_windows({}, 1, 3), IsEmpty());
}

TEST(WindowedMean, LikeTokensInAWindowAddNoCertainty) {
  for (const int copies : {1, 100}) {
    WindowedMean mean;
    for (int i = 0; i < copies; ++i) mean.add(0, 1);
    EXPECT_FALSE(mean.result().standard_error);
    for (int i = 0; i < copies; ++i) mean.add(1, 2), mean.add(2, 6);
    EXPECT_DOUBLE_EQ(mean.result().mean, 3);
    EXPECT_DOUBLE_EQ(*mean.result().standard_error, std::sqrt((4 + 1 + 9) / 2.0 / 3));
  }
}

class Eval : public ::testing::Test {
 protected:
  void seed(const std::string& config, const SeededOptions& options = {}) { use(seeded_model(config, options), 4); }

  // The text is the model's own, with a seed that calibration does not use.
  void use(const Model& model, int windows) {
    model_ = model;
    ThreadPool pool;
    windows_ = cut_windows(sample_text(model, windows, 12345, pool), {}, sequence_length(model.shape));
  }

  void build(const std::vector<std::string>& settings, QuantizeOptions options, std::optional<Recipe> recipe = {}) {
    const Architecture arch = default_architecture(settings);
    options.work_folder = folder_ / "work";
    recipe_ = recipe ? *recipe : choose_recipe(model_, arch, options);
    design_ = lower(model_, arch, recipe_);
    const auto file = folder_ / ("rom" + std::to_string(++files_));
    write_rom(design_, model_, options, file);
    rom_.emplace(file, design_.program);
  }

  Accuracy accuracy() const { return measure_accuracy(design_, *rom_, Checkpoint(model_), windows_); }
  Breakdown breakdown() const { return measure_breakdown(design_, *rom_, Checkpoint(model_), windows_.front()); }

  // Leaves the figures in the report that --gtest_output writes.
  Accuracy recorded(const std::string& name) const {
    const Accuracy measured = accuracy();
    RecordProperty(name, std::to_string(measured.kl_divergence.mean) + " +- " +
                             std::to_string(*measured.kl_divergence.standard_error) + ", top-1 " +
                             std::to_string(measured.top1_agreement.mean));
    return measured;
  }

  testing::TempFolder folder_;
  int files_ = 0;
  Model model_;
  std::vector<Window> windows_;
  Recipe recipe_;
  Design design_;
  std::optional<Rom> rom_;
};

TEST_F(Eval, FiguresMatchTheirDefinitions) {
  seed(tiny_config());
  build({}, kNearest);
  windows_ = {windows_[0], Window(windows_[1].begin(), windows_[1].begin() + 9)};
  const auto probabilities = [](std::span<const float> logits) {
    std::vector<double> values(logits.begin(), logits.end());
    double total = 0;
    for (double& value : values) total += value = std::exp(value);
    for (double& value : values) value /= total;
    return values;
  };
  double tokens = 0, surprise = 0, reference_surprise = 0, divergence = 0, agreed = 0;
  for (const Window& window : windows_) {
    const std::vector<float> all = Reference(Checkpoint(model_)).forward(window);
    Executor(design_, *rom_).run_sequence(window, [&](int position, std::span<const float> logits) {
      if (position + 1 == std::ssize(window)) return;
      const auto p = probabilities(std::span(all).subspan(position * logits.size(), logits.size())),
                 q = probabilities(logits);
      ++tokens;
      surprise -= std::log(q[window[position + 1]]);
      reference_surprise -= std::log(p[window[position + 1]]);
      for (size_t id = 0; id < p.size(); ++id) divergence += p[id] * std::log(p[id] / q[id]);
      agreed += std::ranges::max_element(p) - p.begin() == std::ranges::max_element(q) - q.begin();
    });
  }
  const Accuracy measured = accuracy();
  EXPECT_EQ(measured.tokens, tokens);
  EXPECT_NEAR(std::log(measured.perplexity.mean), surprise / tokens, 1e-4);
  EXPECT_NEAR(std::log(measured.reference_perplexity.mean), reference_surprise / tokens, 1e-4);
  EXPECT_NEAR(measured.perplexity_ratio.mean, measured.perplexity.mean / measured.reference_perplexity.mean, 1e-6);
  EXPECT_NEAR(measured.kl_divergence.mean, divergence / tokens, 1e-4);
  EXPECT_NEAR(measured.top1_agreement.mean, agreed / tokens, 1e-9);
}

TEST_F(Eval, RefusesAReferenceOfAnotherShape) {
  seed(tiny_config());
  build({}, kNearest);
  const auto refusal = [&](const std::string& family, const std::string& changes) {
    write_file(folder_ / "other.json", tiny_config(family, changes));
    return testing::refusal([&] { check_same_shape(design_, open_model(folder_ / "other.json").shape); });
  };
  EXPECT_EQ(refusal("llama", "{}"), "accepted");
  EXPECT_THAT(refusal("llama", R"({"num_hidden_layers": 3})"), HasSubstr("layers is 2 on the chip, and 3"));
  EXPECT_THAT(refusal("llama", R"({"intermediate_size": 96})"), HasSubstr("160 x 64 on the chip, and 96 x 64"));
  EXPECT_THAT(refusal("llama", R"({"attention_bias": true})"), HasSubstr("parameters"));
  EXPECT_THAT(refusal("llama", R"({"rope_theta": 777})"), HasSubstr("RoPE"));
  EXPECT_THAT(refusal("llama", R"({"num_attention_heads": 8, "num_key_value_heads": 4})"),
              HasSubstr("head_dim of layers.0.rope is 16 on the chip, and 8"));
  EXPECT_THAT(refusal("mistral", "{}"), HasSubstr("the window of layers.0.attention is 0 on the chip, and 8"));
  windows_ = {{1, 256}};
  EXPECT_THAT(testing::refusal([&] { accuracy(); }), HasSubstr("token id 256"));

  design_ = lower(model_, default_architecture({"die.count=4", "die.group=2"}));
  EXPECT_EQ(refusal("llama", "{}"), "accepted");
  Program& program = design_.program;
  program.buffers[std::ranges::find(program.instructions, Opcode::kAdd, &Instruction::opcode)->output].width = 96;
  EXPECT_THAT(refusal("llama", "{}"), HasSubstr("is 96 on the chip, and 64"));
}

TEST_F(Eval, EveryFamilyAgreesWithTheReferenceInEveryBasis) {
  const std::string biased = tiny_config("llama", R"({"attention_bias": true, "mlp_bias": true, "hidden_size": 96})");
  for (const auto& config :
       {biased, tiny_config("llama3"), tiny_config("mistral"), tiny_config("qwen2"), tiny_config("qwen3")}) {
    SCOPED_TRACE(config);
    seed(config);
    windows_.resize(1);
    for (const Recipe& recipe : {Recipe{}, Recipe{true}, Recipe{true, true}}) {
      build(kEightBits, kNearest, recipe);
      EXPECT_LT(accuracy().kl_divergence.mean, 0.01);
    }
    // The float run of the ROM and the layers' streams follow the same program, rotated as it is.
    const Breakdown parts = breakdown();
    EXPECT_LT(parts.weights, 0.01);
    EXPECT_LT(parts.tables, 1e-5);
    EXPECT_LT(parts.layers.back().stream_error, 0.1);
  }
}

TEST_F(Eval, CalibrationBeatsNearestInEveryBasis) {
  seed(tiny_config("qwen3"));
  build({}, kNearest);
  const double nearest = accuracy().kl_divergence.mean;
  for (const Recipe& recipe : {Recipe{}, Recipe{true}, Recipe{true, true}}) {
    build({}, {}, recipe);
    EXPECT_LT(accuracy().kl_divergence.mean, 0.8 * nearest);
  }
}

TEST_F(Eval, TheSameRomBuysMoreWithABudgetAndMoreAgainWithATrellis) {
  seed(tiny_config("llama", R"({"num_hidden_layers": 3})"));
  double earlier_kl = HUGE_VAL;
  int64_t fixed_bits = 0;
  for (const std::vector<std::string>& settings :
       {std::vector<std::string>{"weights.budget_bits=none"}, {}, {"weights.trellis=true", "weights.code_bits=4"}}) {
    build(settings, {});
    int64_t code_bits = 0;
    for (const Matrix& matrix : design_.program.matrices) code_bits += matrix.weights() * matrix.bits();
    if (fixed_bits == 0) fixed_bits = code_bits;
    EXPECT_LE(code_bits, fixed_bits);
    const double kl = accuracy().kl_divergence.mean;
    EXPECT_LT(kl, 0.95 * std::exchange(earlier_kl, kl));
  }
}

TEST_F(Eval, TheExpectedLossIsNearTheMeasuredOne) {
  seed(tiny_config());
  build({"weights.bits=5", "weights.high_bits=5", "kv.bits=16"}, {});
  const double expected = expected_loss(std::accumulate(recipe_.losses.begin(), recipe_.losses.end(), 0.0), 5, false);
  EXPECT_NEAR(std::log2(breakdown().weights / expected), 0, 1);
}

TEST_F(Eval, MassiveActivationsSurviveAtEightBits) {
  for (const std::string layers : {"2", "4"}) {
    seed(tiny_config("llama", R"({"num_hidden_layers": )" + layers + "}"), {.massive_activations = true});
    for (const auto& [name, options] : {std::pair{"nearest_", kNearest}, {"calibrated_", {}}}) {
      build(kEightBits, options);
      const Accuracy measured = recorded(name + layers);
      EXPECT_LE(measured.kl_divergence.mean, 0.02);
      EXPECT_EQ(measured.saturations.total(), 0);
    }
  }
  // The checkpoint is a real hazard: rotating its massive channels into the others drowns the signal.
  build(kEightBits, kNearest, Recipe{true, true});
  EXPECT_GT(recorded("rotated").kl_divergence.mean, 0.2);
}

TEST_F(Eval, BreakdownFindsTheCause) {
  seed(tiny_config());
  build({"weights.bits=8", "weights.high_bits=8", "kv.bits=4"}, kNearest);
  const Breakdown coarse_kv = breakdown();
  EXPECT_NEAR(coarse_kv.kv / coarse_kv.kl_divergence, 1, 0.25);
  EXPECT_LT(coarse_kv.weights + coarse_kv.activations, 0.1 * coarse_kv.kv);
  EXPECT_GT(coarse_kv.activations, coarse_kv.tables);

  build({"kv.bits=16"}, kNearest);
  const Breakdown coarse_weights = breakdown();
  EXPECT_NEAR(coarse_weights.weights / coarse_weights.kl_divergence, 1, 0.05);
  EXPECT_LT(coarse_weights.kv, 1e-5);
}

TEST_F(Eval, BreakdownFindsTheLayer) {
  seed(tiny_config("llama", R"({"num_hidden_layers": 3})"));
  Recipe all_but_one;
  for (const std::string layer : {"layers.0.", "layers.2."}) {
    for (const char* name : {"q", "k", "v", "o", "gate", "up", "down"})
      all_but_one.most_sensitive.push_back(layer + name);
  }
  build({"weights.high_bits=8", "weights.high_share=0.667"}, kNearest, all_but_one);
  const Breakdown parts = breakdown();
  ASSERT_EQ(parts.layers.size(), 5);
  for (const LayerLoss& layer : parts.layers) {
    EXPECT_NEAR(layer.kl_divergence / parts.kl_divergence, layer.name == "layers.1" ? 1 : 0, 0.1) << layer.name;
  }
  EXPECT_GT(parts.layers[2].stream_error, 5 * parts.layers[1].stream_error);
}

TEST_F(Eval, RandomChipIsSaneAndNothingLikeTheModel) {
  seed(tiny_config("qwen2", R"({"num_hidden_layers": 32})"));
  windows_ = {Window(windows_[0].begin(), windows_[0].begin() + 64)};
  build({}, {QuantizeMethod::kRandom});
  const Accuracy measured = accuracy();
  EXPECT_EQ(measured.saturations.total(), 0);
  // Logits of size one cost half a nat more than a uniform guess.
  EXPECT_NEAR(std::log(measured.perplexity.mean / model_.shape.vocabulary), 0.5, 0.4);
  EXPECT_GT(measured.kl_divergence.mean, 0.5);
}

TEST(EvalCommand, RefusesCountsAndTextsPastTheirLimits) {
  const testing::TempFolder folder;
  const Model model = write_seeded_checkpoint(folder / "model", tiny_config("llama", R"({"vocab_size": 288})"));
  testing::write_tiny_tokenizer(model.folder, 288);
  compile(model, default_architecture(), {kNearest}, folder / "chip");
  const auto eval = [&](const std::string& option, const std::string& value) {
    return testing::capped_hardwire(
        {"eval", folder / "chip", "--reference", model.folder, "--text", folder / "text", option, value});
  };
  write_file(folder / "text", "the quick brown fox");
  EXPECT_THAT(eval("--context", "2147483647").err, HasSubstr("and the chip's kv.tokens is 6144"));
  EXPECT_THAT(eval("--context", "6144").err, HasSubstr("trained on at most"));
  EXPECT_THAT(eval("--max-windows", "1e10").err, HasSubstr("--max-windows is 1e10"));
  EXPECT_EQ(eval("--max-windows", "2147483647").status, 0);
  std::filesystem::resize_file(folder / "text", 3000 * kMiB);
  const testing::Outcome huge = eval("--max-windows", "1");
  EXPECT_EQ(huge.status, 2);
  EXPECT_THAT(huge.err, HasSubstr((folder / "text").string()));
}

class OutsideStories : public Eval {
 protected:
  void SetUp() override {
    const auto folder = testing::outside_data("stories260K");
    if (!folder) GTEST_SKIP() << "needs stories260K in HARDWIRE_TEST_DATA";
    use(open_model(*folder, Need::kWeights), 32);
  }
};

TEST_F(OutsideStories, EightBitsAreNearlyLossless) {
  for (const auto& [name, options] : {std::pair{"nearest", kNearest}, {"calibrated", {}}}) {
    build(kEightBits, options);
    const Accuracy measured = recorded(name);
    EXPECT_LE(measured.kl_divergence.mean, 0.01);
    EXPECT_GE(measured.top1_agreement.mean, 0.95);
  }
}

TEST_F(OutsideStories, DefaultMixBeatsNearestAndSpendsItsHighWidthWell) {
  build({}, kNearest);
  const double nearest = recorded("nearest").kl_divergence.mean;
  build({}, {});
  const double calibrated = recorded("calibrated").kl_divergence.mean;
  EXPECT_LE(calibrated, 0.30);
  EXPECT_LE(calibrated, 0.6 * nearest);

  Recipe backwards = recipe_;
  std::ranges::reverse(backwards.most_sensitive);
  build({}, {}, backwards);
  EXPECT_LT(calibrated, 0.95 * recorded("least_sensitive_first").kl_divergence.mean);
}

}  // namespace
}  // namespace hardwire
