// Caches, memories, spills, speculation and other users' adapters never change a token.
#include <gmock/gmock.h>

#include <list>
#include <set>

#include "compiler/emit/compile.h"
#include "compiler/import/seeded.h"
#include "compiler/quantize/lora.h"
#include "runtime/engine/engine.h"
#include "sim/card/speculator.h"
#include "sim/execute/chip_values.h"
#include "sim/system/system.h"
#include "tests/models/checkpoint/lora.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

using ::testing::HasSubstr;
using Settings = std::vector<std::string>;
using Tokens = std::vector<int>;

Model target_with_draft(const std::string& config, uint64_t draft_seed = 1) {
  Model model = seeded_model(config);
  model.draft = std::make_shared<const Model>(seeded_model(config, {.seed = draft_seed}));
  return model;
}

Image compiled(const Model& model, Settings settings, const std::filesystem::path& folder) {
  settings.insert(settings.begin(), {"kv.tokens=256", "kv.banks=8", "host.slots=4"});
  compile(model, default_architecture(settings), {QuantizeOptions{QuantizeMethod::kNearest}}, folder);
  return open_image(folder);
}

struct Card {
  Card(const Model& model, const Settings& settings) : image(compiled(model, settings, folder / "chip")) {}

  // Sessions of three turns after a common opening, all at once. Gives each one's whole text.
  std::vector<Tokens> converse(const std::vector<int>& adapters = std::vector<int>(6)) {
    std::vector<Tokens> texts(adapters.size(), Tokens(20, 7));
    for (int turn = 0; turn < 3; ++turn) {
      for (int user = 0; user < std::ssize(texts); ++user) {
        if (adapters[user] < 0) continue;
        for (int at = 0; at < 9; ++at) texts[user].push_back(10 + user + at % 3);
        engine.submit({.prompt = texts[user],
                       .max_tokens = 14 + user,
                       .temperature = user % 2 == 0 ? 0 : 0.9,
                       .seed = 5,
                       .adapter = adapters[user]},
                      [&, user](const Output& output) {
                        texts[user].push_back(*output.token);
                        if (output.finish) cached_tokens += output.cached_tokens;
                      });
      }
      engine.run();
    }
    EXPECT_EQ(engine.free_pages(), image.design.kv.pages);
    return texts;
  }

  void load(int number, const Model& model, const std::string& changes) {
    const std::filesystem::path place = folder / ("adapter" + std::to_string(number));
    std::filesystem::create_directories(place);
    write_adapter(place, changes);
    Model adapted = model;
    add_adapter(adapted, place, parse_config);
    engine.load_adapter(number, compile_adapter(image, adapted));
  }

  TempFolder folder;
  const Image image;
  ChipValues values{image, 1};
  System system{image.design, &values.executor};
  Engine engine{system.bus(), image.design};
  int cached_tokens = 0;
};

TEST(SameTokens, WithEveryCacheMemoryAndProposer) {
  const Model model = target_with_draft(tiny_config());
  Card plain(model, {"kv.prefix_cache=false"});
  const std::vector<Tokens> expected = plain.converse();
  EXPECT_EQ(plain.cached_tokens, 0);
  EXPECT_GT(std::set(expected[0].begin(), expected[0].end()).size(), 10);
  const Settings cases[] = {
      {"kv.tokens=2048"},
      {"kv.host_gbytes=1"},
      {"kv.host_gbytes=0.00002"},
      {"kv.memory=stacked"},
      {"kv.memory=hbm", "kv.hot_tokens=32", "kv.host_gbytes=1"},
      {"kv.memory=lpddr", "kv.hot_tokens=0", "fabric.stages=2"},
      {"speculation.method=ngram", "speculation.ngram=1", "kv.host_gbytes=1"},
      {"speculation.method=draft", "speculation.tokens=7", "kv.host_gbytes=1"},
      {"speculation.method=draft", "die.count=4", "die.group=2", "kv.memory=hbm"},
      {"speculation.method=draft", "die.count=2", "die.separate_prefill=true", "kv.host_gbytes=1"}};
  for (const Settings& settings : cases) {
    SCOPED_TRACE(::testing::PrintToString(settings));
    Card card(model, settings);
    EXPECT_EQ(card.converse(), expected);
    const Architecture& arch = card.image.design.arch;
    const Activity did = *card.system.activity();
    EXPECT_GT(card.cached_tokens, 0);
    EXPECT_EQ(did.restored_pages > 0, arch.kv.host_gbytes > 0);
    EXPECT_EQ(did.kv_memory_bytes > 0, arch.has_kv_memory());
    EXPECT_EQ(did.speculation.accepted > 0, arch.proposed_tokens() > 0);
    // The draft is the target's twin, so a single wrong page or position of its KV would show.
    EXPECT_EQ(did.speculation.rejected > 0, arch.speculation.method == Speculation::kNgram);
  }
}

