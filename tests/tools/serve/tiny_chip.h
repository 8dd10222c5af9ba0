// A chip image of a seeded model, with the tiny tokenizer, made by the hardwire program.
#pragma once

#include <gtest/gtest.h>

#include "compiler/import/seeded.h"
#include "tests/support/program.h"
#include "tests/support/tokenizer.h"

namespace hardwire::testing {

inline std::string compile_tiny_chip(const TempFolder& folder, bool with_tokenizer = true) {
  write_seeded_checkpoint(folder / "model", tiny_config("llama", R"({"vocab_size": 300, "eos_token_id": 257})"));
  if (with_tokenizer) write_tiny_tokenizer(folder / "model", 300);
  const Outcome outcome = hardwire({"compile", folder / "model", "-o", folder / "chip", "--method", "nearest"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return folder / "chip";
}

}  // namespace hardwire::testing
