// hardwire export
#include <nlohmann/json.hpp>

#include "models/numerics/rom.h"
#include "models/support/error.h"
#include "rtl/export/chip.h"
#include "tools/cli/design_options.h"

namespace hardwire {
namespace {

class ExportCommand : public Command {
 public:
  std::vector<Option> options() override {
    return {argument("DESIGN", target_, "A chip image, or a model to compile from its shape"),
            choice("--format", {"rtl", "def", "gds"}, format_, "rtl is a folder of SystemVerilog and ROM contents")
                .required(),
            text("-o,--output", "PATH", output_, "Where to write it").required(), design_.arch_option(),
            design_.set_option()};
  }

  Result run(bool /*json*/) override {
    if (format_ != "rtl") throw InputError("--format " + format_ + " is not implemented", "--format rtl");
    if (output_->empty()) throw InputError("-o needs a path");
    const Image image = design_.open(target_);
    std::optional<Rom> rom;
    if (image.provenance.weights != "none") rom.emplace(image.rom_file(), image.design.program);
    export_rtl(image.design, rom ? &*rom : nullptr, *output_);

    Result result;
    result.add_chip(image.design, image.provenance);
    result.json()["export"] = {{"format", format_}, {"path", *output_}};
    result.say("Wrote", *output_ + (rom ? "" : ", without weights"));
    return result;
  }

 private:
  std::string target_, format_;
  std::optional<std::string> output_;
  DesignOptions design_;
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace hardwire
