// What the compiler refuses, how soon, and what it then leaves behind.
#include "compiler/emit/compile.h"

#include <gmock/gmock.h>

#include "compiler/import/seeded.h"
#include "models/support/file.h"
#include "tests/models/checkpoint/mock_hub.h"
#include "tests/support/program.h"
#include "tests/support/refusal.h"
#include "tests/support/tokenizer.h"

namespace hardwire::testing {
namespace {
namespace fs = std::filesystem;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

class Compile : public ::testing::Test {
 protected:
  static Model shape_with(const std::string& changes) {
    return parse_config(tiny_config("llama", changes), "config.json");
  }

  std::string checkpoint_with(const std::string& changes) const {
    const Model model = write_seeded_checkpoint(folder_ / "model", tiny_config("llama", changes));
    write_tiny_tokenizer(model.folder, 260);
    return model.folder;
  }

  TempFolder folder_, output_;
  std::string chip_ = output_ / "chip";
};

TEST_F(Compile, WritesTheSameImageFromMemoryAsFromFiles) {
  const CompileOptions options{QuantizeOptions{QuantizeMethod::kNearest}};
  const Model in_files = write_seeded_checkpoint(folder_ / "seeded", tiny_config("qwen3"));
  const Image from_files = compile(in_files, default_architecture(), options, chip_).image;
  const Image from_memory =
      compile(seeded_model(tiny_config("qwen3")), default_architecture(), options, output_ / "other").image;
  EXPECT_EQ(from_memory.design.identity, from_files.design.identity);
}

using CompileFromHub = Hub;

TEST_F(CompileFromHub, FetchesWeightsOnlyForAnImageThatItCanWrite) {
  write_seeded_checkpoint(repository_.path(), tiny_config("llama", R"({"vocab_size": 320})"));
  write_tiny_tokenizer(repository_.path(), 260);
  const TempFolder output;
  write_file(output / "notes", "mine");
  const auto attempt = [&](const Words& settings, const std::string& name,
                           QuantizeMethod method = QuantizeMethod::kNearest) {
    return refusal<Error>([&] {
      compile(open_model("owner/tiny"), default_architecture(settings), {QuantizeOptions{method}}, output / name);
    });
  };
  EXPECT_THAT(attempt({"die.max_area_mm2=1"}, "chip"), HasSubstr("does not fit"));
  EXPECT_THAT(attempt({"weights.memory=hbm"}, "chip"), HasSubstr("can only be timed"));
  EXPECT_THAT(attempt({}, "notes"), HasSubstr("will not replace"));
  EXPECT_THAT(list_folder(snapshot()), ElementsAre("config.json", "generation_config.json"));
  EXPECT_EQ(attempt({}, "random", QuantizeMethod::kRandom), "accepted");
  EXPECT_THAT(list_folder(snapshot()), AllOf(Contains("tokenizer.json"), Not(Contains(kWeightsFile))));
  EXPECT_EQ(attempt({}, "chip"), "accepted");
  EXPECT_TRUE(has_whole_weights());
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
