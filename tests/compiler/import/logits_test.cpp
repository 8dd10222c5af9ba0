// The reference and the chip share each family's graph, so only an outside model can show a mistake in it. Each file in
// logits/ has a config, some tokens, and the logits that `transformers` gave on that config's seeded weights.
#include <gmock/gmock.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "compiler/import/seeded.h"
#include "compiler/interpret/reference.h"
#include "models/support/json.h"
#include "tests/support/files.h"

namespace hardwire::testing {
namespace {

std::filesystem::path stored_folder() { return source_dir() / "tests/compiler/import/logits"; }

void expect_logits(const Json& stored) {
  Floats expected;
  for (const Json& row : stored["logits"]) expected.insert(expected.end(), row.begin(), row.end());
  const Reference reference{Checkpoint(seeded_model(to_text(stored["config"]), {.dtype = "BF16"}))};
  EXPECT_THAT(reference.forward(stored["tokens"].get<std::vector<int>>()),
              ::testing::Pointwise(::testing::FloatNear(2e-4), expected))
      << stored["config"]["model_type"];
}

TEST(StoredLogits, MatchTheReference) {
  for (const auto& file : std::filesystem::directory_iterator(stored_folder())) expect_logits(read_json(file.path()));
}

// Only its default theta differs.
TEST(StoredLogits, OnTextQwen3VlIsQwen3) {
  Json stored = read_json(stored_folder() / "qwen3.json");
  stored["config"].update({{"model_type", "qwen3_vl_text"}, {"rope_theta", 1e4}});
  expect_logits(stored);
}

}  // namespace
}  // namespace hardwire::testing
