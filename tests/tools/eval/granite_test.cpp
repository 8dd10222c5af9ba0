// Granite as a chip. StoredLogits.MatchTheReference holds its float reference to `transformers`.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "compiler/quantize/text.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"
#include "tools/eval/evaluate.h"

namespace hardwire::testing {
namespace {

// Later keys win.
std::string granite_config(const std::string& keys = "") {
  return tiny_config("llama", R"({"model_type": "granite", "max_position_embeddings": 64, "mlp_bias": true,
      "embedding_multiplier": 3, "residual_multiplier": 2, "attention_multiplier": 0.125, "logits_scaling": 1.5)" +
                                  keys + "}");
}

TEST(Granite, EachMultiplierIsEtchedByBothMethods) {
  const Model model = seeded_model(granite_config());
  ThreadPool pool;
  const std::vector<Window> windows = cut_windows(sample_text(model, 2, 12345, pool), {}, sequence_length(model.shape));
  for (const QuantizeMethod method : {QuantizeMethod::kNearest, QuantizeMethod::kCalibrated}) {
    const TempFolder folder;
    const Architecture arch = default_architecture({"weights.bits=8", "weights.high_bits=8"});
    const Image image = compile(model, arch, {QuantizeOptions{method}}, folder / "chip").image;
    const Rom rom(image.rom_file(), image.design.program);
    const auto divergence = [&](const Model& reference) {
      return measure_accuracy(image.design, rom, Checkpoint(reference), windows).kl_divergence.mean;
    };
    EXPECT_LT(divergence(model), 0.005);
    for (const std::string key :
         {"embedding_multiplier", "residual_multiplier", "attention_multiplier", "logits_scaling"}) {
      EXPECT_GT(divergence(seeded_model(granite_config(", \"" + key + "\": 1"))), 0.05) << key;
    }
  }
}

TEST(Granite, TheMultipliersCostNoSilicon) {
  const auto area_mm2 = [](const std::string& keys) {
    return lower(parse_config(granite_config(keys), ""), default_architecture()).largest_die().area_mm2();
  };
  EXPECT_EQ(area_mm2(""), area_mm2(R"(, "model_type": "llama")"));
}

TEST(Granite, AMultiplierMustBePositive) {
  EXPECT_THAT(refusal([] { parse_config(granite_config(R"(, "logits_scaling": 0)"), "config.json"); }),
              ::testing::HasSubstr("config.json: logits_scaling is 0; it must be a positive number"));
}

}  // namespace
}  // namespace hardwire::testing
