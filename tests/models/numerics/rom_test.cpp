// Constants on their way into the ROM file, and out of it.
#include "models/numerics/rom.h"

#include <gmock/gmock.h>

#include "models/support/safetensors.h"
#include "tests/models/numerics/random_values.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

TEST(Encode, KeepsFifteenBitsAndRefusesWhatDoesNotFit) {
  for (const double real : {0.0, 1e-14, -3e-5, 0.99999, 1.0, -32767.0}) {
    EXPECT_NEAR(to_real(encode_factor(real)), real, std::abs(real) * 0x1p-15);
  }
  EXPECT_EQ(to_real(encode_factor(1e-30)), 0);
  EXPECT_NEAR(decode_gain(encode_gain(std::vector{5000.F, 1e-4F}, 1e-5))[1], 1e-4, 4e-9);
  EXPECT_THAT(refusal([] { encode_factor(32767.6); }), HasSubstr("limit is 32767"));
  EXPECT_THAT(refusal([] { encode_factor(NAN); }), HasSubstr("nan"));
  EXPECT_THAT(refusal([] { encode_wide(-INFINITY); }), HasSubstr("-inf"));
  EXPECT_THAT(refusal([] { encode_gain(std::vector{1.F}, 1e9); }), HasSubstr("epsilon"));
}

class RomFile : public ::testing::Test {
 protected:
  RomFile() { write(path_, true); }

  void write(const std::filesystem::path& path, bool gain_first) {
    RomWriter writer(path, program_);
    if (gain_first) writer.write(0, gain_);
    writer.write(0, matrix_);
    if (!gain_first) writer.write(0, gain_);
    writer.finish();
  }

  // What loading says once a byte of a tensor is changed.
  std::string damaged(const std::string& tensor, int offset, char byte) {
    std::string contents(MappedFile(path_).text());
    const SafetensorsFile file(path_);
    const std::byte* end = file.find("gain.epsilon")->bytes.data() + 8;
    contents[contents.size() - (end - file.find(tensor)->bytes.data()) + offset] = byte;
    write_file(folder_ / "damaged", contents);
    return refusal([&] { return Rom(folder_ / "damaged", program_); });
  }

  TempFolder folder_;
  std::filesystem::path path_ = folder_ / "rom";
  Random random_{3};
  Program program_{.matrices = {{"weights", 19, 70, {3, 3, 2}, {.bias = "bias"}}}, .gains = {{"gain", 2}}};
  QuantizedMatrix matrix_ = random_matrix(random_, program_.matrices[0], INT8_MAX);
  QuantizedGain gain_ = encode_gain(std::vector{1.F, -2.F}, 1e-5);
};

TEST_F(RomFile, GivesBackWhatWasWrittenInAnyOrder) {
  const Rom rom(path_, program_);
  EXPECT_EQ(rom.matrix(0).unpack(), matrix_);
  EXPECT_EQ(rom.gain(0), gain_);
  EXPECT_EQ(rom.matrix(0).codes.size(), 32 * 96);  // A byte for each 8-bit weight, in whole panels and groups.
  EXPECT_EQ(rom_bits(program_.matrices[0]), 19 * (96 * 8 + 3 * 6 + 22 + 36) + 20 * 8);
  write(folder_ / "other", false);
  EXPECT_EQ(MappedFile(folder_ / "other").text(), MappedFile(path_).text());
}

TEST_F(RomFile, ValuesOutOfRangeAreRefused) {
  EXPECT_EQ(damaged("weights.codes", 5, -1), "accepted");
  EXPECT_THAT(damaged("weights.levels", 0, 127), HasSubstr("weights: a sum of levels is"));
  EXPECT_THAT(damaged("weights.scales", 7, 32), HasSubstr("a group scale is 32, and must be from -32 to 31"));
  EXPECT_THAT(damaged("weights.factors", 2, 64), HasSubstr("a shift is 64"));
  EXPECT_THAT(damaged("weights.biases", 7, 64), HasSubstr("a bias is"));
  EXPECT_THAT(damaged("gain.factors", 3, -1), HasSubstr("gain: a shift is -"));
  EXPECT_THAT(damaged("gain.epsilon", 6, 1), HasSubstr("epsilon is"));
  matrix_.scales[0] = -33;
  EXPECT_THAT(refusal([&] { write(folder_ / "other", true); }), HasSubstr("a group scale is -33"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "other"));
}

TEST_F(RomFile, AnotherProgramsOrAShortFileIsRefused) {
  const auto load = [&] { return refusal([&] { return Rom(path_, program_); }); };
  program_.gains[0].name = "other";
  EXPECT_THAT(load(), HasSubstr("other.factors is missing"));
  program_.matrices[0].planes = {3, 3, 1};
  EXPECT_THAT(load(), HasSubstr("weights.codes does not have the type and shape"));
  program_.matrices[0].planes = {5};
  EXPECT_THAT(load(), HasSubstr("the width of a plane is 5"));
  std::filesystem::resize_file(path_, std::filesystem::file_size(path_) - 1);
  EXPECT_THAT(load(), HasSubstr(path_.string()));
  SafetensorsWriter(path_, {}).finish();
  EXPECT_THAT(load(), HasSubstr("not a ROM file"));
}

}  // namespace
}  // namespace hardwire::testing
