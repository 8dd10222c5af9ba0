// The designs of two dies that the RTL refuses, and the lint of those that it exports.
#include <gmock/gmock.h>

#include "models/support/file.h"
#include "rtl/export/chip.h"
#include "sim/verilated/rtl_chip.h"
#include "tests/rtl/links/pairs.h"
#include "tests/support/program.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

std::string refusal_of(const Geometry& geometry, const std::vector<std::string>& settings) {
  const Chip chip(with(geometry, settings));
  return refusal([&] { return RtlChip(chip.design, chip.rom); });
}

TEST(RtlLinkLimits, NameTheSettingAndAFlagToTry) {
  const std::vector<std::array<std::string, 3>> either = {
      {"link.topology=switch", "link.topology is switch", "link.topology=chain"},
      {"link.packet_bytes=257", "link.packet_bytes is 257", "link.packet_bytes=256"},
      {"link.overhead_bytes=7", "link.overhead_bytes is 7", "link.overhead_bytes=8"},
      {"link.credits=16385", "link.credits is 16,385", "link.credits=16384"},
      {"link.latency_ns=3", "no less than the 4 cycles", "link.latency_ns=4"},
      {"link.latency_ns=20.25", "link.latency_ns is 20.25 cycles", "link.latency_ns=20"},
      {"link.retry_ns=1", "at least a packet's", "link.retry_ns=2"},
      {"link.gbytes_per_s=60", "a packet takes 4.26667 cycles", "link.gbytes_per_s=64"}};
  for (const auto& [setting, found, remedy] : either)
    EXPECT_THAT(refusal_of(pairs()[0], {setting}), AllOf(HasSubstr(found), HasSubstr("--set " + remedy)));
  EXPECT_THAT(refusal_of(pairs()[0], {"kv.separate_dies=true"}), HasSubstr("--set kv.separate_dies=false"));
  EXPECT_THAT(refusal_of(pairs()[0], {"die.separate_prefill=true"}), HasSubstr("--set die.separate_prefill=false"));

  EXPECT_THAT(refusal_of(pairs()[1], {"link.latency_ns=10"}), HasSubstr("--set link.latency_ns=11"));
  EXPECT_THAT(refusal_of(pairs()[1], {"sampler.candidates=26"}), HasSubstr("--set sampler.candidates=25"));
  EXPECT_THAT(refusal_of(pairs()[1], {"vector.width=128"}), HasSubstr("--set vector.width=64"));
  EXPECT_THAT(refusal_of(pairs()[1], {"fabric.wave_tokens=60"}), HasSubstr("--set fabric.wave_tokens=59"));
  const std::vector<std::string> group = {"die.count=2", "die.group=2", "sampler.candidates=8"};
  EXPECT_THAT(refusal_of(with(geometries()[0], group), {"fabric.stages=2"}), HasSubstr("--set fabric.stages=1"));
  EXPECT_THAT(refusal_of(geometries()[4], group), HasSubstr("has experts on a group of dies"));
}

TEST(RtlLinkLimits, ExportsPassTheLintThatTheirReadmeGives) {
  for (const Geometry& geometry : pairs()) {
    const Chip chip(geometry);
    const std::filesystem::path folder = chip.folder / "export";
    export_rtl(chip.design, nullptr, folder);
    const std::string readme = read_text(folder / "README.md");
    const size_t start = readme.find("verilator ");
    const std::string command = readme.substr(start, readme.find('\n', start) - start);
    const Outcome lint = run_program({"env", "-C", folder, "sh", "-c", command});
    EXPECT_EQ(lint.status, 0) << geometry.name << ": " << lint.err;
  }
}

}  // namespace
}  // namespace hardwire::testing
