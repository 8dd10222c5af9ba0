// What a design file may hold.
#include "models/image/design.h"

#include <gmock/gmock.h>

#include <functional>
#include <nlohmann/json.hpp>

#include "models/image/design_check.h"
#include "models/support/file.h"
#include "models/support/json.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire {
namespace {

using ::testing::HasSubstr;

constexpr int kFixtureVersion = 2;

std::string stored(const char* path) { return read_text(testing::source_dir() / path); }

// Sixteen dies. Each of its two stages holds a layer on a group of two, with KV dies and a pipeline for prompts.
std::string many_dies() { return stored("tests/fuzz/designs/dies.json"); }

Instruction& first(Design& design, Opcode opcode) {
  return *std::ranges::find(design.program.instructions, opcode, &Instruction::opcode);
}

using Breaches = std::vector<std::pair<const char*, std::function<void(Design&)>>>;

void expect_refused(const std::string& text, const Breaches& breaches) {
  const Design sound = parse_design(text, "design.json", kFixtureVersion);
  for (const auto& [message, breach] : breaches) {
    Design design = sound;
    breach(design);
    EXPECT_THAT(testing::refusal([&] { check_design(design); }), HasSubstr(message));
  }
}

TEST(DesignFile, ReadsBackWhatWasWritten) {
  for (const std::string& text : {many_dies(), stored("tests/fuzz/designs/experts.json")}) {
    const std::string written = to_text(parse_design(text, "design.json", kFixtureVersion));
    EXPECT_EQ(to_text(parse_design(written, "design.json")), written);
  }
}

TEST(DesignFile, RefusesAValueThatItsFieldCannotHold) {
  const auto with = [](const std::string& old, const std::string& value) {
    std::string text = many_dies();
    text.replace(text.find(old) + old.find(':') + 1, old.size() - old.find(':') - 1, value);
    return testing::refusal([&] { parse_design(text, "design.json", kFixtureVersion); });
  };
  for (const char* value : {"4294967356", "-4294967236", "60.5", "1e+300", "true", "null", "\"60\""}) {
    EXPECT_THAT(with("vocabulary\":60", value),
                HasSubstr(std::string("design.json is damaged: program.vocabulary is ") + value +
                          ", and must be a whole number of 32 bits"));
  }
  EXPECT_THAT(with("opcode\":\"embed\"", "\"fly\""),
              HasSubstr("program.instructions.0.opcode is \"fly\", and must be one of embed, norm"));
  EXPECT_THAT(with("waits\":true", "0"), HasSubstr("instructions.0.waits is 0, and must be true or false"));
  EXPECT_THAT(with("stop_ids\":[2]", "{}"), HasSubstr("model.stop_ids is an object, and must be a list"));
  EXPECT_THAT(with("name\":\"mini\"", '"' + std::string(kMiB, 'a') + '"'), HasSubstr("arch is larger than 1 MiB"));
  EXPECT_THAT(testing::refusal([] { parse_design("[]", "design.json"); }), HasSubstr("it has no arch"));
}

TEST(Design, KeepsWithinItsLimits) {
  expect_refused(
      many_dies(),
      {{"instructions is 65,537, and must be from 1 to 65,536",
        [](Design& d) { d.program.instructions.resize(65'537); }},
       {"buffers is 4,097", [](Design& d) { d.program.buffers.resize(4097); }},
       {"stages is 4,097", [](Design& d) { d.stages.resize(4097); }},
       {"inputs is 6", [](Design& d) { first(d, Opcode::kExchange).inputs.resize(6); }},
       {"a name is 201", [](Design& d) { d.program.instructions[0].name.assign(201, 'a'); }},
       {"../a must be named in letters", [](Design& d) { d.program.matrices[0].name = "../a"; }},
       {"the number of weights", [](Design& d) { d.program.matrices[0] = {"vast", 1 << 24, 1 << 24, {3}, {}, 1024}; }},
       {"page_tokens is 131,072", [](Design& d) { d.kv.page_tokens = 1 << 17; }},
       {"banks is 16", [](Design& d) { d.kv.banks = 16; }},
       {"link_bytes is 2,147,483,647", [](Design& d) { first(d, Opcode::kAllReduce).link_bytes = INT32_MAX; }},
       {"tile_columns is 3", [](Design& d) { d.stages[0].tile_columns = 3; }},
       {"bits and gates", [](Design& d) { d.layouts[0].parts[0].contents.sram_bits = INT64_MAX; }}});
  expect_refused(
      stored("tests/fuzz/designs/experts.json"),
      {{"experts is 16,385", [](Design& d) { first(d, Opcode::kRoute).experts = 16'385; }},
       {"active_experts is 4,097",
        [](Design& d) { first(d, Opcode::kRoute).experts = first(d, Opcode::kRoute).active_experts = 4097; }},
       {"must have as many experts", [](Design& d) { first(d, Opcode::kCombine).active_experts = 1; }},
       {"experts is 4, and must be 0", [](Design& d) { first(d, Opcode::kRoute).layer = -1; }}});
}

TEST(Design, NeedsAProgramThatCanRun) {
  expect_refused(
      many_dies(),
      {{"of one constant only", [](Design& d) { d.program.gains[0].name = d.program.matrices[0].name; }},
       {"must not share a state", [](Design& d) { first(d, Opcode::kAttention).state = 1; }},
       {"must not lie in ROM", [](Design& d) { d.program.states[0].memory = Memory::kRom; }},
       {"must lie off the die if weights.memory", [](Design& d) { d.program.states[0].memory = Memory::kOffDie; }},
       {"two channels for each RoPE frequency", [](Design& d) { first(d, Opcode::kRope).head_dim += 2; }},
       {"not a whole number of heads of 5", [](Design& d) { first(d, Opcode::kAttention).head_dim = 5; }},
       {"first_row is -1", [](Design& d) { d.program.matrices[0].from.first_row = -1; }},
       {"layers.0.q: expected input 0 to be blocks<64>, but buffer 1 is wide<64>",
        [](Design& d) { first(d, Opcode::kLinear).inputs = first(d, Opcode::kNorm).inputs; }},
       {"constant is 99", [](Design& d) { first(d, Opcode::kNorm).constant = 99; }},
       {"layer is 999", [](Design& d) { first(d, Opcode::kAdd).layer = 999; }},
       {"output is 0, and must be -1", [](Design& d) { first(d, Opcode::kSample).output = 0; }},
       {"its opcode's unit", [](Design& d) { first(d, Opcode::kAdd).unit = Unit::kAttention; }},
       {"must take time", [](Design& d) { first(d, Opcode::kAdd).timing.work = INT32_MIN; }},
       {"if prompt tokens skip it", [](Design& d) { first(d, Opcode::kAdd).only_to_sample = true; }},
       {"if prompt tokens skip it", [](Design& d) { first(d, Opcode::kSample).only_to_sample = false; }},
       {"must not send a buffer twice",
        [](Design& d) { first(d, Opcode::kExchange).inputs[2] = first(d, Opcode::kExchange).inputs[1]; }},
       {"must not read partial sums",
        [](Design& d) { std::swap(first(d, Opcode::kAdd).inputs[1], first(d, Opcode::kAdd).output); }}});
}

TEST(Design, AddsUpEveryPartialSum) {
  const auto drop_all_reduce = [](Design& design) {
    Instruction& step = first(design, Opcode::kAllReduce);
    step.inputs.assign(2, first(design, Opcode::kAdd).inputs[0]);
    step.opcode = Opcode::kAdd;
  };
  expect_refused(many_dies(),
                 {{"layers.0.o must be followed by an all_reduce", drop_all_reduce},
                  {"head_dim is 8, and must be 0", [](Design& d) { first(d, Opcode::kLinear).head_dim = 8; }}});
}

TEST(DesignFile, OfVersion1HasNoNumberRoundedByItsMigration) {
  for (const char* path : {"/program/head_dim", "/kv/width", "/kv/layers"}) {
    Json design = parse_json(stored("tests/end_to_end/version1.chip/design.json"), "design.json");
    Json& value = design[Json::json_pointer(path)];
    value = value.get<double>() + 0.5;
    EXPECT_THAT(testing::refusal([&] { parse_design(design.dump(), "design.json", 1); }),
                HasSubstr("must be a whole number"))
        << path;
  }
}

TEST(DesignFile, OfVersion1TakesNewConstantsFromThePresetsThatAUsersFilesExtend) {
  Json design = parse_json(stored("tests/end_to_end/version1_gpu.chip/design.json"), "design.json");
  Json& arch = design["arch"];
  ASSERT_EQ(arch["technology"]["node"], "n5");
  arch["technology"]["node"] = "foundry";
  arch["link"].update(
      {{"kind", "ours"}, {"gbytes_per_s", 256}, {"credits", 64}, {"retry_ns", 10}, {"pj_per_bit", 0.5}});
  arch["hbm"]["launch_ns"] = {{"value", 9000}, {"grade", "U"}};
  const Architecture migrated = parse_design(design.dump(), "design.json", 1).arch;
  const Architecture presets = default_architecture({"technology.node=n5", "link.kind=ucie"});
  EXPECT_EQ(migrated.technology.rom_mbit_per_mm2, presets.technology.rom_mbit_per_mm2);
  EXPECT_EQ(migrated.link.reach_mm, presets.link.reach_mm);
  EXPECT_EQ(migrated.hbm.launch_ns, 9000);
}

TEST(Design, NeedsTheCollectivesOfItsExperts) {
  const auto after_combine = [](Design& design) -> Instruction& { return *(&first(design, Opcode::kCombine) + 1); };
  expect_refused(stored("tests/fuzz/designs/experts.json"),
                 {{"must not read partial sums", [&](Design& d) { after_combine(d).opcode = Opcode::kAllGather; }},
                  {"shared experts that are split as the routed ones are", [](Design& d) {
                     Instruction& combine = first(d, Opcode::kCombine);
                     combine.split = Split::kNone;
                     combine.timing.work = 1;
                   }}});
}

TEST(Design, NeedsStagesAndFloorplansThatAgree) {
  const auto end_first_stage_at = [](Design& design, const Instruction& step) {
    design.stages[0].end_instruction = design.stages[1].first_instruction =
        static_cast<int>(&step - design.program.instructions.data());
  };
  expect_refused(many_dies(),
                 {{"as it starts a stage", [&](Design& d) { end_first_stage_at(d, first(d, Opcode::kAllReduce)); }},
                  {"buffers that its stage holds", [&](Design& d) { end_first_stage_at(d, first(d, Opcode::kAdd)); }},
                  {"end_instruction is 1,000", [](Design& d) { d.stages[0].end_instruction = 1000; }},
                  {"send_link_bytes is 0", [](Design& d) { d.stages[1].send_link_bytes = 0; }},
                  {"die.count is 16, and must be 8", [](Design& d) { d.arch.die.separate_prefill = false; }},
                  {"dies is -1", [](Design& d) { d.layouts[0].dies = -1; }},
                  {"rom_patterns is 5", [](Design& d) { d.layouts[0].rom_patterns = 5; }},
                  {"width_mm is 0", [](Design& d) { d.layouts[0].width_mm = 0; }},
                  {"a part: stage is 2", [](Design& d) { d.layouts[0].parts[0].stage = 2; }},
                  {"a part: row is 1", [](Design& d) { d.layouts[0].parts[0].row = 1; }},
                  {"must lie on its die", [](Design& d) { d.layouts[0].parts[0].rect.x_mm = 1e300; }},
                  {"must hold something", [](Design& d) { d.layouts[0].parts[0].contents = {}; }},
                  {"tiles in the floorplans is 2, and must be 524,288",
                   [](Design& d) {
                     d.arch.fabric.lanes = 1 << 24;
                     d.arch.tile.outputs = 1;
                     d.stages[1].tile_columns = 1 << 19;
                   }},
                  {"an area is -1", [](Design& d) { d.layouts[0].parts[0].contents.rom_mm2 = -1; }}});
}

}  // namespace
}  // namespace hardwire
