// Runs the hardwire program, or any other, as a user would.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "tests/support/files.h"

namespace hardwire::testing {

// A program and its arguments. No shell reads them, and `env` sets variables or the folder.
using Words = std::vector<std::string>;

struct Outcome {
  int status = 0;  // The exit status, or minus the signal that ended it.
  std::string out, err;
};

class Process {
 public:
  explicit Process(Words command);
  ~Process();

  Outcome wait();
  Outcome kill();

 private:
  TempFolder logs_;
  pid_t id_ = 0;
};

inline Outcome run_program(const Words& command) { return Process(command).wait(); }

bool is_installed(const std::string& program);

// The hub is offline for it, unless $HARDWIRE_TEST_HUB allows it and `use_hub` asks.
Words hardwire_command(const Words& arguments, bool use_hub = false);

inline Outcome hardwire(const Words& arguments) { return run_program(hardwire_command(arguments)); }

// With 2 GiB of memory and a minute of processor time, past which it is killed.
Outcome capped_hardwire(const Words& arguments);

}  // namespace hardwire::testing
