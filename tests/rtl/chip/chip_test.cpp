// The whole Verilated chip under the driver, against the SystemC card and the C++ model.
#include <gmock/gmock.h>

#include <bit>
#include <set>

#include "models/tokenizer/tokenizer.h"
#include "rtl/export/chip.h"
#include "sim/verilated/rtl_chip.h"
#include "tests/rtl/chip/chips.h"
#include "tests/rtl/seed.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using namespace std::chrono_literals;

// The RTL takes what it reads from the host a word a cycle, and the model as fast as the link brings it.
double intake_cycles(const Design& design, const Request& request) {
  constexpr int kCrossings = 12;  // Of the bus's registers and clock edges, on the way in and out.
  const auto prompt_tokens = std::ssize(request.prompt);
  return static_cast<double>(registers::Descriptor::kWords + design.kv.pages_for(prompt_tokens, request.max_tokens) +
                             prompt_tokens + kCrossings);
}

void expect_as_the_model(const Chip& chip, RtlChip& rtl, const Request& request) {
  System system(chip.design, rtl.card());
  const Reply reply = serve(system.bus(), chip.design, {request})[0], expected = serve_on_model(chip, {request})[0];
  EXPECT_EQ(reply.tokens, expected.tokens);
  EXPECT_EQ(reply.finish, expected.finish);
  EXPECT_EQ(reply.gap_cycles, expected.gap_cycles);
  EXPECT_NEAR(reply.first_token_cycles, expected.first_token_cycles, intake_cycles(chip.design, request));
}

struct RtlChips : RtlTest, ::testing::WithParamInterface<int> {
  explicit RtlChips(const Geometry& geometry = geometries()[GetParam()]) : chip(geometry) {}

  void expect_tokens(Bus& bus, const std::vector<Request>& requests) const {
    const std::vector<Reply> replies = serve(bus, design, requests), expected = serve_on_model(chip, requests);
    for (size_t i = 0; i < requests.size(); ++i) {
      EXPECT_EQ(replies[i].tokens, expected[i].tokens) << "request " << i;
      EXPECT_EQ(replies[i].finish, expected[i].finish) << "request " << i;
    }
  }

  const Chip chip;
  const Design& design = chip.design;
  RtlChip rtl{design, chip.rom, {.seed = random.next()}};
};

struct RtlChipsNearTheHost : RtlChips {
  RtlChipsNearTheHost() : RtlChips(with_near_host(geometries()[GetParam()])) {}
};

TEST_P(RtlChips, GiveTheModelsTokensInTheModelsCycles) {
  expect_as_the_model(chip, rtl, seeded_request(design, 2, 1, 4));
  const Request sampled = seeded_request(design, 3, 11, 12);
  const std::vector<int> tokens = serve_on_model(chip, {sampled})[0].tokens;
  EXPECT_GT(std::set(tokens.begin(), tokens.end()).size(), 3);
  expect_as_the_model(chip, rtl, sampled);
}

// The RTL takes a request in a few cycles later than the model. With a host this near, the others all arrive during the
// first user's first wave, and so those cycles cannot move a request to another wave.
TEST_P(RtlChipsNearTheHost, ShareWavesAmongUsersInTheModelsCycles) {
  std::vector<Request> requests(design.arch.host.slots);
  for (int user = 0; user < std::ssize(requests); ++user) {
    requests[user] = seeded_request(design, 10 + user, user == 0 ? 9 : 1 + user % 3, 5);
  }
  System system(design, rtl.card());
  const std::vector<Reply> replies = serve(system.bus(), design, requests);
  const std::vector<Reply> expected = serve_on_model(chip, requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    EXPECT_EQ(replies[i].tokens, expected[i].tokens) << "request " << i;
    // Each completion that queues on the link behind another of its wave waits for a clock edge in the RTL.
    const auto is_near = [&](int64_t cycles, int64_t model) {
      return std::abs(cycles - model) < design.arch.fabric.wave_tokens;
    };
    EXPECT_TRUE(std::ranges::equal(replies[i].gap_cycles, expected[i].gap_cycles, is_near))
        << ::testing::PrintToString(std::pair(replies[i].gap_cycles, expected[i].gap_cycles));
  }
}

TEST_P(RtlChips, ServeMoreUsersThanSlotsOverAStallingBus) {
  std::vector<Request> requests(design.arch.host.slots + 2);
  for (int user = 0; user < std::ssize(requests); ++user) {
    requests[user] = seeded_request(design, random.next(), 1 + user % 4, 2 + user % 3);
  }
  System system(design, rtl.card(0.7));
  expect_tokens(system.bus(), requests);
}

