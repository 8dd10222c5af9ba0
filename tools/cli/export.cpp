// hardwire export
#include <nlohmann/json.hpp>

#include "compiler/layout/export.h"
#include "models/numerics/rom.h"
#include "models/support/error.h"
#include "rtl/export/chip.h"
#include "tools/cli/design_options.h"

namespace hardwire {
namespace {

class ExportCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {design_argument(target_),
            choice("--format", {"rtl", "def", "gds"}, format_,
                   "rtl is a folder of SystemVerilog and ROM contents, def a folder of LEF and DEF, and gds one file")
                .required(),
            text("-o,--output", "PATH", output_, "Where to write it").required().output(),
            text("--tiles", "NAME,...|all", tiles_,
                 "With gds: draw the vias that hold these tiles' weights, as in stage0_tile0_0"),
            design_.arch_option(),
            design_.set_option()};
  }

  Result run(bool /*json*/) override {
    if (tiles_ && format_ != "gds")
      throw InputError("--format " + format_ + " has no vias to draw", "--format gds, or no --tiles");
    const Image image = design_.open(target_);
    const bool has_weights = image.provenance.weights != "none";
    if (format_ == "def") {
      export_def(image.design, *output_);
    } else if (format_ == "gds") {
      export_gds(image, tiles_ ? split_list(*tiles_) : Words(), *output_);
    } else {
      std::optional<Rom> rom;
      if (has_weights) rom.emplace(image.rom_file(), image.design.program);
      export_rtl(image.design, rom ? &*rom : nullptr, *output_);
    }

    Result result;
    result.add_chip(image.design, image.provenance);
    result.json()["export"] = {{"format", format_}, {"path", *output_}};
    result.say("Wrote", *output_ + (tiles_ || (format_ == "rtl" && has_weights) ? "" : ", without weights"));
    return result;
  }

 private:
  std::string target_, format_;
  std::optional<std::string> output_, tiles_;
  DesignOptions design_;
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace hardwire
