// Faults in the ROM: where they land, what protection leaves of them, and the yield.
#include "tools/eval/rom_faults.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "models/image/tile_roms.h"
#include "tests/support/files.h"

namespace hardwire {
namespace {
using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(RomFaults, EccMendsOneBitOfAWordAndRepairTheFirstWords) {
  // Word 0 has one wrong data bit, word 1 a wrong check bit, word 2 one of each, and word 3 two wrong data bits.
  const std::vector<int64_t> faults = {5, 266 + 260, 532 + 1, 532 + 256, 798 + 2, 798 + 255};
  EXPECT_THAT(wrong_bits(faults, 1024, {}), ElementsAre(5, 513, 770, 1023));
  EXPECT_THAT(wrong_bits(faults, 1024, {.ecc = true}), ElementsAre(513, 770, 1023));
  EXPECT_THAT(wrong_bits(faults, 1024, {.repair_words = 2}), ElementsAre(770, 1023));
  EXPECT_THAT(wrong_bits(faults, 1024, {true, 2}), IsEmpty());
  EXPECT_THAT(wrong_bits(faults, 1000, {true, 1}), ElementsAre(770));
}

TEST(RomFaults, TheYieldFormulaMatchesDrawnChips) {
  constexpr int64_t kBits = 256 * 400;
  constexpr int kChips = 20000;
  for (const auto& [density, protection] :
       {std::pair{1e-5, RomProtection{}}, {3e-5, {false, 3}}, {2e-4, {true, 0}}, {5e-4, {true, 3}}}) {
    Random random(1);
    double flawless = 0;
    for (int chip = 0; chip < kChips; ++chip)
      flawless += wrong_bits(draw_faults(kBits, density, random), kBits, protection).empty() ? 1 : 0;
    const double yield = perfect_yield(kBits, density, protection);
    EXPECT_NEAR(yield, 0.5, 0.3);
    EXPECT_NEAR(flawless / kChips, yield, 0.012);
  }
  EXPECT_NEAR(perfect_yield(kBits, 1e-5, {}), std::pow(1 - 1e-5, kBits), 1e-9);
  EXPECT_EQ(perfect_yield(kBits, 0, {true, 5}), 1);
  EXPECT_NEAR(perfect_yield(256'000'000, 1e-5, {false, 2557}), 0.5,
              0.01);  // The mean, far past where e^-mean underflows.
}

// The words are those that the masks are drawn from.
TEST(RomFaults, EachFaultFlipsOneStoredBit) {
  const testing::TempFolder folder;
  const Model model = seeded_model(tiny_config("qwen2"));
  for (const std::string trellis : {"false", "true"}) {
    const Program program = compile(model, default_architecture({"weights.trellis=" + trellis}),
                                    {QuantizeOptions{QuantizeMethod::kRandom}}, folder / trellis)
                                .image.design.program;
    const Rom rom(folder / trellis / "rom.safetensors", program);
    Random random(1);
    const int64_t bits = exposed_bits(program);
    const std::vector<int64_t> wrong = wrong_bits(draw_faults(bits, 1e-3, random), bits, {});
    write_faulty_rom(program, rom, wrong, folder / (trellis + ".rom"));
    const Rom faulty(folder / (trellis + ".rom"), program);

    int64_t flipped = 0;
    const auto count = [&](int64_t a, int64_t b, int width) {
      flipped += std::popcount(static_cast<uint64_t>(a ^ b) << (64 - width));
    };
    const auto count_factors = [&](std::span<const Factor> a, std::span<const Factor> b) {
      for (size_t i = 0; i < a.size(); ++i)
        count(a[i].multiplier, b[i].multiplier, kMultiplierBits), count(a[i].shift, b[i].shift, kShiftBits);
    };
    for (int index = 0; index < std::ssize(program.matrices); ++index) {
      const PackedMatrix &sound = rom.matrix(index), &hit = faulty.matrix(index);
      std::vector<uint32_t> words[2];
      for (const PackedMatrix* matrix : {&sound, &hit}) {
        for_each_tile_word(*matrix, {}, 0, 0, [&](int /*rom*/, const Bits& word) {
          words[matrix == &hit].push_back(word.words().front());
        });
      }
      for (size_t i = 0; i < words[0].size(); ++i) count(words[0][i], words[1][i], 32);
      count_factors(sound.factors, hit.factors);
      for (size_t i = 0; i < sound.biases.size(); ++i) count(sound.biases[i], hit.biases[i], kBiasBits);
    }
    for (int index = 0; index < std::ssize(program.gains); ++index)
      count_factors(rom.gain(index).factors, faulty.gain(index).factors);
    EXPECT_GT(flipped, 300);
    EXPECT_EQ(flipped, wrong.size());
  }
}

}  // namespace
}  // namespace hardwire
