#include "tools/api/export.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <optional>

#include "compiler/layout/export.h"
#include "compiler/rom/export.h"
#include "models/numerics/rom.h"
#include "models/support/error.h"
#include "models/support/progress.h"
#include "rtl/export/chip.h"
#include "tools/api/export_flow.h"
#include "tools/api/internal.h"

namespace hardwire::api {
namespace {

constexpr const char* kFormatNames[] = {"rtl", "def", "gds", "rom", "flow"};
constexpr const char* kPdkNames[] = {"sky130", "asap7"};

void check_rom_options(const ExportOptions& options) {
  const RomOptions& rom = options.rom;
  kPdk.check(options.pdk);
  kFirstWord.check(rom.first_word);
  kWords.check(rom.words);
  kFirstBit.check(rom.first_bit);
  kBits.check(rom.bits);
  if (options.format == "rom") {
    if (options.pdk == "asap7")
      throw InputError("--pdk is asap7, but ROM macros are drawn only for SKY130", "--pdk sky130");
    if (options.tiles.size() <= 1) return;
    throw InputError(fmt::format("--tiles names {} tiles, but a ROM macro belongs to one", options.tiles.size()),
                     "an export for each tile");
  }
  if (options.pdk && options.format != "flow")
    throw InputError("--pdk does not apply to --format " + options.format, "--format rom or flow, or no --pdk");
  if (rom.name || rom.first_word || rom.words || rom.first_bit || rom.bits) {
    throw InputError("--rom, --first-word, --words, --first-bit and --bits do not apply to --format " + options.format,
                     "--format rom, or none of them");
  }
}

Result write_rom(const ExportOptions& options) {
  const Image image = open_design(options.design, options.architecture);
  rom::Selection selection{.first_word = options.rom.first_word.value_or(0),
                           .first_bit = options.rom.first_bit.value_or(0),
                           .words = options.rom.words,
                           .bits = options.rom.bits};
  if (!options.tiles.empty()) selection.tile = options.tiles[0];
  if (options.rom.name) selection.rom = *options.rom.name;
  const rom::Summary macro = rom::export_rom(image, selection, options.output);

  Result result;
  result.add_chip(image);
  result.json()["export"] = {{"format", options.format}, {"path", options.output}, {"rom", rom::to_json(macro)}};
  result.say("ROM", fmt::format("{}: {} x {} bits, of that ROM's {} x {}", macro.name, macro.words, macro.bits,
                                macro.rom_words, macro.rom_bits));
  result.say("Macro", fmt::format("{:.1f} x {:.1f} µm on SKY130: {:.1f} F² a bit, of which the cell is {:.1f}",
                                  macro.width_um, macro.height_um, macro.macro_f2_per_bit, macro.cell_f2));
  result.say("Wrote", options.output);
  return result;
}

Result write_export(const ExportOptions& options) {
  const Image image = open_design(options.design, options.architecture);
  bool wrote_weights = false;
  if (options.format == "def") {
    export_def(image.design, options.output);
  } else if (options.format == "gds") {
    export_gds(image, options.tiles, options.output);
    wrote_weights = !options.tiles.empty();
  } else if (options.format == "flow") {
    export_flow(image, options.pdk.value_or("asap7"), options.output);
    wrote_weights = options.pdk == "sky130";
  } else {
    std::optional<Rom> rom;
    if (image.provenance.weights != "none") rom.emplace(image.rom_file(), image.design.program);
    export_rtl(image.design, rom ? &*rom : nullptr, options.output);
    wrote_weights = rom.has_value();
  }

  if (image.design.draft)
    warn("the draft model's die is not exported; give " + image.draft_folder().string() + " as the design for it");

  Result result;
  result.add_chip(image);
  result.json()["export"] = {{"format", options.format}, {"path", options.output}};
  result.say("Wrote", options.output + (wrote_weights ? "" : ", without weights"));
  return result;
}

}  // namespace

const Choice kFormat{"--format", kFormatNames}, kPdk{"--pdk", kPdkNames};
const CountRange kFirstWord{"--first-word", 0}, kWords{"--words", 1, rom::kMaxWords};
const CountRange kFirstBit{"--first-bit", 0}, kBits{"--bits", 1, rom::kMaxBits};

CommandResult export_design(const ExportOptions& options, const Observer& observer) {
  return guarded(observer, [&] {
    kFormat.check(options.format);
    check_paths({{"DESIGN", options.design}, {"--arch", options.architecture.arch}}, {{"--output", options.output}});
    check_rom_options(options);
    if (options.format == "rom") return succeeded(write_rom(options));
    if (!options.tiles.empty() && options.format != "gds")
      throw InputError("--format " + options.format + " has no vias to draw", "--format gds, or no --tiles");
    return succeeded(write_export(options));
  });
}

}  // namespace hardwire::api