TEST(SameTokens, AfterASpillAtEveryWidthOfKv) {
  const Model model = seeded_model(tiny_config("qwen3"));
  for (const char* bits : {"kv.bits=4", "kv.bits=7", "kv.bits=16"}) {
    Card spilling(model, {bits, "kv.host_gbytes=1"});
    EXPECT_EQ(spilling.converse(), Card(model, {bits, "kv.prefix_cache=false"}).converse()) << bits;
    EXPECT_GT(spilling.system.activity()->restored_pages, 10);
  }
}

TEST(SameTokens, WhenRejectedProposalsRollBackInRings) {
  const Model model = target_with_draft(tiny_config("mistral"), /*draft_seed=*/2);
  Card speculating(model, {"speculation.method=draft", "speculation.tokens=7"});
  EXPECT_EQ(speculating.converse(), Card(model, {}).converse());
  EXPECT_GT(speculating.system.activity()->speculation.rejected, 100);
  EXPECT_EQ(speculating.cached_tokens, 0);
}

TEST(SameTokens, ForUsersWithDifferentAdaptersTogetherOrAlone) {
  const Model model = target_with_draft(tiny_config());
  const auto texts = [&](const std::vector<int>& adapters, Settings more = {}) {
    more.insert(more.end(), {"lora.rank=4", "lora.adapters=2"});
    Card card(model, more);
    card.load(1, model, R"({"lora_alpha": 6})");
    card.load(2, model, R"({"lora_alpha": 30})");
    return card.converse(adapters);
  };
  const std::vector<Tokens> together = texts({1, 2, 0});
  EXPECT_EQ(together[0], texts({1})[0]);
  EXPECT_EQ(together[1], texts({-1, 2})[1]);
  EXPECT_EQ(together[2], Card(model, {}).converse({-1, -1, 0})[2]);
  EXPECT_NE(together[0], texts({0})[0]);
  EXPECT_NE(together[1], texts({-1, 1})[1]);
  EXPECT_EQ(together, texts({1, 2, 0}, {"speculation.method=draft", "kv.memory=hbm", "die.count=2", "die.group=2"}));
}

TEST(Adapters, AReplacedAdapterSharesNoPageWithTheOld) {
  const Model model = seeded_model(tiny_config());
  Card card(model, {"lora.rank=2"}), fresh(model, {"lora.rank=2"});
  EXPECT_THAT(refusal([&] { card.converse({1}); }), HasSubstr("adapter 1 has not been loaded"));
  card.load(1, model, "{}");
  card.converse({1});
  card.load(1, model, R"({"lora_alpha": 30})");
  fresh.load(1, model, R"({"lora_alpha": 30})");
  EXPECT_EQ(card.converse({1}), fresh.converse({1}));
  card.engine.submit({.prompt = {1}, .max_tokens = 4, .adapter = 1}, [](const Output&) {});
  EXPECT_THAT(refusal([&] { card.load(1, model, "{}"); }), HasSubstr("while a request uses it"));
  EXPECT_THAT(refusal([&] { card.load(2, model, "{}"); }), HasSubstr("the chip holds 1 adapters"));
}

TEST(NgramLookup, CopiesWhatFollowedTheLatestMatch) {
  EXPECT_EQ(look_up_ngram(Tokens{1, 2, 3, 4, 1, 2, 5, 6, 7, 1, 2}, 2, 3), (Tokens{5, 6, 7}));
  EXPECT_EQ(look_up_ngram(Tokens{9, 1, 2, 1, 2}, 2, 5), (Tokens{1, 2, 1, 2, 1}));
  EXPECT_EQ(look_up_ngram(Tokens{1, 2, 3, 2}, 2, 3), Tokens{});
  EXPECT_EQ(look_up_ngram(Tokens{1, 1}, 2, 3), Tokens{});
}

}  // namespace
}  // namespace hardwire::testing
