// Exports ROM macros as a user would. The words to expect come from the RTL's export. The two exports share only the
// packing of weights into words, which tests/rtl/units/tile_roms_test.cpp checks.
#pragma once

#include <gmock/gmock.h>

#include <iterator>
#include <sstream>
#include <stdexcept>

#include "compiler/import/seeded.h"
#include "models/support/file.h"
#include "tests/support/program.h"

namespace hardwire::testing {

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

inline Words words_in(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

class RomExport : public ::testing::Test {
 protected:
  static void succeed(const Words& arguments) {
    const Outcome outcome = hardwire(arguments);
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
  }

  void compile_random(const Words& flags = {}) {
    write_file(folder / "tiny.json", tiny_config("llama", R"({"num_hidden_layers": 2})"));
    succeed(Words{"compile", folder / "tiny.json", "--arch", "mini", "--weights", "random", "--force", "-o", chip} +
            flags);
  }

  Words export_command(const Words& flags, const std::filesystem::path& output) const {
    return Words{"export", chip, "--format", "rom", "-o", output} + flags;
  }
  void export_macro(const Words& flags) const { succeed(export_command(flags, macro)); }

  std::filesystem::path rtl_file(const std::string& rom = "stage0_tile0_0_code0") const {
    succeed({"export", chip, "--format", "rtl", "-o", folder / "rtl"});
    return folder / "rtl/rom" / (rom + ".hex");
  }

  // What inspect_macro.py prints.
  std::string inspect(const std::string& action, const std::filesystem::path& other = {}) const {
    const Outcome outcome =
        run_program({"env", "KLAYOUT_HOME=" + folder.path().string(), "klayout", "-b", "-r",
                     source_dir() / "tests/compiler/rom/inspect_macro.py", "-rd", "action=" + action, "-rd",
                     "export=" + macro.string(), "-rd", "other=" + other.string()});
    if (outcome.status != 0) throw std::runtime_error(outcome.out + outcome.err);
    return outcome.out;
  }

  TempFolder folder;
  const std::filesystem::path chip = folder / "chip", macro = folder / "macro";
};

}  // namespace hardwire::testing
