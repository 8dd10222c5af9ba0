// A command of the program. Each has a file that declares its flags and calls tools/api, and a row in main.cpp.
#pragma once

#include <memory>
#include <vector>

#include "tools/api/command.h"
#include "tools/cli/option.h"

namespace hardwire {

class Command {
 public:
  virtual ~Command() = default;

  // The options write into this object, which must outlive them.
  virtual std::vector<Option> options() = 0;

  // With `json`, it must print nothing on standard output.
  virtual api::CommandResult run(bool json) = 0;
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
