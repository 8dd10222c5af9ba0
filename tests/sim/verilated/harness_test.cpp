// The harness and the bench themselves, on small modules that are right or are broken on purpose.
#include <gmock/gmock.h>

#include "models/support/file.h"
#include "rtl/export/hex_file.h"
#include "sim/verilated/unit_bench.h"
#include "tests/rtl/seed.h"
#include "tests/support/variable.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

auto fails_with(const std::string& text) { return ThrowsMessage<RtlFailure>(HasSubstr(text)); }

RtlModule test_module(const std::string& name) {
  return {.name = name, .text = read_text(source_dir() / "tests/sim/verilated" / (name + ".sv"))};
}

using RtlHarness = RtlTest;

const RtlModule kRom{"rom_macro", {{"Bits", 70}, {"Words", 3}}};

TEST_F(RtlHarness, RomHoldsTheFieldsOfItsHexFile) {
  HexFile file(folder.path(), "rom");
  for (int word = 0; word < 3; ++word) file.add(word, 3).add(-5 - word, 64).add(Bits().add(6, 3)).end_word();
  file.finish();
  EXPECT_THAT(read_text(folder / "rom.hex"), ::testing::StartsWith("37ffffffffffffffd8\n"));

  RtlModel rom(kRom, options());
  rom.port("enable_i").set(1);
  for (int word = 0; word < 3; ++word) {
    rom.port("address_i").set(word);
    rom.tick();
    EXPECT_EQ(rom.port("data_o").get(0, 3), word);
    EXPECT_EQ(rom.port("data_o").get_signed(3, 64), -5 - word);
  }
  rom.port("enable_i").set(0);
  rom.port("address_i").set(0);
  rom.tick();
  EXPECT_EQ(rom.port("data_o").get(0, 3), 2);
}

TEST_F(RtlHarness, MissingRomFileIsNamed) {
  EXPECT_THAT([&] { RtlModel(kRom, options()).tick(); }, fails_with("rom.hex"));
}

TEST_F(RtlHarness, InitialStateFollowsTheSeed) {
  const auto state = [](uint64_t seed) { return RtlModel(kRom, {.seed = seed}).port("data_o").get(0, 64); };
  EXPECT_EQ(state(1), state(1));
  EXPECT_NE(state(1), state(2));
}

TEST_F(RtlHarness, BrokenHandshakeTripsAnAssertion) {
  // Offers 1, which is not taken, and then this.
  const auto then = [&](int valid, int data) {
    RtlModel checker({"handshake_checker"}, options());
    checker.reset();
    checker.port("valid_i").set(1);
    checker.port("data_i").set(1);
    checker.tick();
    checker.port("valid_i").set(valid);
    checker.port("data_i").set(data);
    checker.tick();
  };
  then(1, 1);
  EXPECT_THAT([&] { then(0, 1); }, fails_with("valid fell before the transfer was taken"));
  EXPECT_THAT([&] { then(1, 0); }, fails_with("data changed before the transfer was taken"));
}

TEST_F(RtlHarness, SyntaxErrorIsReportedWithItsLine) {
  EXPECT_THAT([] { RtlModel({"broken", {}, "module broken;\n  assign = 1;\nendmodule\n"}); },
              ThrowsMessage<Error>(HasSubstr("broken.sv:2")));
}

TEST_F(RtlHarness, OnlyBitsThatRiseAndFallCountAsToggled) {
  const Variable counts("HARDWIRE_RTL_COVERAGE", folder.path());
  {
    RtlModel model(test_module("toggler"), options());
    for (int cycle = 0; cycle < 100; ++cycle) {
      model.port("flip_i").set(cycle % 2);
      model.port("rise_i").set(cycle > 90 ? 1 : 0);
      model.tick();
    }
  }
  std::string written;
  for (const auto& file : std::filesystem::directory_iterator(folder.path())) written += read_text(file);
  EXPECT_THAT(written, HasSubstr("TOP.toggler rows 72 800000000000000000 000000000000000008\n"));
}

class RtlBench : public RtlTest {
 protected:
  RtlBench() {
    design_.arch.vector.width = 32;
    design_.program.buffers = {{Buffer::Kind::kWide, 3}, {Buffer::Kind::kWide, 3}};
    design_.program.instructions = {
        {.opcode = Opcode::kRope, .name = "copy", .inputs = {0}, .output = 1, .timing = {.work = 4, .busy = 2}}};
    design_.stages = {{.end_instruction = 1}};
  }

  UnitBench bench(const RtlModule& unit = test_module("copy_unit")) { return {design_, unit, options()}; }
  static UnitCommand copy(Wide value, int fault = 0) {
    return {.operands = {{.wide = {value, -kWideMax, kWideMax}}}, .id = fault};
  }

 private:
  Design design_;
};

TEST_F(RtlBench, ReturnsResultsAndCyclesAtEitherPaceAndAfterAReset) {
  std::vector<UnitCommand> commands;
  commands.reserve(20);
  for (int value = 0; value < 20; ++value) commands.push_back(copy(value));
  UnitBench unit = bench();
  for (const auto pace : {UnitBench::Pace::kFullRate, UnitBench::Pace::kStalls}) {
    const std::vector<UnitResult> results = unit.run(commands, pace);
    for (size_t i = 0; i < commands.size(); ++i) {
      EXPECT_EQ(results[i].wide, commands[i].operands[0].wide);
      EXPECT_EQ(results[i].latency, 4);
      EXPECT_EQ(results[i].occupancy, 2);
    }
    unit.interrupt(commands);
  }
}

TEST_F(RtlBench, RefusesAUnitWithAnotherCommandWord) {
  RtlModule unit = test_module("copy_unit");
  const std::string port = "input command_t";
  unit.text.replace(unit.text.find(port), port.size(), "input logic [$bits(command_t)-2:0]");
  EXPECT_THAT([&] { bench(unit); }, ThrowsMessage<InputError>(HasSubstr("command_i of copy_unit has 411 bits")));
}

TEST_F(RtlBench, CatchesEachBreachOfTheContract) {
  int fault = 0;
  for (const char* message : {"occupancy of copy is 3 cycles in the RTL, and 2 in the model",
                              "latency of copy is 5 cycles in the RTL, and 4 in the model", "hangs", "done_tag_o",
                              "lane 3 writes to the wide store outside a result", "element 2 of the result"}) {
    ++fault;
    EXPECT_THAT([&] { bench().run(copy(0, fault)); }, fails_with(message));
  }
}

}  // namespace
}  // namespace hardwire::testing
