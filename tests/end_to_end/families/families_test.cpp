// Each family with values as a chip: close to its float reference, and with the same tokens on any dies.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "compiler/interpret/reference.h"
#include "compiler/quantize/text.h"
#include "models/support/safetensors.h"
#include "tests/support/json_of.h"
#include "tools/eval/breakdown.h"
#include "tools/eval/evaluate.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using Settings = std::vector<std::string>;

fs::path stored_logits() { return source_dir() / "tests/compiler/import/logits"; }

std::vector<std::string> stored_names() {
  std::vector<std::string> names;
  for (const auto& file : fs::directory_iterator(stored_logits())) names.push_back(file.path().stem());
  std::ranges::sort(names);
  return names;
}

class Chip {
 public:
  Chip(const Model& model, QuantizeMethod method, Settings settings = {}, int bits = 8) : model_(model) {
    settings.insert(settings.end(), {"weights.bits=" + std::to_string(bits), "weights.high_bits=8", "kv.tokens=256",
                                     "fabric.lanes=16384"});
    image_ = compile(model, default_architecture(settings), {QuantizeOptions{method}}, folder_ / "chip").image;
  }

  double divergence(std::span<const Window> windows) const {
    return measure_accuracy(image_.design, rom(), Checkpoint(model_), windows).kl_divergence.mean;
  }
  Breakdown breakdown(const Window& window) const {
    return measure_breakdown(image_.design, rom(), Checkpoint(model_), window);
  }
  // Sampled, so that a small change in any logit shows.
  Json tokens() const {
    return json_of({"run", image_.folder, "--token-ids", "1,5,7,9,11,3,4,8,9,10,17", "--max-tokens", "20",
                    "--ignore-eos", "--temperature", "1", "--seed", "3"})
        .at("output")
        .at("token_ids");
  }

 private:
  Rom rom() const { return {image_.rom_file(), image_.design.program}; }

  const Model& model_;
  TempFolder folder_;
  Image image_;
};

void expect_same_tokens_on_four_dies(const Model& model) {
  std::vector<Settings> mappings = {{"die.count=4", "die.group=4"},
                                    {"die.count=4", "die.group=2", "kv.separate_dies=true"},
                                    {"die.count=4", "die.group=1", "die.separate_prefill=true"}};
  if (model.shape.experts.count > 0) mappings.push_back({"die.count=4", "die.group=4", "die.experts=by_expert"});
  const Json on_one = Chip(model, QuantizeMethod::kNearest).tokens();
  ASSERT_EQ(on_one.size(), 20);
  for (const Settings& mapping : mappings)
    EXPECT_EQ(Chip(model, QuantizeMethod::kNearest, mapping).tokens(), on_one) << mapping.back();
}

class SeededFamily : public ::testing::TestWithParam<std::string> {
 protected:
  std::vector<Window> own_text() const {
    ThreadPool pool;
    return cut_windows(sample_text(model_, 4, 12345, pool), {}, sequence_length(model_.shape));
  }

  const Model model_ = seeded_model(to_text(read_json(stored_logits() / (GetParam() + ".json"))["config"]));
};

TEST_P(SeededFamily, IsCloseToItsReferenceAtEightBits) {
  const std::vector<Window> windows = own_text();
  const Chip chip(model_, QuantizeMethod::kNearest);
  EXPECT_LT(chip.divergence(windows), 0.02);
  // The ablations run the chip's own program in float, and then with the chip's tables.
  const Breakdown causes = chip.breakdown(windows.front());
  EXPECT_LT(causes.weights, 0.02);
  EXPECT_LT(causes.tables, 1e-3);
}

TEST_P(SeededFamily, LosesLessAtFourBitsWhenCalibrated) {
  const std::vector<Window> windows = own_text();
  EXPECT_LT(Chip(model_, QuantizeMethod::kCalibrated, {}, 4).divergence(windows),
            Chip(model_, QuantizeMethod::kNearest, {}, 4).divergence(windows));
}

TEST_P(SeededFamily, GivesTheSameTokensOnFourDies) { expect_same_tokens_on_four_dies(model_); }

INSTANTIATE_TEST_SUITE_P(Each, SeededFamily, ::testing::ValuesIn(stored_names()),
                         [](const auto& test) { return test.param; });

// The calibration text gives an expert 16 tokens on average, and some none, for 64 columns.
TEST(RareExperts, AreStillRoundedBetterThanWithoutCalibration) {
  const Model model = seeded_model(tiny_config("llama", R"({"model_type": "mixtral", "num_hidden_layers": 1,
      "num_local_experts": 512, "num_experts_per_tok": 1, "intermediate_size": 64})"));
  ThreadPool pool;
  const std::vector<Window> windows = cut_windows(sample_text(model, 4, 12345, pool), {}, sequence_length(model.shape));
  EXPECT_LT(Chip(model, QuantizeMethod::kCalibrated, {}, 4).divergence(windows),
            Chip(model, QuantizeMethod::kNearest, {}, 4).divergence(windows));
}

TEST(OutsideFamilies, TrainedModelsMatchTransformersAndKeepTheirTokens) {
  const auto python = outside_python();
  if (!python) GTEST_SKIP() << "HARDWIRE_TEST_PYTHON is not set";
  const TempFolder folder;
  const Outcome outcome =
      run_program({*python, "-B", source_dir() / "tests/end_to_end/families/train.py", stored_logits(), folder.path()});
  ASSERT_EQ(outcome.status, 0) << outcome.err;

  const auto windows = read_json(folder / "tokens.json").get<std::vector<Window>>();
  const SafetensorsFile results(folder / "logits.safetensors");
  EXPECT_GT(results.tensors().size(), stored_names().size());
  for (const auto& [name, tensor] : results.tensors()) {
    SCOPED_TRACE(name);
    const Model model = open_model(folder / name);
    const Reference reference{Checkpoint(model)};
    const auto* expected = reinterpret_cast<const float*>(tensor.bytes.data());
    float gap = 0;
    for (const Window& window : windows) {
      for (const float logit : reference.forward(window)) gap = std::max(gap, std::abs(logit - *expected++));
    }
    const double divergence = Chip(model, QuantizeMethod::kCalibrated).divergence(windows);
    std::printf("%-18s worst logit error %.1e, KL at 8 bits %.5f\n", name.c_str(), gap, divergence);
    EXPECT_LT(gap, 1e-4);
    EXPECT_LT(divergence, 0.02);
    expect_same_tokens_on_four_dies(model);
  }
}

}  // namespace
}  // namespace hardwire::testing
