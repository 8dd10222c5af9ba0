#include "tools/api/rom_faults.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "models/physical/area.h"
#include "models/support/temp_folder.h"
#include "models/support/text.h"
#include "tools/eval/rom_faults.h"

namespace hardwire::api {
namespace {

constexpr int kDefaultChips = 4, kDefaultRepairWords = 1024;
constexpr double kUsableRise = 1.1;  // Of a chip's KL, over that of a chip without faults.

// A repair word is held with its address.
double area_mm2(const Design& design, int64_t bits, RomProtection protection) {
  const Technology& technology = design.arch.technology;
  const int word_bits = kEccDataBits + ceil_log2(ceil_div(bits, kEccDataBits));
  return (protection.ecc ? technology.rom_ecc_share * design.contents().rom_mm2 : 0) +
         (protection.repair_words > 0 ? sram(technology, word_bits, protection.repair_words).sram_mm2 : 0);
}

}  // namespace

void add_rom_faults(Result& result, const EvalOptions& options, const Design& design, const Rom& rom, double sound_kl,
                    const std::function<double(const Rom&)>& kl_of) {
  const double density = options.rom_faults.value();
  const int chips = options.chips.value_or(kDefaultChips), words = options.repair_words.value_or(kDefaultRepairWords);
  const int64_t bits = exposed_bits(design.program);
  Json& json = result.json()["rom_faults"];
  json = {{"density", density}, {"exposed_bits", bits}, {"chips", chips}, {"repair_words", words}};
  result.say("Faults", fmt::format("each of {} ROM bits is wrong with a chance of {:g}; {} drawn; {}",
                                   with_commas(bits), density, counted(chips, "chip"), counted(words, "repair word")));
  result.say("", fmt::format("  {:<15}{:>10}{:>12}{:>10}{:>10}{:>8}{:>8}", "", "flawless", "wrong bits", "mean KL",
                             "worst KL", "usable", "mm²"));

  const TempFolder folder;
  const std::pair<const char*, RomProtection> schemes[] = {
      {"none", {}}, {"repair", {false, words}}, {"ecc", {true, 0}}, {"ecc_and_repair", {true, words}}};
  for (const auto& [name, protection] : schemes) {
    Random random(options.seed);  // Every scheme meets the same faults.
    std::vector<double> divergences;
    double mean_wrong = 0;
    for (int chip = 0; chip < chips; ++chip) {
      const std::vector<int64_t> wrong = wrong_bits(draw_faults(bits, density, random), bits, protection);
      mean_wrong += static_cast<double>(wrong.size()) / chips;
      if (!wrong.empty()) write_faulty_rom(design.program, rom, wrong, folder / "rom");
      divergences.push_back(wrong.empty() ? sound_kl : kl_of(Rom(folder / "rom", design.program)));
      std::filesystem::remove(folder / "rom");
    }
    const double yield = perfect_yield(bits, density, protection), mm2 = area_mm2(design, bits, protection);
    const double mean = std::accumulate(divergences.begin(), divergences.end(), 0.0) / chips;
    const auto usable = std::ranges::count_if(divergences, [&](double kl) { return kl <= kUsableRise * sound_kl; });
    json[name] = {{"flawless_yield", yield},
                  {"wrong_bits", mean_wrong},
                  {"kl_divergences", divergences},
                  {"kl_divergence", mean},
                  {"usable_yield", static_cast<double>(usable) / chips},
                  {"area_mm2", mm2}};
    result.say(
        "", fmt::format("  {:<15}{:>9.1f}%{:>12}{:>10.4g}{:>10.4g}{:>8}{:>8.2f}", name, 100 * yield, figure(mean_wrong),
                        mean, std::ranges::max(divergences), fmt::format("{}/{}", usable, chips), mm2));
  }
}

}  // namespace hardwire::api
