// The data buses between a die's macros, and to its pins. docs/layout.md lists them.
#pragma once

#include <string>
#include <vector>

#include "compiler/layout/placement.h"

namespace hardwire {

enum class Direction { kInput, kOutput, kInout };

struct Terminal {
  const Macro* macro = nullptr;
  std::string port;
  Direction direction = Direction::kInput;  // Of the macro's port.
};

struct Bus {
  std::string name;
  int bits = 1;
  std::vector<Terminal> terminals;
  bool leaves_die = false;  // It then has pins of its own name, above its first terminal's.
};

// The terminals point into the die. Dies on one base have the same buses.
std::vector<Bus> buses_of(const Design& design, const Die& die);

}  // namespace hardwire
