// What a checkpoint's config or adapter changes reaches the chip's integers, and the reference alike.
#include <gtest/gtest.h>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "compiler/quantize/text.h"
#include "tests/models/checkpoint/lora.h"
#include "tests/support/files.h"
#include "tools/eval/evaluate.h"

namespace hardwire::testing {
namespace {

// The chip of `model` must be as close to it as 8 bits allow, and far from `other`.
void expect_chip_of(const Model& model, const Model& other, QuantizeMethod method) {
  const TempFolder folder;
  const Architecture arch = default_architecture({"weights.bits=8", "weights.high_bits=8"});
  const Image image = compile(model, arch, {QuantizeOptions{method}}, folder / "chip").image;
  const Rom rom(image.rom_file(), image.design.program);
  ThreadPool pool;
  const std::vector<Window> windows = cut_windows(sample_text(model, 2, 12345, pool), {}, sequence_length(model.shape));
  const auto divergence = [&](const Model& reference) {
    return measure_accuracy(image.design, rom, Checkpoint(reference), windows).kl_divergence.mean;
  };
  const double own = divergence(model), others = divergence(other);
  std::printf("KL %.4f, and %.4f from the other model\n", own, others);
  EXPECT_LT(own, 0.005);
  EXPECT_GT(others, 0.05);
}

TEST(CheckpointKinds, AdapterIsEtchedByBothMethods) {
  const TempFolder folder;
  const std::string config = tiny_config("llama", R"({"max_position_embeddings": 64})");
  const Model base = write_seeded_checkpoint(folder / "base", config);
  write_seeded_checkpoint(folder / "tuned", config);
  write_adapter(folder / "tuned");
  for (const QuantizeMethod method : {QuantizeMethod::kNearest, QuantizeMethod::kCalibrated}) {
    expect_chip_of(open_model(folder / "tuned"), base, method);
  }
}

// The factor folds into the query's matrix, or in Qwen3 into the gain of its norm.
TEST(CheckpointKinds, YarnsAttentionFactorIsEtched) {
  const std::string yarn = R"({"rope_scaling": {"type": "yarn", "factor": 16, "original_max_position_embeddings": 32)";
  for (const char* family : {"qwen2", "qwen3"}) {
    const TempFolder folder;
    expect_chip_of(write_seeded_checkpoint(folder / "yarn", tiny_config(family, yarn + "}}")),
                   write_seeded_checkpoint(folder / "flat", tiny_config(family, yarn + R"(, "attention_factor": 1}})")),
                   QuantizeMethod::kNearest);
  }
}

}  // namespace
}  // namespace hardwire::testing