TEST(RtlChip, GivesTheSameTokensWhenRequestsArePreempted) {
  const Chip chip(with_near_host(geometries()[1]));
  const Design& design = chip.design;
  std::vector<Request> requests(design.arch.host.slots);
  for (int user = 0; user < std::ssize(requests); ++user) requests[user] = seeded_request(design, 21 + 2 * user, 2, 20);
  ASSERT_GT(design.arch.host.slots * design.kv.pages_for(2, 20), design.kv.pages);
  RtlChip rtl(design, chip.rom);
  System system(design, rtl.card());
  const std::vector<Reply> replies = serve(system.bus(), design, requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    EXPECT_EQ(replies[i].tokens, serve_on_model(chip, {requests[i]})[0].tokens) << "request " << i;
  }
}

TEST_P(RtlChipsNearTheHost, StartAfreshAfterAResetInMidRequest) {
  for (const BusTime delay : {60ns, 400ns, 1500ns}) {
    {
      System system(design, rtl.card());
      Engine engine(system.bus(), design);
      for (const int seed : {4, 5}) engine.submit(seeded_request(design, seed, 5, 20), [](const Output&) {});
      engine.step(system.bus().now() + delay);
      ASSERT_FALSE(engine.idle());
    }
    rtl.reset();
    System system(design, rtl.card());
    expect_tokens(system.bus(), {seeded_request(design, 7, 2, 2)});
  }
}

std::string geometry_name(const ::testing::TestParamInfo<int>& test) { return geometries()[test.param].name; }

INSTANTIATE_TEST_SUITE_P(Rtl, RtlChips, ::testing::Range(0, 5), geometry_name);
INSTANTIATE_TEST_SUITE_P(Rtl, RtlChipsNearTheHost, ::testing::Range(0, 5), geometry_name);

TEST(RtlChip, GeometriesHaveWhatTheyAreFor) {
  const Chip staged(geometries()[1]), uneven(geometries()[2]);
  ASSERT_EQ(staged.design.stages.size(), 3);
  EXPECT_GT(staged.design.stages[0].send_cycles_per_token, 1);
  EXPECT_GT(staged.design.stages[0].send_wire_cycles, 1);
  EXPECT_FALSE(std::has_single_bit(static_cast<unsigned>(uneven.design.stages[0].tile_rows)));

  const Chip gemma(geometries()[3]), mixture(geometries()[4]);
  EXPECT_EQ(vector_unit_parameters(gemma.design, 0).at("RopeTables"), 2);
  EXPECT_GT(sampler_unit_parameters(gemma.design, 0).at("Cap"), 0);
  EXPECT_EQ(tile_unit_parameters(mixture.design, 0).at("Experts"), 6);
  EXPECT_EQ(attention_unit_parameters(mixture.design, 0).at("Sinks"), 1);
  EXPECT_EQ(attention_unit_parameters(staged.design, 0).at("Centers"), 1);
  // Trellis codes of several planes, and of one plane, for which a tile has no ROM of bit 0.
  EXPECT_GT(tile_unit_parameters(uneven.design, 0).at("Code0Words"), 0);
  EXPECT_EQ(tile_unit_parameters(gemma.design, 0).at("Code0Words"), 0);
}

TEST(RtlChip, RefusesAPowerCapAndMorePromptsThanVerilatorHolds) {
  const Chip chip(geometries()[0]);
  const auto refusal_of = [&](const Design& design) { return refusal([&] { return RtlChip(design, chip.rom); }); };
  Design capped = chip.design, large = chip.design;
  capped.arch.power.cap_w = 1;
  EXPECT_THAT(refusal_of(capped), ::testing::HasSubstr("power.cap_w"));
  large.arch.host.slots = 256;
  large.kv.pages = (1 << 22) / large.kv.page_tokens;
  EXPECT_THAT(refusal_of(large), ::testing::HasSubstr("host.slots times kv.tokens is 1,073,741,824"));
}

TEST(RtlChip, SpeaksFromTheExportedRomFilesAndNothingElse) {
  const Chip chip(geometries()[0]), other(geometries()[0], 2);
  export_rtl(other.design, &other.rom, chip.folder / "export");
  RtlChip rtl(chip.design, chip.rom, {.rom_folder = chip.folder / "export/rom"});
  const Request request = seeded_request(chip.design, 2, 2, 5);
  ASSERT_NE(serve_on_model(chip, {request})[0].tokens, serve_on_model(other, {request})[0].tokens);
  expect_as_the_model(other, rtl, request);
}

TEST(OutsideRtlChip, TellsTheSameStoriesAsTheModel) {
  const auto checkpoint = outside_data("stories260K");
  if (!checkpoint) GTEST_SKIP() << "needs stories260K in $HARDWIRE_TEST_DATA";
  const Chip chip(*checkpoint);
  RtlChip rtl(chip.design, chip.rom);
  const std::vector<int> prompt = Tokenizer(chip.image.tokenizer_folder()).encode("Once upon a time");
  expect_as_the_model(chip, rtl, {.prompt = prompt, .max_tokens = 64});
  expect_as_the_model(chip, rtl, {.prompt = prompt, .max_tokens = 64, .temperature = 0.9, .top_p = 0.95, .seed = 7});
}

}  // namespace
}  // namespace hardwire::testing
