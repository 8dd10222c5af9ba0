// Writes the chip's ROM contents, and the exported folder.
#include "rtl/export/chip.h"

#include <fmt/core.h>

#include <map>

#include "models/support/file.h"
#include "models/support/hash.h"
#include "models/support/output.h"
#include "rtl/export/die_share.h"
#include "rtl/export/hex_file.h"
#include "rtl/export/links.h"
#include "rtl/export/sources.h"
#include "rtl/export/stage_program.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr const char* kManifest = "manifest.txt";
constexpr const char* kRomFolder = "rom";
constexpr const char* kRomChecksums = "rom/checksums.txt";
constexpr std::string_view kManifestTitle =
    "The files that hardwire export wrote here, and the XXH3 of all but the ROMs:\n";

constexpr std::string_view kReadme = R"(# A chip exported by Hardwire

| Path | Holds |
|---|---|
| `{0}.sv` | The top level, with this design's parameters. `rtl/chip/front_end.sv` describes its bus. |
| `rtl/` | Every other source. These are the same for all designs. |
| `files.f` | The sources, in an order that a tool can read. |
| `rom/` | A `$readmemh` file for each ROM, named as its `rom_macro` is. A simulation finds them through `+rom=FOLDER`. |
| `manifest.txt`, `rom/checksums.txt` | What was written, so that a later export replaces nothing of yours. |

    verilator --lint-only -Wall --top-module {0} -f files.f

For silicon, replace `rom_macro`, `sram_macro` and `store_macro` with a foundry's memories, and put a PCIe controller in
front of the bus.
)";

constexpr std::string_view kTwoDies = R"(
The top level brings out both dies' link ports. Join each die's `packet_o` and `sideband_o` to the other die's inputs,
through a PHY or a model of one. `rtl/links/link_port.sv` gives the timing.
)";

constexpr std::string_view kNoWeights = R"(
This design has no weights, so `rom/` holds only its programs and identity. It can be linted, but not simulated.
)";

// The line for each file but the manifest, by its name. ROM files have no hash here, so new weights change only rom/.
std::map<std::string, std::string> manifest_lines(const fs::path& folder) {
  std::map<std::string, std::string> lines;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const fs::path name = entry.path().lexically_relative(folder);
    if ((entry.is_directory() && !entry.is_symlink()) || name == kManifest) continue;
    const bool hashed = entry.is_regular_file() && name.parent_path() != kRomFolder;
    lines[name] = fmt::format("{}{}\n", name.string(), hashed ? fmt::format(" {}", hash_file(entry.path())) : "");
  }
  return lines;
}

// The checksum line for each ROM file, by its name. The checksums lie in rom/, which keeps the manifest the same.
std::map<std::string, std::string> rom_lines(const fs::path& folder) {
  std::map<std::string, std::string> lines;
  for (const fs::path& file : fs::directory_iterator(folder / kRomFolder)) {
    const std::string name = file.lexically_relative(folder);
    if (name != kRomChecksums && fs::is_regular_file(file)) lines[name] = fmt::format("{} {}\n", name, hash_file(file));
  }
  return lines;
}

std::string objection(const fs::path& path) {
  std::string manifest = fs::is_regular_file(path / kManifest) ? read_text(path / kManifest) : "";
  if (!manifest.starts_with(kManifestTitle)) return "it is not an RTL export";
  std::map<std::string, std::string> lines = manifest_lines(path);
  // The first release's exports have no such file.
  if (fs::is_regular_file(path / kRomChecksums)) {
    manifest += read_text(path / kRomChecksums);
    for (const auto& [name, line] : rom_lines(path)) lines[name] = line;
  }
  for (const auto& [name, line] : lines) {
    if (manifest.find("\n" + line) == std::string::npos) return name + " was added or changed since the export there";
  }
  return "";
}

}  // namespace

void write_chip_roms(const Design& design, const Rom* rom, const fs::path& folder) {
  for (int rank = 0; rank < design.arch.die.group; ++rank) {
    const DieShare share(design, rank, rom);
    RomSink sink(folder);
    if (rank > 0) sink.prefix = fmt::format("die{}_", rank);
    HexFile identity(sink, "identity");
    identity.add(design.identity, 64).end_word();
    identity.finish();
    for (int stage = 0; stage < std::ssize(design.stages); ++stage) {
      write_stage_programs(share.design(), stage, sink);
      if (rom == nullptr) continue;
      write_tile_unit_roms(share.design(), share.rom(), stage, sink);
      write_vector_unit_roms(share.design(), share.rom(), stage, sink);
      write_attention_unit_roms(share.design(), share.rom(), stage, sink);
      write_collective_rom(share.design(), share.rom(), stage, sink);
    }
  }
}

void export_rtl(const Design& design, const Rom* rom, const fs::path& path,
                const std::function<void(const fs::path&)>& add_files) {
  const std::string top_level = chip_top_level(design);
  DraftOutput draft(path, {.objection = objection, .is_folder = true});

  std::string file_list;
  const auto add_source = [&](const fs::path& name, std::string_view text) {
    fs::create_directories((draft.path() / name).parent_path());
    write_file(draft.path() / name, text);
    file_list += name.string() + "\n";
  };
  for (const RtlSource& source : rtl_sources()) {
    const bool is_top = source.path.ends_with("hardwire_chip.sv") || source.path.ends_with("hardwire_pair.sv");
    if (!is_top) add_source(fs::path("rtl") / source.path, source.text);
  }
  add_source(chip_module(design) + ".sv", top_level);
  write_file(draft.path() / "files.f", file_list);
  write_file(draft.path() / "README.md",
             fmt::format("{}{}{}", fmt::format(kReadme, chip_module(design)), design.arch.die.count > 1 ? kTwoDies : "",
                         rom == nullptr ? kNoWeights : ""));
  fs::create_directory(draft.path() / kRomFolder);
  write_chip_roms(design, rom, draft.path() / kRomFolder);
  if (add_files) add_files(draft.path());

  std::string checksums;
  for (const auto& [name, line] : rom_lines(draft.path())) checksums += line;
  write_file(draft.path() / kRomChecksums, checksums);
  std::string manifest(kManifestTitle);
  for (const auto& [name, line] : manifest_lines(draft.path())) manifest += line;
  write_file(draft.path() / kManifest, manifest);
  draft.publish();
}

}  // namespace hardwire
