// The seed of a test of the RTL, and how to replay it.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <string>

#include "models/support/hash.h"
#include "models/support/random.h"
#include "sim/verilated/model.h"
#include "tests/support/files.h"

namespace hardwire::testing {

// All of a test's randomness comes from its name and $HARDWIRE_RTL_SEED, which is 1 if it is not set.
class RtlTest : public ::testing::Test {
 protected:
  void TearDown() override {
    if (!HasFailure()) return;
    const std::string name = info().name();
    std::cout << "replay: HARDWIRE_RTL_SEED=" << seed() << " tools/test -R " << info().test_suite_name() << "."
              << name.substr(0, name.find('/')) << "\n";
  }

  // With a new seed each time, and the ROM files of `folder`.
  RtlOptions options() { return {.rom_folder = folder.path(), .seed = random.next()}; }

  Random random{hash_number(seed() + info().name())};
  TempFolder folder;

 private:
  static const ::testing::TestInfo& info() { return *::testing::UnitTest::GetInstance()->current_test_info(); }
  static std::string seed() {
    const char* value = std::getenv("HARDWIRE_RTL_SEED");
    return value != nullptr ? value : "1";
  }
};

}  // namespace hardwire::testing
