// Runs the hardwire program as a user would.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "tests/support/files.h"

namespace hardwire::testing {

struct Outcome {
  int status = 0;  // The exit status, or minus the signal that ended it.
  std::string out, err;
};

// The hub is offline for it, unless $HARDWIRE_TEST_HUB allows it and `use_hub` asks.
class Process {
 public:
  explicit Process(const std::vector<std::string>& arguments, bool use_hub = false);
  ~Process();

  Outcome wait();
  Outcome kill();

 private:
  TempFolder logs_;
  pid_t id_ = 0;
};

inline Outcome hardwire(const std::vector<std::string>& arguments) { return Process(arguments).wait(); }

}  // namespace hardwire::testing
