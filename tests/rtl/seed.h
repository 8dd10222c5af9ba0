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
    if (HasFailure()) std::cout << "replay: HARDWIRE_RTL_SEED=" << seed_ << " tools/test -R '" << name_ << "'\n";
  }

  // With a new seed each time, and the ROM files of `folder`.
  RtlOptions options() { return {.rom_folder = folder.path(), .seed = random.next()}; }

 private:
  static std::string test_name() {
    const ::testing::TestInfo& test = *::testing::UnitTest::GetInstance()->current_test_info();
    const std::string name = test.name();
    return test.test_suite_name() + ("." + name.substr(0, name.find('/')));
  }

  std::string name_ = test_name();
  std::string seed_ = std::getenv("HARDWIRE_RTL_SEED") != nullptr ? std::getenv("HARDWIRE_RTL_SEED") : "1";

 protected:
  Random random{std::stoull(hash_text(seed_ + ::testing::UnitTest::GetInstance()->current_test_info()->name()), nullptr, 16)};
  TempFolder folder;
};

}  // namespace hardwire::testing
