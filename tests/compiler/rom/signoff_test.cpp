// tools/check-rom on small macros of a real model, with Magic, netgen and ngspice.
#include <regex>

#include "tests/compiler/rom/rom_export.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

class OutsideRomSignoff : public RomExport {
 protected:
  void SetUp() override {
    if (!outside_data("sky130") || !outside_data("stories260K"))
      GTEST_SKIP() << "needs sky130 and stories260K in $HARDWIRE_TEST_DATA";
    for (const char* program : {"magic", "netgen-lvs", "ngspice", "klayout"}) {
      if (!is_installed(program)) GTEST_SKIP() << "needs " << program << " on PATH: see docs/contributing.md";
    }
    succeed({"compile", *outside_data("stories260K"), "--arch", "mini", "-o", chip});
  }

  Outcome check(const Words& flags) const {
    return run_program(Words{source_dir() / "tools/check-rom", macro, "--pdk-files", *outside_data("sky130")} + flags);
  }
};

TEST_F(OutsideRomSignoff, MacrosOfSeveralShapesKeepTheRulesAndMatchTheirNetlists) {
  for (const auto& [words, bits] : {std::pair("1", "1"), {"64", "32"}, {"520", "3"}}) {
    export_macro({"--words", words, "--bits", bits});
    const Outcome outcome = check({"--checks", "drc", "lvs"});
    EXPECT_EQ(outcome.out + outcome.err, "DRC      no violation\nLVS      the layout matches rom.spice\n") << words;
    EXPECT_EQ(inspect("implants"), "broken: []\n") << words;
  }
}

TEST_F(OutsideRomSignoff, EveryBitReadsBackAtThreeCorners) {
  export_macro({"--first-word", "3", "--words", "34", "--first-bit", "40", "--bits", "2"});
  const Outcome outcome = check({"--checks", "read", "--expect", rtl_file()});
  EXPECT_EQ(outcome.out + outcome.err,
            "Read     68 of 68 bits, all right, at ss, 1.60 V, 100 °C\n"
            "Read     68 of 68 bits, all right, at tt, 1.80 V, 25 °C\n"
            "Read     68 of 68 bits, all right, at ff, 1.95 V, -40 °C\n");
}

TEST_F(OutsideRomSignoff, LibertyDelaysGrowWithSlewAndLoad) {
  export_macro({"--words", "4", "--bits", "2"});
  const Outcome outcome = check({"--checks", "read", "--corners", "tt", "--liberty", folder / "lib"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const std::string liberty = read_text(folder / "lib/stage0_tile0_0_code0_w0_b0_tt.lib");
  std::smatch match;
  ASSERT_TRUE(
      std::regex_search(liberty, match, std::regex(R"re(cell_rise .*\s+values \("(.*), (.*)", "(.*), (.*)"\))re")));
  const auto delay_ns = [&](int slew, int load) { return std::stod(match[1 + 2 * slew + load]); };
  EXPECT_GT(delay_ns(0, 0), 0.3);  // Ten gates of a 130 nm process.
  EXPECT_GT(delay_ns(0, 1), delay_ns(0, 0));
  EXPECT_GT(delay_ns(1, 0), delay_ns(0, 0));
  EXPECT_LT(delay_ns(1, 1), 3);
}

TEST_F(OutsideRomSignoff, MovedViaKeepsTheRulesButFailsLvsAndTheReadBack) {
  export_macro({"--words", "6", "--bits", "1"});
  inspect("move_via");
  const Outcome compared = check({"--checks", "drc", "lvs"});
  EXPECT_EQ(compared.status, 1);
  EXPECT_EQ(compared.out, "DRC      no violation\n");
  EXPECT_THAT(compared.err, HasSubstr("LVS found that the layout differs"));

  const Outcome read = check({"--checks", "read", "--corners", "tt", "--expect", rtl_file()});
  EXPECT_EQ(read.status, 1);
  for (const char* part : {"got 2 bits wrong", "word 0, bit 0", "word 4, bit 0"})
    EXPECT_THAT(read.err, HasSubstr(part));
}

TEST_F(OutsideRomSignoff, NarrowedWireFailsDrc) {
  export_macro({"--words", "6", "--bits", "1"});
  inspect("narrow_wire");
  const Outcome outcome = check({});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("Metal2 width < 0.14um"));
}

}  // namespace
}  // namespace hardwire::testing
