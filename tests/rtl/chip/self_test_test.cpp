// The ROMs' self-test, on the Verilated chip.
#include "runtime/driver/self_test.h"

#include <gmock/gmock.h>

#include "models/support/file.h"
#include "rtl/export/chip.h"
#include "rtl/export/self_test.h"
#include "runtime/driver/device.h"
#include "sim/verilated/rtl_chip.h"
#include "tests/rtl/chip/chips.h"
#include "tests/rtl/seed.h"

namespace hardwire::testing {
namespace {

namespace bar = registers::bar;
using ::testing::HasSubstr;

std::string verdict(Bus& bus, const Design& design, const SelfTest& expected) {
  try {
    check_roms(bus, design, expected.signature, expected.cycles);
  } catch (const CardError& error) {
    return error.what();
  }
  return "passed";
}

using RtlSelfTest = RtlTest;

TEST_F(RtlSelfTest, PassesTwiceOnEachChipAndLeavesItsTokensAlone) {
  for (const Geometry& geometry : geometries()) {
    const Chip chip(with_near_host(geometry));
    const SelfTest expected = expected_self_test(chip.design, chip.rom);
    RtlChip rtl(chip.design, chip.rom, {.seed = random.next()});
    System system(chip.design, rtl.card(0, expected.cycles));
    EXPECT_EQ(verdict(system.bus(), chip.design, expected), "passed") << geometry.name;
    EXPECT_EQ(verdict(system.bus(), chip.design, expected), "passed") << geometry.name;
    const Request request = seeded_request(chip.design, 2, 1, 2);
    EXPECT_EQ(serve(system.bus(), chip.design, {request})[0].tokens, serve_on_model(chip, {request})[0].tokens);
  }
}

TEST_F(RtlSelfTest, FailsOnOneFlippedBitOfAnExportedFile) {
  const Chip chip(with_near_host(geometries()[2]));
  const SelfTest expected = expected_self_test(chip.design, chip.rom);
  const std::filesystem::path roms = chip.folder / "export/rom";
  export_rtl(chip.design, &chip.rom, roms.parent_path());
  const auto verdict_on_files = [&] {
    RtlChip rtl(chip.design, chip.rom, {.rom_folder = roms, .seed = random.next()});
    System system(chip.design, rtl.card(0, expected.cycles));
    return verdict(system.bus(), chip.design, expected);
  };
  ASSERT_EQ(verdict_on_files(), "passed");

  for (const char* name :
       {"stage0_tiles_directory", "stage0_tiles_levels", "stage0_tile0_0_directory", "stage0_tile0_0_scales",
        "stage0_tile0_0_code1", "stage0_tile2_0_code2", "stage0_tiles_factors", "stage0_tiles_biases",
        "embedding_weights", "embedding_factors", "embedding_levels", "stage0_gain_directory", "stage0_gains"}) {
    const std::filesystem::path path = roms / (std::string(name) + ".hex");
    const std::string text = read_text(path);
    const size_t line = text.find('\n') + 1, words = text.size() / line;
    // The lowest bit of the first word, the highest digit of the last word, and a digit at random.
    for (const size_t at : {line - 2, text.size() - line, random.next() % words * line + random.next() % (line - 1)}) {
      std::string damaged = text;
      damaged[at] = "0123456789abcdef"[std::stoi(text.substr(at, 1), nullptr, 16) ^ 1];
      write_file(path, damaged);
      EXPECT_THAT(verdict_on_files(), HasSubstr("failed their self-test")) << name << " at " << at;
    }
    write_file(path, text);
  }
}

TEST_F(RtlSelfTest, ExcludesEnablingAndASecondTest) {
  const Chip chip(geometries()[0]);
  RtlChip rtl(chip.design, chip.rom, {.seed = random.next()});
  System system(chip.design, rtl.card());
  Device device(system.bus());
  const auto refuses = [&](uint32_t offset, uint32_t value) {
    device.write(offset, value);
    const bool refused = device.read(bar::kStatusBadAccess) != 0;
    if (refused) device.write(bar::kControl, 0);
    return refused;
  };
  EXPECT_FALSE(refuses(bar::kControl, 1));
  EXPECT_TRUE(refuses(bar::kSelfTest, 1));
  EXPECT_FALSE(refuses(bar::kSelfTest, 0));
  EXPECT_EQ(device.read(bar::kSelfTest), 0);
  EXPECT_EQ(device.read(bar::kSignature), 0);

  // Posted writes, which arrive long before the test is over.
  for (const uint32_t offset : {bar::kControl, bar::kSelfTest}) {
    device.write(bar::kSelfTest, 1);
    EXPECT_TRUE(refuses(offset, 1));
    for (int poll = 0; device.read(bar::kSelfTest) != 0; ++poll) ASSERT_LT(poll, 100);
    EXPECT_EQ(device.read(bar::kSignature), expected_self_test(chip.design, chip.rom).signature);
  }
}

TEST_F(RtlSelfTest, IsRefusedByTheSystemCCard) {
  const Chip chip(geometries()[0]);
  System system(chip.design);
  EXPECT_THAT(verdict(system.bus(), chip.design, {}), HasSubstr("refused to start"));
}

}  // namespace
}  // namespace hardwire::testing
