// hardwire export
#include "tools/api/export.h"

#include "tools/cli/command.h"
#include "tools/cli/shared_options.h"

namespace hardwire {
namespace {

class ExportCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {design_argument(options_.design),
            choice(api::kFormat, options_.format,
                   "rtl is a folder of SystemVerilog and ROM contents, def a folder of LEF and DEF, and gds one file")
                .required(),
            text("-o,--output", "PATH", options_.output, "The folder or file to write").required(),
            comma_list("--tiles", "NAME,...|all", options_.tiles,
                       "With gds: draw the vias that hold these tiles' weights, as in stage0_tile0_0"),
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
