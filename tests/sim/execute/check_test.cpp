// An altered design is refused, or else runs within its buffers. The sanitizers' build sees a stray access.
#include "sim/execute/check.h"

#include <gmock/gmock.h>

#include "compiler/emit/compile.h"
#include "models/image/design_check.h"
#include "sim/execute/executor.h"
#include "sim/execute/transfer.h"
#include "tests/sim/execute/families.h"
#include "tests/sim/execute/small_chip.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;

Design on_four_dies(const std::string& family, const std::string& experts) {
  return lower(family_model(family), default_architecture({"die.count=4", "die.group=4", "die.experts=" + experts}));
}

Instruction& named(Design& design, const std::string& name) {
  return *std::ranges::find(design.program.instructions, name, &Instruction::name);
}

// The design must be one that can be timed.
std::string verdict(const Design& design) {
  check_design(design);
  return refusal([&] { check_executable(design); });
}

TEST(CheckExecutable, AcceptsEveryMixtureOnAGroup) {
  for (const char* family : {"deepseek_v2", "glm4_moe", "granitemoe", "minimax_m2", "qwen3_5_moe_text", "qwen3_moe"}) {
    for (const char* experts : {"by_tensor", "by_expert"})
      EXPECT_EQ(verdict(on_four_dies(family, experts)), "accepted") << family << ", " << experts;
  }
}

TEST(CheckExecutable, RefusesACombineOfPartialSums) {
  Design design = on_four_dies("deepseek_v3", "by_expert");
  ASSERT_EQ(verdict(design), "accepted");
  Instruction& sum = named(design, "layers.1.shared_down.all_reduce");
  const int partial = sum.inputs[0];
  Instruction& combine = named(design, "layers.1.combine");
  design.program.buffers.push_back(design.program.buffers[partial]);
  (&sum - 1)->output = sum.inputs[0] = combine.inputs[2] = static_cast<int>(design.program.buffers.size()) - 1;
  EXPECT_THAT(verdict(design), HasSubstr("layers.1.combine reads partial sums"));
}

TEST(CheckExecutable, RefusesAGatherOfRunsThatItsInputLacks) {
  Design design = on_four_dies("mixtral", "by_tensor");
  ASSERT_EQ(verdict(design), "accepted");
  // The combine becomes an op that claims a run for each expert, and a share of just one run.
  Instruction& step = named(design, "layers.0.combine");
  step.opcode = Opcode::kAdd;
  step.inputs.assign(2, named(design, "layers.0.ffn_norm").inputs[0]);
  step.share = 8;
  EXPECT_THAT(verdict(design), HasSubstr("must gather the experts' results as blocks"));
}

// As a card's links do.
void cross_links(const Design& design, const Instruction& step, TokenValues& token) {
  const bool adds = step.opcode == Opcode::kAllReduce || step.opcode == Opcode::kAllToAll;
  std::vector<int64_t> words;
  for (const std::vector<int64_t>& part : take_inputs(design, step, token)) {
    if (adds && !words.empty()) {
      std::ranges::transform(words, part, words.begin(), std::plus());
    } else {
      words.insert(words.end(), part.begin(), part.end());
    }
  }
  give_inputs(design, step, token, words);
}

int second_token(const Design& design, const Rom& rom) {
  Executor executor(design, rom, 1);
  int id = 1;
  for (int position = 0; position < 2; ++position) {
    const auto token = executor.begin(id, position, std::array{0, 1}, {});
    for (int index = 0; const Instruction& step : design.program.instructions) {
      if (crosses_links(step.opcode)) {
        executor.flush();
        cross_links(design, step, *token);
      }
      executor.issue(index++, token);
    }
    id = executor.sampled(*token);
  }
  return id;
}

// Gives a field of one instruction a small number, or the value that another instruction has.
void alter(Random& random, Program& program, Instruction& step) {
  const auto any = [&](auto& all) -> auto& { return all[random.next() % all.size()]; };
  const Instruction& other = any(program.instructions);
  const int number = static_cast<int>(random.between(0, 1 << random.between(0, 7)));
  switch (random.between(0, 12)) {
    case 0: std::tie(step.opcode, step.unit) = std::tie(other.opcode, other.unit); break;
    case 1: std::tie(step.experts, step.active_experts) = std::tie(other.experts, other.active_experts); break;
    case 2: step.split = static_cast<Split>(number % 4); break;
    case 3: step.share = number; break;
    case 4: step.inputs = other.inputs; break;
    case 5: (step.inputs.empty() ? step.output : any(step.inputs)) = other.output; break;
    case 6: step.constant = other.constant; break;
    case 7: step.head_dim = number; break;
    case 8: step.limit = number / 32.0; break;
    case 9: step.router = {number % 2 == 0, number % 3 == 0, number / 4, number / 8}; break;
    case 10: step.window = number; break;
    case 11: step.layer = other.layer; break;
    default: (number % 2 == 0 ? any(program.states).width : any(program.buffers).width) = number;
  }
}

TEST(CheckExecutable, ASeededAlterationIsRefusedOrRuns) {
  Random random(1);
  for (const auto& [family, experts] :
       {std::pair{"deepseek_v3", "by_expert"}, {"qwen3_next", "by_tensor"}, {"gpt_oss", "by_tensor"}}) {
    const TempFolder folder;
    const Design sound = on_four_dies(family, experts);
    const Rom rom = seeded_rom(folder / "rom", sound.program);
    Design design = sound;
    int ran = 0, refused = 0;
    for (int trial = 0; trial < 400; ++trial) {
      Program& program = design.program = sound.program;
      Instruction& step = program.instructions[random.next() % program.instructions.size()];
      for (int64_t count = random.between(1, 3); count > 0; --count) alter(random, program, step);
      try {
        check_design(design);
        const int id = second_token(design, rom);
        ASSERT_TRUE(id >= 0 && id < program.vocabulary) << family << ", trial " << trial;
        ++ran;
      } catch (const InputError&) {
        ++refused;
      }
    }
    EXPECT_GT(std::min(ran, refused), 50) << family;
  }
}

}  // namespace
}  // namespace hardwire::testing
