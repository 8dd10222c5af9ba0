#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "tests/compiler/rom/rom_export.h"

namespace hardwire::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

bool bit_of(const std::string& hex, int bit) {
  return (std::stoi(hex.substr(hex.size() - 1 - bit / 4, 1), nullptr, 16) >> bit % 4 & 1) != 0;
}

std::string bytes_of(const fs::path& path) { return std::string(MappedFile(path).text()); }

TEST_F(RomExport, NetlistHasAPathToGroundForEachOneOfTheChosenWords) {
  compile_random({"--set", "fabric.stages=2"});
  constexpr int kFirstWord = 5, kWords = 37, kFirstBit = 29, kBits = 7;
  export_macro({"--tiles", "stage1_tile0_0", "--rom", "code1", "--pdk", "sky130", "--first-word", "5", "--words", "37",
                "--first-bit", "29", "--bits", "7"});
  const Words expected = words_in(read_text(rtl_file("stage1_tile0_0_code1")));
  const Words listed = words_in(read_text(macro / "rom.hex"));
  const std::string netlist = read_text(macro / "rom.spice");
  ASSERT_EQ(listed.size(), kWords);
  for (int word = 0; word < 64; ++word) {
    for (int bit = 0; bit < kBits; ++bit) {
      const bool one = word < kWords && bit_of(expected.at(kFirstWord + word), kFirstBit + bit);
      const std::string line = fmt::format("bit_line_{}", 4 * bit + word % 4);
      const auto has = [&](const std::string& drain, const std::string& source) {
        return netlist.find(fmt::format(" {} word_line_{} {} ", drain, word / 4, source)) != std::string::npos;
      };
      ASSERT_EQ(has(line, "VGND") || has("VGND", line), one) << word << " " << bit;
      ASSERT_TRUE(word >= kWords || bit_of(listed[word], bit) == one) << word << " " << bit;
    }
  }
}

TEST_F(RomExport, TakesAWholeRomThatFitsAndTheLargestPartOfOneThatDoesNot) {
  const auto exported = [&](const Words& flags) {
    return nlohmann::json::parse(hardwire(export_command(flags + Words{"--json"}, macro)).out)["export"]["rom"];
  };
  compile_random();
  exported({"--rom", "scales"});
  EXPECT_EQ(read_text(macro / "rom.hex"), read_text(rtl_file("stage0_tile0_0_scales")));

  compile_random({"--set", "tile.outputs=8"});
  const nlohmann::json wide = exported({"--words", "2"});
  EXPECT_EQ(wide["rom_bits"], 256);
  EXPECT_EQ(wide["bits"], 128);
  compile_random({"--set", "tile.outputs=1", "--set", "fabric.lanes=32"});
  const nlohmann::json deep = exported({"--bits", "1"});
  EXPECT_GT(deep["rom_words"], 1024);
  EXPECT_EQ(deep["words"], 1024);
  EXPECT_THAT(read_text(macro / "rom.lef"),
              HasSubstr(fmt::format("SIZE {:.3f} BY {:.3f} ;", double{deep["width_um"]}, double{deep["height_um"]})));
}

TEST_F(RomExport, VerilogModelReadsAndHoldsEachWord) {
  compile_random();
  export_macro({"--words", "40", "--bits", "6"});
  write_file(folder / "bench.sv", fmt::format(R"(
    module bench;
      logic clk_i = 0, enable_i;
      logic [5:0] address_i, data_o;
      logic [127:0] words[4096];
      int step = 0;
      stage0_tile0_0_code0_w0_b0 rom (.*);
      initial $readmemh("{}", words);
      assign {{address_i, enable_i}} = step[0] ? {{~step[6:1], 1'b0}} : {{step[6:1], 1'b1}};
      always #1 clk_i = !clk_i;
      always @(negedge clk_i) begin
        if (data_o != (step < 80 ? words[step/2][5:0] : 0)) $fatal(1, "wrong at step %0d", step);
        if (step == 127) begin $display("all read"); $finish; end
        step <= step + 1;
      end
    endmodule)",
                                              rtl_file().string()));
  const Outcome built = run_program({"verilator", "--binary", "--Mdir", folder / "obj", "-MAKEFLAGS",
                                     "OPT_FAST=-O0 OPT_GLOBAL=-O0", folder / "bench.sv", macro / "rom.v"});
  ASSERT_EQ(built.status, 0) << built.err;
  EXPECT_THAT(run_program({folder / "obj/Vbench"}).out, HasSubstr("all read"));
}

