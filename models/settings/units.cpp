#include "models/settings/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/settings/settings.h"
#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/separators.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

// The first that ends a key gives its unit.
constexpr std::pair<std::string_view, std::string_view> kEndings[] = {
    {"mtransistors_per_mm2", "M transistors/mm²"},
    {"mbit_per_mm2", "Mbit/mm²"},
    {"usd_per_mm2", "USD/mm²"},
    {"nf_per_mm2", "nF/mm²"},
    {"c_mm2_per_w", "°C mm²/W"},
    {"c_per_w", "°C/W"},
    {"usd_per_w", "USD/W"},
    {"usd_per_a", "USD/A"},
    {"current_a", "A"},
    {"w_per_mm2", "W/mm²"},
    {"defects_per_cm2", "defects/cm²"},
    {"tracks_per_um", "wires/µm"},
    {"ps_per_mm", "ps/mm"},
    {"fj_per_bit_mm", "fJ/bit/mm"},
    {"pj_per_bit", "pJ/bit"},
    {"usd_per_kwh", "USD/kWh"},
    {"usd_per_gbyte", "USD/GB"},
    {"usd_per_gbytes_per_s", "USD/GB/s"},
    {"gbytes_per_s_per_mm", "GB/s/mm"},
    {"gbytes_per_s", "GB/s"},
    {"tflops", "TFLOP/s"},
    {"flip_flops_per_gate", "flip-flops/gate"},
    {"gbytes", "GB"},
    {"bytes", "bytes"},
    {"bits", "bits"},
    {"_mm2", "mm²"},
    {"_mm", "mm"},
    {"_mhz", "MHz"},
    {"_ns", "ns"},
    {"_ps", "ps"},
    {"_ratio", "ratio"},
    {"_years", "years"},
    {"_pj", "pJ"},
    {"_fj", "fJ"},
    {"_w", "W"},
    {"_v", "V"},
    {"_c", "°C"},
    {"_usd", "USD"},
    {"share", "share"},
    {"efficiency", "share"},
    {"yield", "share"},
    {"utilization", "share"},
    {"error_rate", "share"},
    {"pue", "ratio"},
    {"exponent", "exponent"},
    {"gates", "NAND2 gates"},
    {"masks", "masks"},
    {"link.credits", "packets"},
    {"header_credits", "packets"},
    {"tokens", "tokens"},
    {"lanes", "lanes"},
    {"tiles", "tiles"},
    {"switch_ports", "ports"},
    {"volume", "cards"},
    {"users", "users"},
    {"stages", "stages"},
    {"banks", "banks"},
    {"slots", "slots"},
};

constexpr double kYearS = 365.25 * 24 * 3600;

struct Base {
  std::string_view name, dimension;
  double size = 1;
};
constexpr Base kBases[] = {
    {"bit", "bit"},
    {"bits", "bit"},
    {"b", "bit"},
    {"B", "bit", 8},
    {"byte", "bit", 8},
    {"bytes", "bit", 8},
    {"bps", "bit/s"},
    {"Bps", "bit/s", 8},
    {"s", "s"},
    {"year", "s", kYearS},
    {"years", "s", kYearS},
    {"months", "s", kYearS / 12},
    {"Hz", "Hz"},
    {"m", "m"},
    {"V", "V"},
    {"W", "W"},
    {"J", "J"},
    {"Wh", "J", 3600},
    {"°C", "°C"},
    {"C", "°C"},
    {"USD", "USD"},
    {"$", "USD"},
    {"share", "1"},
    {"ratio", "1"},
    {"%", "1", 0.01},
    {"transistors", "Tr"},
    {"Tr", "Tr"},
    {"gates", "NAND2 gates"},
};

// Micro has three spellings. A lone K is left out, because it stands for both 1,000 and 1,024.
constexpr std::pair<std::string_view, double> kPrefixes[] = {
    {"", 1},     {"f", 1e-15},   {"p", 1e-12},   {"n", 1e-9},    {"\u00b5", 1e-6}, {"\u03bc", 1e-6},
    {"u", 1e-6}, {"m", 1e-3},    {"c", 1e-2},    {"k", 1e3},     {"M", 1e6},       {"G", 1e9},
    {"T", 1e12}, {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}};

struct Measure {
  std::string dimension;
  double size = 1;
};

// A word that the tables lack, such as `defects`, is a dimension of its own.
Measure measure_of_word(std::string_view word) {
  for (const auto& [prefix, scale] : kPrefixes) {
    if (!word.starts_with(prefix)) continue;
    const Base* base = std::ranges::find(kBases, trimmed(word.substr(prefix.size())), &Base::name);
    if (base != std::end(kBases)) return {std::string(base->dimension), scale * base->size};
  }
  return {std::string(word)};
}

Measure measure_of_term(std::string_view term) {
  for (const std::string_view square : {"²", "^2", "2"}) {
    if (!term.ends_with(square)) continue;
    const Measure side = measure_of_word(term.substr(0, term.size() - square.size()));
    return {side.dimension + "²", side.size * side.size};
  }
  return measure_of_word(term);
}

// The first term, over each of the others.
Measure measure_of(std::string_view unit) {
  const auto take_term = [&] {
    const std::string_view term = unit.substr(0, unit.find('/'));
    unit.remove_prefix(std::min(term.size() + 1, unit.size()));
    return measure_of_term(trimmed(term));
  };
  Measure measure = take_term();
  while (!unit.empty()) {
    const Measure divisor = take_term();
    measure.dimension += "/" + divisor.dimension;
    measure.size /= divisor.size;
  }
  return measure;
}

}  // namespace

std::string_view unit_of(std::string_view key) {
  const auto* found = std::ranges::find_if(kEndings, [&](const auto& ending) { return key.ends_with(ending.first); });
  return found == std::end(kEndings) ? "" : found->second;
}

double unit_factor(const YamlEntry& unit) {
  if (unit.value.empty()) return 1;
  const std::string_view own = unit_of(unit.key);
  const Measure from = measure_of(unit.value), to = measure_of(own);
  if (from.dimension == to.dimension) return from.size / to.size;
  if (own.empty()) {
    throw InputError(fmt::format("{}: {} is given in {}, and has no unit", unit.where, unit.key, unit.value),
                     "the value alone, without `unit`");
  }
  throw InputError(
      fmt::format("{}: {} is given in {}, which cannot be converted to {}", unit.where, unit.key, unit.value, own),
      fmt::format("the value in {}", own));
}

std::string in_own_unit(const YamlEntry& number, double factor) {
  Quantity quantity;
  if (const Setting* setting = find_setting(number.key)) {
    const bool is_count_or_price = setting->is_whole() || unit_of(number.key) == "USD";
    quantity = {.max = setting->max / factor, .has_thousandths = !is_count_or_price || factor != 1};
  }
  refuse_ambiguous_point(number.where + ": " + number.key, number.value, quantity);
  const std::optional<double> value = parse_number(number.value);
  // Fewer digits than a double has, so that 1.1 GHz is 1100 MHz exactly.
  return value && factor != 1 ? fmt::format("{:.14g}", *value * factor) : number.value;
}

}  // namespace hardwire
