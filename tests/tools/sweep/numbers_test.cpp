// Units and separators in a sweep file's numbers.
#include "tests/support/program.h"
#include "tests/support/refusal.h"
#include "tests/tools/sweep/fixture.h"

namespace hardwire::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class SweepNumbers : public SweepTest {
 protected:
  // Of the first key under `vary`.
  Words values(const std::string& lines) const {
    return sweep::read_sweep_file(write_sweep("model: tiny.json\nvary:\n  " + lines)).grid.axes.front().values;
  }
  std::string refusal_of(const std::string& lines) const {
    return refusal([&] { values(lines); });
  }
};

TEST_F(SweepNumbers, UnitIsConvertedOrRefusedWithBothNamed) {
  EXPECT_THAT(values("link.gbytes_per_s: {value: 100, unit: Gbit/s}"), ElementsAre("12.5"));
  EXPECT_THAT(values("clock_mhz: {unit: GHz, value: [0.7, 1.1]}"), ElementsAre("700", "1100"));
  EXPECT_THAT(values("link.latency_ns: {from: 0.1, to: 0.3, step: 0.1, unit: us}"), ElementsAre("100", "200", "300"));
  EXPECT_THAT(values("link.packet_bytes: {from: 1, to: 4, times: 2, unit: KiB}"), ElementsAre("1024", "2048", "4096"));
  EXPECT_THAT(refusal_of("clock_mhz: {value: [1, 2], unit: ns}"),
              HasSubstr("sweep.yaml:3: clock_mhz is given in ns, which cannot be converted to MHz"));
  EXPECT_THAT(refusal_of("clock_mhz: {unit: GHz}"), HasSubstr("has a unit, and no values"));
}

TEST_F(SweepNumbers, CommaThatMayBeInsideANumberIsRefused) {
  const std::pair<const char*, const char*> cases[] = {
      {"fabric.lanes: [262,144]", "\n262144 for one"},
      {"fabric.lanes: [65536, 262,144, 524,288]", "\n262144 for one"},
      {"fabric.lanes: [262,144,524,288]", "\n262144 for one"},
      {"link.latency_ns: [1,234.5]", "\n1234.5 for one"},
      {"link.latency_ns: [1,234]", "\n1234 or 1.234 for one"},
      {"workload.users: [2,500]", "\n2500 for one"},
      {"technology.rom_mbit_per_mm2: [57,8, 70,5]", "\n57.8 for one"},
      {"technology.rom_mbit_per_mm2: [57,8]", "\n57.8 for one"},
      {"technology.rom_mbit_per_mm2: [40, 57,80]", "\n57.80 for one"},
      {"cost.utilization: [0,25, 0,5]", "\n0.25 for one"},
      {"clock_mhz: {value: [1,2], unit: GHz}", "\n1.2 for one"},
  };
  for (const auto& [line, hint] : cases) {
    EXPECT_THAT(refusal_of(line), AllOf(HasSubstr("sweep.yaml:3: "), HasSubstr("is ambiguous"), HasSubstr(hint)))
        << line;
  }
  EXPECT_THAT(refusal_of("cost.pue: {from: 1,1, to: 2, step: 1}"), HasSubstr("a comma starts the next key"));
}

TEST_F(SweepNumbers, CommaThatCanOnlyPartValuesDoes) {
  EXPECT_THAT(values("vector.width: [128,256,512]"), ElementsAre("128", "256", "512"));
  EXPECT_THAT(values("workload.users: [1,2]"), ElementsAre("1", "2"));
  EXPECT_THAT(values("clock_mhz: [600,800]"), ElementsAre("600", "800"));
  EXPECT_THAT(values("clock_mhz: [625,825,1025]"), ElementsAre("625", "825", "1025"));
  for (const char* list :
       {"[262, 144]  # Not 262,144.", "['262','144']", "[0,100]", "[0.5,100]", "\n    - 262\n    - 144"}) {
    EXPECT_EQ(values(std::string("link.latency_ns: ") + list).size(), 2) << list;
  }
}

TEST_F(SweepNumbers, PointThatMayGroupThousandsIsRefused) {
  for (const char* lines :
       {"cost.volume: [500, 10.000]", "cost.volume: {from: 10.000, to: 50000, step: 5000}", "workload.users: 10.000",
        "seed: 1\nworkload: {input_tokens: 10.000}", "seed: 1\nrequire: performance.tokens_per_s_total >= 10.000",
        "seed: 1\ntimeout_s: 10.000", "seed: 1\nsearch: {points: 10.000}"}) {
    EXPECT_THAT(refusal_of(lines), HasSubstr("is 10.000, which is ambiguous: it may mean 10000 or 10")) << lines;
  }
  EXPECT_THAT(values("cost.pue: [1.100, 1.125]"), ElementsAre("1.1", "1.125"));
}

}  // namespace
}  // namespace hardwire::testing