TEST_F(RomExport, ReplacesOnlyItsOwnUnchangedExport) {
  compile_random();
  const auto again = [&] { return hardwire(export_command({"--words", "8", "--bits", "2"}, macro)); };
  ASSERT_EQ(again().status, 0);
  const std::string first = bytes_of(macro / "rom.gds");
  ASSERT_EQ(again().status, 0);
  EXPECT_TRUE(bytes_of(macro / "rom.gds") == first);

  write_file(macro / "notes.txt", "mine");
  EXPECT_THAT(again().err, HasSubstr("notes.txt is not from a ROM export"));
  fs::remove(macro / "notes.txt");
  write_file(macro / "rom.lef", "mine");
  EXPECT_THAT(again().err, HasSubstr("rom.lef is not from a ROM export, or was changed"));
  EXPECT_EQ(read_text(macro / "rom.lef"), "mine");
  EXPECT_THAT(hardwire(export_command({}, folder / "tiny.json")).err, HasSubstr("tiny.json"));
  EXPECT_THAT(hardwire(export_command({}, rtl_file().parent_path())).err, HasSubstr("it is not a ROM export"));
}

TEST_F(RomExport, RefusesWhatItCannotBuild) {
  compile_random();
  const auto refused = [&](const Words& command, const std::string& message) {
    const Outcome outcome = hardwire(command);
    EXPECT_EQ(outcome.status, 2) << message;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  };
  const size_t words = words_in(read_text(rtl_file())).size();
  for (const auto& [flags, message] : std::vector<std::pair<Words, std::string>>{
           {{"--words", "1025"}, "from 1 to 1,024"},
           {{"--words", "0"}, "--words is 0"},
           {{"--bits", "129"}, "128"},
           {{"--first-word", std::to_string(words)}, fmt::format("the ROM has only {} words", words)},
           {{"--first-bit", "120", "--bits", "9"}, "--bits is 9, but the ROM has only 8 from bit 120 on"},
           {{"--rom", "code7"}, "one of scales, code0"},
           {{"--tiles", "all"}, "no such tile"},
           {{"--tiles", "stage0_tile0_0,stage0_tile0_1"}, "a ROM macro belongs to one"},
           {{"--pdk", "n6"}, "sky130"}}) {
    refused(export_command(flags, macro), message);
  }
  refused({"export", chip, "--format", "gds", "--bits", "8", "-o", macro}, "apply to --format gds");
  refused({"export", "smollm2-135m", "--format", "rom", "-o", macro}, "a shape alone");
  compile_random({"--set", "die.count=2", "--set", "die.group=2"});
  refused(export_command({}, macro), "die.group is 2");
  EXPECT_FALSE(fs::exists(macro));
}

class OutsideRomInKlayout : public RomExport {
 protected:
  void SetUp() override {
    if (!is_installed("klayout")) GTEST_SKIP() << "needs Debian's klayout";
    compile_random();
  }
};

TEST_F(OutsideRomInKlayout, OtherWordsChangeOnlyTheMcons) {
  const Words size = {"--words", "70", "--bits", "9"};
  export_macro(size);
  EXPECT_EQ(inspect("xor", macro), "");
  compile_random({"--seed", "2"});
  succeed(export_command(size, folder / "other"));
  EXPECT_EQ(inspect("xor", folder / "other"), "67/44\n");
  EXPECT_EQ(read_text(macro / "rom.lef"), read_text(folder / "other/rom.lef"));
}

TEST_F(OutsideRomInKlayout, MconsSpellTheWordsAndImplantsKeepTheirRules) {
  export_macro({"--words", "96", "--bits", "8"});
  const Words expected = words_in(read_text(rtl_file())), spelt = words_in(inspect("words"));
  ASSERT_EQ(spelt.size(), 96);
  for (size_t word = 0; word < spelt.size(); ++word) {
    EXPECT_EQ(fmt::format("{:0>2}", spelt[word]), expected.at(word).substr(30)) << word;
  }
  EXPECT_EQ(inspect("implants"), "broken: []\n");
}

TEST_F(OutsideRomInKlayout, LefHasThePinsAndCoversTheMetalOfTheGds) {
  export_macro({"--words", "32", "--bits", "2"});
  EXPECT_EQ(inspect("lef"),
            "VGND VPWR address_i[0] address_i[1] address_i[2] address_i[3] address_i[4] clk_i data_o[0] data_o[1] "
            "enable_i\n");
}

}  // namespace
}  // namespace hardwire::testing
