// The manual's table of families says what each can do.
#include <gmock/gmock.h>

#include <map>
#include <sstream>
#include <string>

#include "compiler/import/family.h"
#include "models/support/file.h"
#include "models/support/json.h"
#include "rtl/export/chip.h"
#include "tests/end_to_end/hybrids/small_models.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire::testing {
namespace {

// The configs whose logits are held to `transformers`, by model_type, in widths that the RTL takes.
std::map<std::string, Json> checked_configs() {
  std::map<std::string, Json> configs;
  for (const auto& file : std::filesystem::directory_iterator(source_dir() / "tests/compiler/import/logits")) {
    Json config = read_json(file.path())["config"];
    for (const char* width : {"intermediate_size", "moe_intermediate_size"}) {
      if (config.contains(width)) config[width] = 32;
    }
    configs[config["model_type"]] = config;
  }
  configs["qwen3_vl_text"] = configs.at("qwen3");
  configs["qwen3_vl_moe_text"] = configs.at("qwen3_moe");
  for (auto& [type, config] : configs) config["model_type"] = type;
  return configs;
}

// The cells Values and RTL, by model_type.
std::map<std::string, std::string> table_of_families() {
  const std::string page = read_text(source_dir() / "docs/models.md");
  std::istringstream lines(page.substr(page.find("| `model_type` | Models | Values | RTL |")));
  std::map<std::string, std::string> table;
  std::string line;
  for (int header = 0; header < 2; ++header) std::getline(lines, line);
  while (std::getline(lines, line) && line.starts_with("| `")) {
    std::istringstream cells(line.substr(3));
    std::string type, skipped, values, rtl;
    std::getline(cells, type, '`');
    for (std::string* cell : {&skipped, &skipped, &values, &rtl}) std::getline(cells, *cell, '|');
    table[type] = values.append("|").append(rtl);
  }
  return table;
}

TEST(TableOfFamilies, IsTrue) {
  const auto checked = checked_configs();
  const auto table = table_of_families();
  EXPECT_EQ(table.size(), all_families().size());
  for (const Family& family : all_families()) {
    const std::string type(family.model_type);
    const Model model = checked.contains(type) ? parse_config(to_text(checked.at(type)), type) : small_model(type);
    EXPECT_EQ(model.shape.has_values(), checked.contains(type)) << type;
    const Design design = small_chip(model, {"kv.tokens=256", "vector.width=32", "fabric.lanes=4096"});
    const std::string rtl = refusal([&] { chip_top_level(design); });
    const std::string cells =
        std::string(model.shape.has_values() ? " yes |" : " no |") + (rtl == "accepted" ? " yes " : " no ");
    EXPECT_THAT(table, ::testing::Contains(::testing::Pair(type, cells))) << rtl;
  }
}

}  // namespace
}  // namespace hardwire::testing
