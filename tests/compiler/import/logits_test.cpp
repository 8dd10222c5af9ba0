// The reference and the chip share each family's graph, so only an outside model can show a mistake in it. Each file in
// logits/ has a config, some tokens, and the logits that `transformers` gave on that config's seeded weights.
#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "compiler/import/seeded.h"
#include "compiler/interpret/reference.h"
#include "models/support/json.h"
#include "tests/support/files.h"

namespace hardwire::testing {
namespace {

void expect_logits(const Json& stored) {
  Floats expected;
  for (const Json& row : stored["logits"]) expected.insert(expected.end(), row.begin(), row.end());
  const Reference reference{Checkpoint(seeded_model(to_text(stored["config"]), {.dtype = "BF16"}))};
  EXPECT_THAT(reference.forward(stored["tokens"].get<std::vector<int>>()),
              ::testing::Pointwise(::testing::FloatNear(2e-4), expected))
      << stored["config"]["model_type"];
}

TEST(StoredLogits, MatchTheReference) {
  // On text, Qwen3-VL computes what Qwen3 does. Only its default theta differs.
  const std::map<std::string, std::string> twins = {{"qwen3", "qwen3_vl_text"}, {"qwen3_moe", "qwen3_vl_moe_text"}};
  for (const auto& file : std::filesystem::directory_iterator(source_dir() / "tests/compiler/import/logits")) {
    Json stored = read_json(file.path());
    expect_logits(stored);
    const std::string type = stored["config"]["model_type"];
    if (!twins.contains(type)) continue;
    stored["config"]["model_type"] = twins.at(type);
    stored["config"].emplace("rope_theta", 1e4);
    expect_logits(stored);
  }
}

}  // namespace
}  // namespace hardwire::testing
