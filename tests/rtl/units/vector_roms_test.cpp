// The vector unit's parameters, and its ROM files read back with no code of their writer's.
#include <gmock/gmock.h>

#include "tests/rtl/units/rom_file.h"
#include "tests/rtl/units/vector_chip.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

using RtlVectorRoms = VectorChipTest;
INSTANTIATE_TEST_SUITE_P(, RtlVectorRoms, ::testing::Values(kHeadsFillRows, kHeadNorms, kWideRows),
                         ::testing::PrintToStringParamName());

TEST_P(RtlVectorRoms, DecodeToTheEmbedding) {
  const QuantizedMatrix stored = rom_.matrix(program_.instructions.front().constant).unpack();
  RomFile levels(folder / "embedding_levels.hex"), factors(folder / "embedding_factors.hex"),
      weights(folder / "embedding_weights.hex");
  int bits = 0;
  for (size_t plane = 0; plane < stored.planes.size(); bits += stored.planes[plane++]) {
    for (int code = 0; code < 1 << stored.planes[plane]; ++code) {
      ASSERT_EQ(levels.take_signed(8), stored.levels[plane][code]);
    }
  }
  QuantizedMatrix decoded = stored;
  decoded.codes.clear();
  decoded.scales.clear();
  decoded.factors.clear();
  int64_t word = 0;
  for (int row = 0; row < factors.words(); ++row) {
    factors.seek(row);
    decoded.factors.push_back(factors.take_factor());
    for (int column = 0; column < 32 * stored.groups(); ++column) {
      if (column % design_.arch.vector.width == 0) weights.seek(word++);
      const auto code = static_cast<uint8_t>(weights.take(bits));
      if (column < stored.columns) decoded.codes.push_back(code);
      if (column % 32 == 31) decoded.scales.push_back(static_cast<int8_t>(weights.take_signed(6)));
    }
  }
  EXPECT_EQ(weights.words(), word);
  EXPECT_TRUE(decoded == stored);
}

TEST_P(RtlVectorRoms, DecodeToTheGains) {
  RomFile directory(folder / "stage0_gain_directory.hex"), gains(folder / "stage0_gains.hex");
  const int width = design_.arch.vector.width;
  int entry = 0;
  for (const Instruction& instruction : program_.instructions) {
    if (instruction.opcode != Opcode::kNorm && instruction.opcode != Opcode::kHeadNorm) continue;
    directory.seek(entry++);
    QuantizedGain decoded{.epsilon = directory.take(48)};
    const int64_t first_word = directory.take(ceil_log2(gains.words()));
    for (int channel = 0; channel < program_.gains[instruction.constant].width; ++channel) {
      if (channel % width == 0) gains.seek(first_word + channel / width);
      decoded.factors.push_back(gains.take_factor());
    }
    EXPECT_TRUE(decoded == rom_.gain(instruction.constant)) << instruction.name;
  }
  EXPECT_EQ(directory.words(), entry);
}

TEST(RtlVectorParameters, LeaveOutWhatAStageNeverUses) {
  const Design design = kLaterStage.design();
  EXPECT_EQ(vector_unit_parameters(design, 0).at("EmbedTokens"), kLaterStage.shape.vocabulary);
  EXPECT_EQ(vector_unit_parameters(design, 1).at("EmbedTokens"), 0);
  EXPECT_EQ(vector_unit_parameters(design, 1).at("HeadNorms"), 0);
}

TEST(RtlVectorParameters, RefuseHeadsThatDoNotTileARow) {
  const auto refusal_of = [](int head_dim) {
    return refusal([&] { vector_unit_parameters(tiny_chip({.head_dim = head_dim}), 0); });
  };
  EXPECT_THAT(refusal_of(12), HasSubstr("head_dim is 12"));
  EXPECT_THAT(refusal_of(64), HasSubstr("--set vector.width=64"));
}

}  // namespace
}  // namespace hardwire::testing
