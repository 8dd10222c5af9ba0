#include "tools/cli/rtl_options.h"

#include <algorithm>

#include "models/support/environment.h"

namespace hardwire {
namespace {

std::set<Unit> parse_blocks(const std::string& list) {
  std::set<Unit> units;
  for (std::string& name : split_list(list)) {
    if (name == "norm" || name == "rope" || name == "swiglu") name = "vector";
    const auto* found = std::ranges::find(kBlockNames, name);
    if (found == std::end(kBlockNames)) {
      throw InputError("--rtl cannot take '" + name + "' as a block",
                       "any of tile, vector (or norm, rope, swiglu), attention and sampler; or chip alone");
    }
    units.insert(static_cast<Unit>(found - kBlockNames));
  }
  return units;
}

// If $HARDWIRE_RTL is an exported chip, its ROM files go with its sources.
std::filesystem::path exported_roms() {
  const std::filesystem::path folder = environment("HARDWIRE_RTL");
  return !folder.empty() && std::filesystem::is_directory(folder / "rom") ? folder / "rom" : "";
}

}  // namespace

Option RtlChoice::rtl_option() {
  Words values(std::begin(kBlockNames), std::end(kBlockNames));
  values.emplace_back("chip");
  return text("--rtl", "BLOCK,...|chip", blocks_,
              "Run tile, vector, attention or sampler as RTL, checked against the model; or the whole chip")
      .suggesting(std::move(values));
}

Option RtlChoice::waves_option() {
  return output_file("--waves", waves_output, waves_, "Write the RTL's signals as FST");
}

RunningRtl RtlChoice::start(const Design& design, const Rom& rom, Instruments& instruments) const {
  if (waves_ && !blocks_) throw InputError("--waves needs --rtl", "--timeline, for the simulated card");
  RunningRtl rtl;
  const RtlOptions options{.rom_folder = exported_roms(), .waves = waves_ ? rtl.waves.begin(*waves_) : ""};
  if (blocks_ == "chip") {
    rtl.chip = std::make_unique<RtlChip>(design, rom, options);
    instruments.card = rtl.chip->card();
  } else if (blocks_) {
    rtl.lockstep = std::make_unique<Lockstep>(design, rom, *instruments.executor, parse_blocks(*blocks_), options);
    instruments.checker = rtl.lockstep.get();
  }
  rtl.waves.check();
  return rtl;
}

}  // namespace hardwire
