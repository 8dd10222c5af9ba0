// The hardwire program: finds the command, runs it, and prints its result or its error.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "models/support/error.h"
#include "models/support/text.h"
#include "tools/cli/command.h"
#include "tools/cli/completion.h"
#include "tools/cli/parser.h"
#include "tools/cli/terminal.h"

namespace hardwire {
namespace {

struct Entry {
  std::unique_ptr<Command> (*make)();
  Usage usage;
};

// A test runs the examples in order, so an example may use a file that an earlier example wrote.
const Entry kCommands[] = {
    {compile_command,
     {"compile",
      "Compile a model to a chip image",
      {"llama-3.1-8b -o llama.chip",
       "HuggingFaceTB/SmolLM2-135M-Instruct -o smol.chip --set weights.bits=8 --method nearest",
       "smollm2-135m --emit llm"}}},
    {sim_command,
     {"sim",
      "Time a chip, without computing values",
      {"llama-3.1-8b", "llama-3.1-8b --set fabric.lanes=262144 --fidelity estimate --json",
       "llama.chip --users 1,4,16 --input-tokens 128 --output-tokens 128"}}},
    {run_command,
     {"run",
      "Generate text on a simulated chip",
      {"smol.chip --chat --prompt \"What is a transistor?\"",
       "smol.chip --prompt \"Once upon a time\" --max-tokens 40 --temperature 0.8 --seed 1"}}},
    {tokenize_command, {"tokenize", "Turn text or a chat into token ids", {"smol.chip --text \"Hello, world\""}}},
    {eval_command,
     {"eval",
      "Measure a chip's accuracy against the float model",
      {"smol.chip --reference HuggingFaceTB/SmolLM2-135M-Instruct --text book.txt --max-windows 8"}}},
    {report_command,
     {"report", "Write a web page on whether a design fits, cools, serves and pays", {"llama-3.1-8b -o report.html"}}},
    {export_command,
     {"export",
      "Write a chip as RTL, its layout as DEF or GDS, or a ROM macro",
      {"llama-3.1-8b --format def -o llama-def", "smollm2-135m --format rtl -o smol-rtl",
       "smol.chip --format gds --tiles stage0_tile0_0 -o smol.gds", "smol.chip --format rom -o smol-rom"}}},
    {validate_command, {"validate", "Compare Hardwire's results with published figures", {"--json"}}},
    {sweep_command, {"sweep", "Measure many designs, and find the Pareto front", {"study.yaml -o study --jobs 2"}}},
    {serve_command, {"serve", "Serve a simulated chip over the OpenAI API", {"smol.chip --port 8000"}}},
    {presets_command, {"presets", "List the presets, or show one", {"llama-3.1-8b", "hc1 > my-chip.yaml"}}},
};

const Entry* find_command(const std::string& name) {
  const Entry* found = std::ranges::find(kCommands, name, [](const Entry& entry) { return entry.usage.name; });
  return found == std::end(kCommands) ? nullptr : found;
}

Words first_words() {
  Words words = {"--help", "--version"};
  for (const Entry& entry : kCommands) words.push_back(entry.usage.name);
  return words;
}

std::string overview() {
  std::string text =
      "Hardwire compiles a language model into a chip, and simulates that chip.\n"
      "Usage: hardwire COMMAND [OPTIONS]\n\nCommands:\n";
  for (const Entry& entry : kCommands) text += fmt::format("  {:<11}{}\n", entry.usage.name, entry.usage.summary);
  return text +
         "\nOptions:\n"
         "  -h,--help  Print this help, or after a command, its options and examples\n"
         "  --version  Print the version\n"
         "\nExamples:\n"
         "  hardwire sim llama-3.1-8b\n"
         "  hardwire sim --help\n"
         "\nThe manual starts at README.md, in the checkout or in PREFIX/share/doc/hardwire.\n";
}

[[noreturn]] void refuse_first_word(const Words& words) {
  std::string nearest = nearest_name(words.front(), first_words());
  for (const Entry& entry : kCommands) {
    if (words.front().starts_with(entry.usage.name)) nearest = entry.usage.name;  // As "simulate" does.
  }
  const auto command = std::ranges::find_if(words, find_command);
  if (command != words.end() && find_command(nearest) == nullptr) {
    throw InputError(fmt::format("the command, {}, must come first", *command),
                     fmt::format("hardwire {} {}", *command, find_command(*command)->usage.examples.front()));
  }
  throw InputError(fmt::format("'{}' is not a command", words.front()),
                   "hardwire " + (nearest.empty() ? "--help" : nearest));
}

std::vector<Option> options_of(Command& command, bool& json) {
  std::vector<Option> options = command.options();
  options.push_back(flag("--json", json, "Print one JSON object"));
  return options;
}

Words commands_with(const std::string& option) {
  Words names;
  for (const Entry& entry : kCommands) {
    const std::unique_ptr<Command> command = entry.make();
    if (find_option(command->options(), option) != nullptr) names.push_back(entry.usage.name);
  }
  return names;
}

std::string complete(const Words& words) {
  if (words.size() == 1) return complete_word(first_words(), words.front());
  const Entry* entry = words.empty() ? nullptr : find_command(words.front());
  if (entry == nullptr) return complete_word({}, "");
  bool json = false;
  return complete_options(options_of(*entry->make(), json), {words.begin() + 1, words.end()});
}

// Returns the text for standard output, or the failure.
api::CommandResult run(const Words& words) {
  const std::string& first = words.front();
  const Words rest(words.begin() + 1, words.end());
  if (first == "--version") return {.text = fmt::format("hardwire {}\n", api::version())};
  if (first == "--complete") return {.text = complete(rest)};
  if (first == "--help" || first == "-h" || first == "help") {
    if (!rest.empty() && find_command(rest.front()) != nullptr) return run({rest.front(), "--help"});
    return {.text = overview()};
  }
  const Entry* entry = find_command(first);
  if (entry == nullptr) refuse_first_word(words);

  bool json = false;
  const std::unique_ptr<Command> command = entry->make();
  if (const auto help = parse_options(entry->usage, options_of(*command, json), rest, commands_with)) {
    return {.text = *help};
  }
  api::CommandResult result = command->run(json);
  if (json && result.json) {
    result.text = to_text(*result.json);
    result.notes.clear();
  }
  return result;
}

}  // namespace
}  // namespace hardwire

int main(int argc, char** argv) {
  using namespace hardwire;
  reserve_standard_streams();
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on a file's size is then an error, as a full disk is.
  if (argc < 2) {
    tell(overview());
    return static_cast<int>(api::Status::kBadInput);
  }
  // Parsing and printing can fail too, and their errors are reported like a command's.
  const api::CommandResult outcome = api::guarded({}, [&] {
    api::CommandResult result = run(Words(argv + 1, argv + argc));
    tell(result.notes);
    print(result.text);
    return result;
  });
  if (outcome.status != api::Status::kDone) tell(with_hint("error: " + outcome.error, outcome.hint));
  return static_cast<int>(outcome.status);
}
