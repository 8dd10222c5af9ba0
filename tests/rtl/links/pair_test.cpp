// Two Verilated dies under the driver, against the SystemC card and its network.
#include <gmock/gmock.h>

#include <set>

#include "models/support/file.h"
#include "rtl/export/chip.h"
#include "rtl/export/self_test.h"
#include "runtime/driver/self_test.h"
#include "sim/execute/executor.h"
#include "sim/verilated/rtl_chip.h"
#include "tests/rtl/links/pairs.h"
#include "tests/rtl/seed.h"

namespace hardwire::testing {
namespace {

using namespace std::chrono_literals;

struct RtlPairs : RtlTest, ::testing::WithParamInterface<int> {
  // The seed of the errors needs no other build.
  Geometry geometry = with(with_near_host(pairs()[GetParam()]), {"seed=" + std::to_string(random.between(1, 1000))});
  Chip chip{geometry};
  const Design& design = with_escapes(chip.image.design);
  RtlChip rtl{design, chip.rom, {.seed = random.next()}};
};

// The RTL takes what it reads from the host a word a cycle, and the model as fast as the link brings it.
constexpr double kIntakeCycles = 40;

TEST_P(RtlPairs, GiveTheModelsTokensInTheModelsCyclesWithLinkErrors) {
  const Request request = seeded_request(design, 3, 8, 12);
  System system(design, rtl.card());
  const Reply reply = serve(system.bus(), design, {request})[0], expected = serve_on_model(chip, {request})[0];
  EXPECT_GT(std::set(expected.tokens.begin(), expected.tokens.end()).size(), 3);
  EXPECT_EQ(reply.tokens, expected.tokens);
  EXPECT_EQ(reply.gap_cycles, expected.gap_cycles);
  EXPECT_NEAR(reply.first_token_cycles, expected.first_token_cycles, kIntakeCycles);

  if (design.arch.die.group > 1) {
    Executor executor(design, chip.rom, 1);
    System model(design, &executor);
    serve(model.bus(), design, {request});
    const double all_reduces = 2.0 * static_cast<double>(request.prompt.size() + reply.tokens.size() - 1);
    EXPECT_GT(model.activity()->sum_escapes, 0.15 * all_reduces);
    EXPECT_LT(model.activity()->sum_escapes, 0.85 * all_reduces);
  }

  const WireCounts& counts = rtl.wire_counts();
  EXPECT_GT(counts.damaged, 2);
  EXPECT_EQ(counts.retried, counts.damaged);
  EXPECT_GT(counts.starved_cycles, 0);
  // Both the errors and the scarce credits cost cycles, and neither changes a token.
  for (const char* relief : {"link.bit_error_rate=0", "link.credits=64"}) {
    Chip relieved(with(geometry, {relief}));
    with_escapes(relieved.image.design);
    const Reply faster = serve_on_model(relieved, {request})[0];
    EXPECT_EQ(faster.tokens, reply.tokens);
    EXPECT_NE(faster.gap_cycles, reply.gap_cycles) << relief;
  }
}

TEST_P(RtlPairs, ShareWavesAmongUsersInTheModelsCycles) {
  std::vector<Request> requests(design.arch.host.slots);
  for (int user = 0; user < std::ssize(requests); ++user)
    requests[user] = seeded_request(design, 10 + user, user == 0 ? 9 : 1 + user % 3, 4);
  System system(design, rtl.card());
  const std::vector<Reply> replies = serve(system.bus(), design, requests), expected = serve_on_model(chip, requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    EXPECT_EQ(replies[i].tokens, expected[i].tokens) << "request " << i;
    // Each completion that queues on the PCIe link behind another of its wave waits for a clock edge in the RTL.
    const auto is_near = [&](int64_t cycles, int64_t model) {
      return std::abs(cycles - model) < design.arch.fabric.wave_tokens;
    };
    EXPECT_TRUE(std::ranges::equal(replies[i].gap_cycles, expected[i].gap_cycles, is_near))
        << ::testing::PrintToString(std::pair(replies[i].gap_cycles, expected[i].gap_cycles));
  }
}

TEST_P(RtlPairs, StartAfreshAfterAResetInMidRequestAndServeOverAStallingBus) {
  {
    System system(design, rtl.card());
    Engine engine(system.bus(), design);
    engine.submit(seeded_request(design, 5, 5, 20), [](const Output&) {});
    for (int step = 0; step < 2000 && rtl.wire_counts().packets < 4; ++step) engine.step(system.bus().now() + 20ns);
    ASSERT_GT(rtl.wire_counts().packets, 0);
  }
  rtl.reset();
  const std::vector<Request> requests = {seeded_request(design, 6, 2, 2), seeded_request(design, 7, 1, 2)};
  System system(design, rtl.card(0.5));
  const std::vector<Reply> replies = serve(system.bus(), design, requests), expected = serve_on_model(chip, requests);
  for (size_t i = 0; i < requests.size(); ++i) EXPECT_EQ(replies[i].tokens, expected[i].tokens) << "request " << i;
}

TEST_P(RtlPairs, TestTheExportedRomsOfBothDies) {
  const SelfTest expected = expected_self_test(design, chip.rom);
  const std::filesystem::path roms = chip.folder / "export/rom";
  export_rtl(design, &chip.rom, roms.parent_path());
  const auto test_files = [&] {
    RtlChip exported(design, chip.rom, {.rom_folder = roms, .seed = random.next()});
    System system(design, exported.card(0, expected.cycles));
    check_roms(system.bus(), design, expected.signature, expected.cycles);
  };
  test_files();
  const std::filesystem::path path = roms / (design.arch.die.group > 1 ? "die1_sum_factors.hex" : "stage1_gains.hex");
  std::string text = read_text(path);
  text[text.size() - 2] = text[text.size() - 2] == '0' ? '1' : '0';
  write_file(path, text);
  EXPECT_THAT(test_files, ::testing::ThrowsMessage<Error>(::testing::HasSubstr("failed their self-test")));
}

INSTANTIATE_TEST_SUITE_P(Rtl, RtlPairs, ::testing::Range(0, 2),
                         [](const auto& test) { return pairs()[test.param].name; });

}  // namespace
}  // namespace hardwire::testing
