// Time and values through the whole path: engine, driver, link, endpoint, dispatcher and core.
#include "sim/system/system.h"

#include <gmock/gmock.h>

#include <numeric>

#include "models/support/file.h"
#include "models/support/random.h"
#include "models/timing/dispatch.h"
#include "runtime/engine/engine.h"
#include "sim/card/timeline.h"
#include "sim/execute/executor.h"
#include "sim/pcie/host_latency.h"
#include "tests/heap/live_bytes.h"
#include "tests/support/files.h"
#include "tests/support/tiny_design.h"

namespace hardwire {
namespace {

using testing::tiny_design;

struct Reply {
  std::vector<int> tokens;
  std::vector<double> times_ns;  // Since submission.

  double mean_gap_ns() const { return (times_ns.back() - times_ns.front()) / (std::ssize(times_ns) - 1); }
};

std::vector<Reply> serve(System& system, const Design& design, const std::vector<Request>& requests) {
  Engine engine(system.bus(), design);
  const BusTime start = system.bus().now();
  std::vector<Reply> replies(requests.size());
  for (const Request& request : requests) {
    engine.submit(request, [&](const Output& output) {
      replies[output.request].tokens.push_back(*output.token);
      replies[output.request].times_ns.push_back(std::chrono::duration<double, std::nano>(output.time - start).count());
    });
  }
  engine.run();
  return replies;
}

Reply serve_one(const Design& design, int prompt_tokens, int max_tokens) {
  System system(design);
  return serve(system, design, {{std::vector(prompt_tokens, 1), max_tokens}}).front();
}

// A core whose wave of one token takes `cycles`. Each further token adds only the cycle of its dispatch.
Design with_wave_cycles(Design design, int cycles) {
  for (Instruction& instruction : design.program.instructions) instruction.timing = {};
  design.stages[0].send_wire_cycles = cycles - static_cast<int>(dispatch_cycles(1));
  return design;
}

void randomise_host_path(Architecture& arch, Random& random) {
  arch.pcie.generation = static_cast<int>(random.between(3, 5));
  arch.pcie.lanes = 1 << random.between(0, 4);
  arch.pcie.max_payload_bytes = 128 << random.between(0, 3);
  arch.pcie.header_credits = static_cast<int>(random.between(1, 1 << random.between(0, 8)));
  arch.pcie.data_credits = static_cast<int>(random.between(64, 300));
  arch.pcie.latency_ns = random.between(0, 4) * 110.0;
  arch.host.memory_latency_ns = random.between(0, 2) * 85.0;
  arch.host.interrupt_latency_ns = random.between(0, 3) * random.between(0, 100) * 100.0;
}

// A byte takes 0.01763 ns. The doorbell takes 225 ns and 28 bytes; the descriptor 535 ns and 24 + 84 bytes; two pages
// and nine tokens 535 ns and 24 + 64 bytes; the completion and interrupt 2,225 ns and 32 + 28 bytes. Two waves of four
// take 613 cycles each and the last token 1,000.
TEST(System, OneUsersTimesAddUpByHand) {
  const Design design = tiny_design();
  System system(design);
  const Reply reply = serve(system, design, {{std::vector(9, 1), 5}}).front();
  EXPECT_NEAR(reply.times_ns[0], 225 + 535 + 535 + 2225 + 284 * 0.01763 + 2 * 613 + 1000 + 0.5, 0.51);
  for (int i = 1; i < 5; ++i) EXPECT_NEAR(reply.times_ns[i] - reply.times_ns[i - 1], 1000, 1e-6);
  EXPECT_NEAR(system.simulated_s() * 1e9, reply.times_ns[4], 1e-6);
  EXPECT_EQ(system.cycles(), static_cast<int64_t>(reply.times_ns[4]));

  const DecodeGaps& gaps = system.decode_gaps();
  EXPECT_EQ(gaps.count, 4);
  EXPECT_EQ(std::reduce(gaps.cycles.begin(), gaps.cycles.end()), 4000);
  EXPECT_EQ(gaps.cycles[kWires], 28);
  EXPECT_EQ(gaps.cycles[kHost] + gaps.cycles[kOtherTokens], 0);
}

TEST(System, UsersShareWavesInTurn) {
  Design design = with_wave_cycles(tiny_design(8192), 10'000);
  for (const int wave_tokens : {1, 2, 3, 4}) {
    design.arch.fabric.wave_tokens = wave_tokens;
    System system(design);
    double all_gaps_ns = 0;
    for (const Reply& reply : serve(system, design, std::vector(4, Request{{1}, 301}))) {
      EXPECT_NEAR(reply.mean_gap_ns(), 40'000.0 / wave_tokens, 100);
      all_gaps_ns += reply.times_ns.back() - reply.times_ns.front();
    }
    const CyclesByCause& cycles = system.decode_gaps().cycles;
    EXPECT_NEAR(cycles[kWires] + cycles[kPipelines] + cycles[kOtherTokens], all_gaps_ns, 10);
    EXPECT_EQ(cycles[kWires], 4 * 300 * 9'997);
  }
}

// The first stage holds a token for 310 cycles and the second for 707, so the second sets the pace.
TEST(System, StagesWorkOnDifferentWavesAtOnce) {
  Design design = tiny_design(1024);
  design.arch.fabric.wave_tokens = 1;
  design.stages = {{.first_instruction = 0, .end_instruction = 3, .send_wire_cycles = 7},
                   {.first_instruction = 3, .end_instruction = 5, .send_wire_cycles = 10}};
  EXPECT_NEAR(serve_one(design, 1, 100).mean_gap_ns(), 1010, 1e-6);
  EXPECT_NEAR(serve_one(design, 21, 1).times_ns[0] - serve_one(design, 1, 1).times_ns[0], 20 * 310, 3);
  System system(design);
  EXPECT_NEAR(serve(system, design, std::vector(2, Request{{1}, 500}))[0].mean_gap_ns(), 2 * 707, 5);
}

TEST(HostLatency, GivesTheTimeToTheFirstTokenOnAnyLink) {
  Random random(2);
  for (int trial = 0; trial < 300; ++trial) {
    Design design = with_wave_cycles(tiny_design(8192), 100);
    design.arch.fabric.wave_tokens = 8192;
    randomise_host_path(design.arch, random);
    const int prompt = static_cast<int>(random.between(1, 1 << random.between(0, 12)));
    const double expected_ns =
        submission_ns(design.arch, prompt, design.kv.pages_for(prompt, 1)) + 99 + prompt + delivery_ns(design.arch);
    // The wave waits up to a cycle for the clock's edge, and each packet's time is rounded to a picosecond.
    EXPECT_NEAR(serve_one(design, prompt, 1).times_ns[0], expected_ns + 0.5, 0.6) << "trial " << trial;
  }
}

TEST(HostLatency, GivesTheShortestGapOnAnyLink) {
  Random random(3);
  for (int trial = 0; trial < 40; ++trial) {
    Design design = tiny_design(8200);
    design.kv.page_tokens *= std::exchange(design.kv.pages, 1);  // So that the link carries only completions.
    design.arch.clock_mhz = 100'000;
    randomise_host_path(design.arch, random);
    const double gap_ns = shortest_token_gap_ns(design.arch);
    EXPECT_NEAR(serve_one(with_wave_cycles(design, 3), 1, 8193).mean_gap_ns(), gap_ns, 0.02 * gap_ns) << trial;

    const int just_slower = static_cast<int>(105 * gap_ns) + 1;
    const double chip_ns = just_slower / 100.0;
    EXPECT_NEAR(serve_one(with_wave_cycles(design, just_slower), 1, 1100).mean_gap_ns(), chip_ns, 0.01 * chip_ns)
        << trial;
  }
}

TEST(System, ManyLiveSideBySideAndLeaveNothingBehind) {
  const Design design = tiny_design();
  const auto use_two = [&] {
    System first(design), second(design);
    Engine left_running(first.bus(), design);
    left_running.submit({{1}, 100}, [](const Output&) {});
    left_running.step();
    const double time_s = first.simulated_s();
    serve(second, design, {{{1}, 1}});
    EXPECT_EQ(first.simulated_s(), time_s);
    left_running.step();
    EXPECT_NEAR(first.simulated_s(), time_s + 1e-6, 1e-12);
  };
  use_two();  // SystemC makes its own globals once.
  const int64_t before = testing::live_bytes();
  for (int i = 0; i < 20; ++i) use_two();
  EXPECT_EQ(testing::live_bytes(), before);
  const System kept(design);
  EXPECT_GT(testing::live_bytes(), before) << "the count would not see a leak";
}

TEST(System, PutsPacketsAndInterruptsOnTheTimeline) {
  const Design design = tiny_design();
  Timeline timeline;
  System system(design, nullptr, &timeline);
  serve(system, design, {{{1}, 3}});
  const testing::TempFolder folder;
  timeline.write(folder / "trace.json");
  const std::string trace = read_text(folder / "trace.json");
  const auto spans = [&](const std::string& name) {
    int count = 0;
    for (size_t at = 0; (at = trace.find('"' + name + '"', at + 1)) != std::string::npos;) ++count;
    return count;
  };
  EXPECT_EQ(spans("interrupt"), 3);
  EXPECT_EQ(spans("answer"), spans("read") + spans("config read") + spans("config write"));
  EXPECT_GT(spans("write"), 3 * 3);
}

Rom random_rom(const std::filesystem::path& path, const Program& program) {
  Random random(4);
  RomWriter writer(path, program);
  for (int index = 0; index < std::ssize(program.matrices); ++index) {
    QuantizedMatrix matrix(program.matrices[index]);
    matrix.levels = {{-7, -5, -3, -1, 1, 3, 5, 7}};
    for (uint8_t& code : matrix.codes) code = random.between(0, 7);
    std::ranges::fill(matrix.scales, 1);
    std::ranges::fill(matrix.factors, encode_factor(index == 0 ? 0.06 : 0.3));
    writer.write(index, matrix);
  }
  writer.finish();
  return {path, program};
}

// With no card, and the pages in order.
std::vector<int> tokens_from_executor(Executor& executor, const Design& design, const Request& request) {
  std::vector<int> pages(design.kv.pages), tokens = request.prompt;
  std::iota(pages.begin(), pages.end(), 0);
  for (int position = 0; std::ssize(tokens) < std::ssize(request.prompt) + request.max_tokens; ++position) {
    const auto values = executor.begin(tokens[position], position, pages, sampling_of(request));
    for (int i = 0; i < std::ssize(design.program.instructions); ++i) executor.issue(i, values);
    if (position + 1 == std::ssize(tokens)) tokens.push_back(executor.sampled(*values));
  }
  return {tokens.begin() + std::ssize(request.prompt), tokens.end()};
}

TEST(System, ValuesDoNotDependOnOtherUsersNorTimeOnValues) {
  const Design design = tiny_design();
  const testing::TempFolder folder;
  const Rom rom = random_rom(folder / "rom.safetensors", design.program);
  Random random(5);
  std::vector<Request> requests(12);
  for (Request& request : requests) {
    request = {std::vector(random.between(1, 30), 0),
               static_cast<int>(random.between(10, 30)),
               {},
               1.5,
               6,
               0.9,
               random.next()};
    for (int& token : request.prompt) token = static_cast<int>(random.between(0, 63));
  }
  Executor executor(design, rom, 1);
  System with_values(design, &executor), without(design);
  const std::vector<Reply> replies = serve(with_values, design, requests), timed = serve(without, design, requests);
  for (size_t i = 0; i < requests.size(); ++i) {
    EXPECT_EQ(replies[i].tokens, tokens_from_executor(executor, design, requests[i]));
    EXPECT_NE(replies[i].tokens, std::vector(requests[i].max_tokens, replies[i].tokens[0]));
    EXPECT_EQ(replies[i].times_ns, timed[i].times_ns);
  }

  std::vector<int> expected = replies[0].tokens;
  requests[0].stop_ids = {expected[5]};
  expected.erase(std::ranges::find(expected, expected[5]) + 1, expected.end());
  EXPECT_EQ(serve(with_values, design, {requests[0]})[0].tokens, expected);
}

}  // namespace
}  // namespace hardwire
