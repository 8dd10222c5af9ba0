// The JSON of a command that must succeed.
#pragma once

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "models/support/json.h"
#include "tests/support/program.h"

namespace hardwire::testing {

inline Json json_of(Words arguments) {
  arguments.emplace_back("--json");
  const Outcome outcome = hardwire(arguments);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return Json::parse(outcome.out);
}

}  // namespace hardwire::testing
