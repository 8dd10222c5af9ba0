// Runs oracle.py, which asks `tokenizers` and `transformers` for the expected ids and texts.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "models/support/json.h"
#include "models/tokenizer/tokenizer.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace hardwire::testing {

inline constexpr int kUnavailable = 77;

inline std::filesystem::path oracle_folder() { return source_dir() / "tests/models/tokenizer"; }

// Whether the oracle had what it needs.
inline bool run_oracle(Words words) {
  if (!outside_python()) return false;
  words.insert(words.begin(), {*outside_python(), oracle_folder() / "oracle.py"});
  const Outcome outcome = run_program(words);
  if (outcome.status != 0 && outcome.status != kUnavailable)
    throw std::runtime_error("oracle.py failed: " + outcome.err);
  return outcome.status == 0;
}

inline std::optional<Json> ask_oracle(const std::string& job, const TempFolder& scratch, Words inputs) {
  inputs.insert(inputs.begin(), {job, scratch / "answer.json"});
  if (!run_oracle(inputs)) return std::nullopt;
  return read_json(scratch / "answer.json");
}

inline std::optional<std::filesystem::path> vocabulary(const std::string& name) {
  if (name == "llama-spm") return outside_data("tokenizers/llama-2-7b");
  if (name == "stories260K") return outside_data(name);
  if ((name == "gpt-2" || name == "smollm2") && !outside_hub()) return std::nullopt;
  std::filesystem::path folder = binary_dir() / "tests/vocabularies" / name;
  if (!run_oracle({"vocabulary", name, folder})) return std::nullopt;
  return folder;
}

inline constexpr std::string_view kOracleNeeds =
    "needs HARDWIRE_TEST_DATA, HARDWIRE_TEST_PYTHON and, for some, HARDWIRE_TEST_HUB";

inline void expect_same_texts(const Json& answers) {
  ASSERT_FALSE(answers.empty());
  for (const Json& answer : answers) {
    const Tokenizer tokenizer(answer.at("folder").get<std::string>());
    EXPECT_EQ(tokenizer.eos_id() ? Json(*tokenizer.eos_id()) : Json(), answer.at("eos_id")) << answer.at("folder");
    for (const Json& each : answer.at("cases")) {
      const std::string shown = answer.at("folder").dump() + each.at("text").dump(-1, ' ', true).substr(0, 200);
      const auto ids = each.at("ids").get<std::vector<int32_t>>();
      ASSERT_EQ(tokenizer.encode(each.at("text").get<std::string>()), ids) << shown;
      ASSERT_EQ(tokenizer.decode(ids), each.at("decoded").get<std::string>()) << shown;
    }
  }
}

}  // namespace hardwire::testing
