#include <fmt/core.h>
#include <gmock/gmock.h>

#include "models/presets/presets.h"
#include "models/settings/settings.h"
#include "models/support/file.h"
#include "tests/models/settings/architecture_file.h"

namespace hardwire {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST_F(ArchitectureFile, NeedsOnlyWhatItChanges) {
  const Architecture arch = load("fabric:\n  stages: 2\nkv.bits: 4\nvector:\n");
  EXPECT_EQ(arch.name, "chip");
  EXPECT_EQ(arch.fabric.stages, 2);
  EXPECT_EQ(arch.kv.bits, 4);
  EXPECT_EQ(arch.fabric.lanes, default_architecture().fabric.lanes);
  EXPECT_EQ(load("").clock_mhz, default_architecture().clock_mhz);
  EXPECT_EQ(load("name:").name, "chip");
}

TEST_F(ArchitectureFile, LaterSourcesWin) {
  write_file(folder / "base.yaml", "extends: mini\nclock_mhz: 1e2\nkv: {bits: 5, tokens: 99}");
  const Architecture arch = load("kv.bits: 6\nextends: base.yaml\nclock_mhz: 200", {"clock_mhz=300"});
  EXPECT_EQ(arch.tile.outputs, load_architecture("mini").tile.outputs);
  EXPECT_EQ(arch.kv.tokens, 99);
  EXPECT_EQ(arch.kv.bits, 6);
  EXPECT_EQ(arch.clock_mhz, 300);
}

TEST_F(ArchitectureFile, AConstantOverridesItsNodeInAnyOrder) {
  const Technology technology = load("technology.wire_ps_per_mm: 123", {"technology.node=n5"}).technology;
  EXPECT_EQ(technology.wire_ps_per_mm, 123);
  EXPECT_EQ(technology.sram_mbit_per_mm2, 33);
}

TEST_F(ArchitectureFile, ReadsNumbersAsPeopleWriteThem) {
  for (const char* thousand : {"1000", "1e3", "1_000", "\"1000\"", "01000", "1000.0", "+1000"}) {
    EXPECT_EQ(load(fmt::format("\xef\xbb\xbf# title\r\nkv:\r\n  tokens: {}", thousand)).kv.tokens, 1000) << thousand;
  }
}

TEST_F(ArchitectureFile, MergesAnchors) {
  const Architecture arch = load("kv: &narrow {bits: 4}\nweights:\n  <<: *narrow\n  high_bits: 5");
  EXPECT_EQ(arch.weights.bits, 4);
  EXPECT_EQ(load("kv: &narrow {bits: 4}\nweights: {bits: 2, <<: *narrow}").weights.bits, 2);
  EXPECT_EQ(load("kv: &narrow {bits: 4}\nweights: {<<: [*narrow, {bits: 5}]}").weights.bits, 4);
}

TEST_F(ArchitectureFile, TheHighWidthIsNeverBelowTheOrdinary) {
  EXPECT_EQ(load("weights.bits: 8").weights.high_bits, 8);
}

TEST_F(ArchitectureFile, AMistakeNamesItsLineValueAndLimit) {
  EXPECT_THAT(refusal("\nfabric:\n  lane: 4"),
              AllOf(HasSubstr("chip.yaml:3: fabric.lane is not"), HasSubstr("\nfabric.lanes")));
  EXPECT_THAT(refusal("kv.bits: 17"), HasSubstr("chip.yaml:1: kv.bits is 17, and must be a whole number from 4 to 16"));
  EXPECT_THAT(refusal("weights.bits: 9"), HasSubstr("weights.bits is 9, and ROM takes at most 8"));
  EXPECT_THAT(refusal("die.count: 0"), HasSubstr("auto or a whole number from 1 to"));
  EXPECT_THAT(refusal("link.topology: 1"), HasSubstr("one of chain, mesh2d"));
  EXPECT_THAT(refusal("kv.bits: 4.5"), HasSubstr("is 4.5"));
  EXPECT_THAT(refusal("clock_mhz: .nan"), HasSubstr("is .nan"));
  EXPECT_THAT(refusal("clock_mhz:"), HasSubstr("is empty"));
  EXPECT_THAT(refusal("clock_mhz: [1, 2]"), HasSubstr("is a list"));
  EXPECT_THAT(refusal("vector.width: 48"), HasSubstr("a power of two"));
  EXPECT_THAT(refusal("technology: {node: n3}"), HasSubstr("one of n5, n6, n7"));
  EXPECT_THAT(refusal("kv: {bits: 4}\nkv: {tokens: 9}"), HasSubstr("chip.yaml:2: kv is repeated"));
  EXPECT_THAT(refusal("kv: {bits: 4}\nkv.bits: 5"), HasSubstr("chip.yaml:2: kv.bits is repeated"));
  EXPECT_THAT(refusal("kv: {bits: 4"), HasSubstr("not valid YAML"));
  EXPECT_THAT(refusal("kv.bits: 4\n---\nkv.bits: 5"), HasSubstr("a second YAML document"));
  EXPECT_THAT(refusal("extends: chip.yaml"), HasSubstr("circle"));
  EXPECT_THAT(refusal("extends: hc2"), AllOf(HasSubstr("hc1, "), HasSubstr(", mini")));
  EXPECT_THAT(refusal("a: &a {b: *a}"), HasSubstr("levels"));
  EXPECT_THAT(refusal("", {"clock_mhz"}), HasSubstr("KEY=VALUE"));
  EXPECT_THAT(refusal("", {"fabric.lanes=4096", "fabric.stages=3"}), HasSubstr("fabric.lanes=6144"));
  EXPECT_THAT(refusal("pcie.data_credits: 15"), HasSubstr("pcie.data_credits is 15, too few for one packet"));
}

TEST(Settings, EveryPresetGivesEachOneAValueInRange) {
  for (const std::string& preset : preset_names("arch")) {
    for (const std::string& node : preset_names("technology")) {
      const Architecture arch = load_architecture(preset, {"technology.node=" + node});
      Architecture copy;
      for (const Setting& setting : settings())
        EXPECT_NO_THROW(setting.set(copy, setting.text(arch), preset)) << setting.key;
    }
  }
}

TEST(Settings, TheManualHasEachOnesRow) {
  const std::string page = read_text(testing::source_dir() / "docs/settings.md");
  std::string missing;
  for (const Setting& setting : settings()) {
    const std::string row = fmt::format("| `{}` | {} | {} | {} |\n", setting.key, setting.text(default_architecture()),
                                        setting.allowed(), setting.meaning);
    if (page.find(row) == std::string::npos) missing += row;
  }
  EXPECT_TRUE(missing.empty()) << "docs/settings.md lacks:\n" << missing;
}

}  // namespace
}  // namespace hardwire
