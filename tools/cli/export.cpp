// hardwire export
#include "tools/api/export.h"

#include "tools/cli/command.h"
#include "tools/cli/shared_options.h"

namespace hardwire {
namespace {

class ExportCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {
        design_argument(options_.design),
        choice(api::kFormat, options_.format,
               "rtl is a folder of SystemVerilog and ROM contents, def a folder of LEF and DEF, gds one file, "
               "rom a folder with a ROM macro, and flow a folder for place and route")
            .required(),
        text("-o,--output", "PATH", options_.output, "The folder or file to write").required(),
        comma_list("--tiles", "NAME,...|all", options_.tiles,
                   "With gds: draw the vias that hold these tiles' weights, as in stage0_tile0_0. With rom: the "
                   "one tile whose ROM is built (default: stage0_tile0_0)"),
        choice(api::kPdk, options_.pdk, "The process: with flow, asap7 by default; with rom, only sky130"),
        text("--rom", "NAME", options_.rom.name, "With rom: scales, or codeB for bit B of the codes (default: code0)"),
        count(api::kFirstWord, options_.rom.first_word, "With rom: the word at address 0 (default: 0)"),
        count(api::kWords, options_.rom.words, "With rom: the macro's depth (default: as many words as fit)"),
        count(api::kFirstBit, options_.rom.first_bit, "With rom: the word's bit at output 0 (default: 0)"),
        count(api::kBits, options_.rom.bits, "With rom: the macro's width (default: as many bits as fit)"),
        arch_option(options_.architecture),
        set_option(options_.architecture)};
  }

  api::CommandResult run(bool /*json*/) override { return api::export_design(options_); }

 private:
  api::ExportOptions options_;
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace hardwire
