// What the tests of the hardwire program share.
#pragma once

#include <gtest/gtest.h>

#include <string>

#include "tests/support/json_of.h"
#include "tests/support/program.h"

namespace hardwire::testing {

Words operator+(Words words, const Words& more);

void expect_refusal(const Words& words, const std::string& reason, int status = 2);

// A tiny checkpoint with a tokenizer, and a place for its chip.
class Commands : public ::testing::Test {
 protected:
  Commands();

  Words compile() const { return {"compile", model, "-o", chip, "--method", "nearest"}; }
  Words run() const { return {"run", chip, "--prompt", "a tale of two cities", "--max-tokens", "40", "--ignore-eos"}; }

  TempFolder folder;
  const std::string model = folder / "model";
  const std::string chip = folder / "chip";
};

}  // namespace hardwire::testing
