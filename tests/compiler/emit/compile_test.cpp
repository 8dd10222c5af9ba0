// What the compiler refuses, how soon, and what it then leaves behind.
#include "compiler/emit/compile.h"

#include <gmock/gmock.h>

#include "compiler/import/seeded.h"
#include "models/support/file.h"
#include "tests/support/program.h"
#include "tests/support/refusal.h"
#include "tests/support/tokenizer.h"

namespace hardwire::testing {
namespace {
namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class Compile : public ::testing::Test {
 protected:
  Model shape_with(const std::string& changes) const {
    write_file(folder_ / "shape.json", tiny_config("llama", changes));
    return open_model(folder_ / "shape.json");
  }

  std::string checkpoint_with(const std::string& changes) const {
    const Model model = write_seeded_checkpoint(folder_ / "model", tiny_config("llama", changes));
    write_tiny_tokenizer(model.folder, 260);
    return model.folder;
  }

  TempFolder folder_, output_;
  std::string chip_ = output_ / "chip";
};

TEST_F(Compile, FetchesWeightsOnlyForAnImageThatItCanWrite) {
  const std::string checkpoint = checkpoint_with(R"({"vocab_size": 320})");
  std::vector<Need> fetched;
  const auto fetch = [&](Need need) {
    fetched.push_back(need);
    return open_model(checkpoint);
  };
  const auto attempt = [&](const Words& settings, const fs::path& path,
                           QuantizeMethod method = QuantizeMethod::kNearest) {
    return refusal<Error>([&] {
      compile(shape_with(R"({"vocab_size": 320})"), default_architecture(settings),
              {.weights = QuantizeOptions{method}, .fetch = fetch}, path);
    });
  };
  EXPECT_THAT(attempt({"die.max_area_mm2=1"}, chip_), HasSubstr("does not fit"));
  EXPECT_THAT(attempt({"weights.memory=hbm"}, chip_), HasSubstr("can only be timed"));
  EXPECT_THAT(attempt({}, folder_ / "shape.json"), HasSubstr("will not replace"));
  EXPECT_THAT(fetched, IsEmpty());
  EXPECT_EQ(attempt({}, chip_), "accepted");
  EXPECT_EQ(attempt({}, output_ / "random", QuantizeMethod::kRandom), "accepted");
  EXPECT_THAT(fetched, ElementsAre(Need::kWeights, Need::kTokenizer));
}

TEST_F(Compile, BadCalibrationTextLeavesNothingBehind) {
  const std::string model = checkpoint_with(R"({"vocab_size": 320})");
  write_file(folder_ / "short", "Too few words.");
  write_file(folder_ / "latin1", "caf\xe9");
  for (const auto& [file, cause] : {std::pair(folder_ / "missing", "cannot read"),
                                    {folder_ / "short", "needs at least"},
                                    {folder_ / "latin1", "UTF-8"},
                                    {"/dev/zero", "16 MiB"}}) {
    const Outcome outcome = capped_hardwire({"compile", model, "-o", chip_, "--calibration", file});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, AllOf(HasSubstr(file.string()), HasSubstr(cause)));
    EXPECT_TRUE(fs::is_empty(output_.path())) << file;
  }
}

TEST_F(Compile, CalibrationTextMayComeThroughAPipe) {
  const std::string model = checkpoint_with(R"({"vocab_size": 320})"), text = folder_ / "text";
  std::string numbers;
  for (int number = 0; number < 400; ++number) numbers += std::to_string(number) + " ";
  write_file(text, numbers);
  ASSERT_EQ(hardwire({"compile", model, "-o", chip_, "--calibration", text}).status, 0);

  Words piped = {"sh", "-c", R"(cat "$0" | "$@")", text};
  for (const std::string& word :
       hardwire_command({"compile", model, "-o", output_ / "piped", "--calibration", "/dev/stdin"})) {
    piped.push_back(word);
  }
  const Outcome outcome = run_program(piped);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(open_image(output_ / "piped").design.identity, open_image(chip_).design.identity);
}

TEST_F(Compile, NamesTheGenerationSettingsThatTheChipCannotApply) {
  const std::string model = checkpoint_with(R"({"vocab_size": 320})");
  const Words words = {"compile", model, "-o", chip_, "--method", "nearest"};
  EXPECT_THAT(hardwire(words).err, Not(HasSubstr("does not apply")));
  write_file(model + "/generation_config.json", R"({"repetition_penalty": 1.1})");
  EXPECT_THAT(hardwire(words).err, HasSubstr("does not apply the model's repetition_penalty"));
}

TEST_F(Compile, AMatrixTooWideForExactSumsCanOnlyBeTimed) {
  const Model model = shape_with(R"({"intermediate_size": 65537})");
  const auto attempt = [&](const CompileOptions& options) {
    return refusal([&] { compile(model, default_architecture(), options, chip_); });
  };
  EXPECT_THAT(attempt({QuantizeOptions{QuantizeMethod::kRandom}}),
              AllOf(HasSubstr("layers.0.down has 65,537 columns"), HasSubstr("65,536"), HasSubstr("--weights none")));
  EXPECT_EQ(attempt({}), "accepted");
}

// On one tile this head would take 2^20 rows x 512 blocks x 6 planes, which is more cycles than an int holds.
TEST_F(Compile, AHugeMatrixGetsItsLanesOrIsRefused) {
  const Model model = shape_with(R"({"hidden_size": 16384, "num_attention_heads": 128, "vocab_size": 1048576})");
  const auto with_lanes = [&](const std::string& lanes) {
    return lower(model, default_architecture(
                            {"weights.memory=hbm", "weights.high_bits=16", "tile.outputs=1", "fabric.lanes=" + lanes}));
  };
  const Design design = with_lanes("2048");
  EXPECT_EQ(design.program.instructions.end()[-2].timing.work, (int64_t{6} << 29) / 64);
  EXPECT_THAT(refusal([&] { with_lanes("32"); }), HasSubstr("head would take 1,073,741,824 cycles or more"));
}

TEST_F(Compile, ExpertsThatGiveTooLongAVectorAreRefused) {
  Model model = open_model("mixtral-8x7b");
  model.shape.experts.count = model.shape.experts.active = 4096;
  model.shape.experts.width = 1 << 20;
  EXPECT_THAT(refusal([&] { lower(model, default_architecture()); }),
              AllOf(HasSubstr("layers.0.expert_gate gives 4,294,967,296 values"), HasSubstr("16,777,216")));
}

}  // namespace
}  // namespace hardwire::testing
