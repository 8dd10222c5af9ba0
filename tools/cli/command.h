// What a command is. Each has a file that parses, calls a library and prints, and a row in main.cpp.
#pragma once

#include <memory>
#include <vector>

#include "tools/cli/option.h"
#include "tools/measure/result.h"

namespace hardwire {

class Command {
 public:
  virtual ~Command() = default;
  virtual std::vector<Option> options() = 0;

  // With `json`, it must print nothing on standard output.
  virtual Result run(bool json) = 0;
};

std::unique_ptr<Command> compile_command();
std::unique_ptr<Command> sim_command();
std::unique_ptr<Command> run_command();
std::unique_ptr<Command> tokenize_command();
std::unique_ptr<Command> eval_command();
std::unique_ptr<Command> report_command();
std::unique_ptr<Command> export_command();
std::unique_ptr<Command> validate_command();
std::unique_ptr<Command> serve_command();
std::unique_ptr<Command> sweep_command();
std::unique_ptr<Command> presets_command();

}  // namespace hardwire
