#include "models/chip/settings.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>

#include "models/support/error.h"
#include "models/support/text.h"

namespace hardwire {

// A setting's key is the path of its field.
#define SETTING(path) #path, +[](Architecture& arch) -> auto& { return arch.path; }

const std::vector<Setting>& settings() {
  constexpr auto kPowerOfTwo = Setting::Step::kPowerOfTwo;
  static const std::vector<Setting> all = {
      {SETTING(clock_mhz), 10, 5000, "The clock of every block."},
      {SETTING(fabric.lanes), 32, 1 << 24,
       "Select-add lanes on a die, at most, divided among its stages in whole tiles. A small model uses fewer."},
      {SETTING(fabric.stages), 1, 1024, "Pipeline stages on a die, up to the number of layers."},
      {SETTING(fabric.wave_tokens), 1, 64, "Tokens that a stage works on at once. Each has its own buffers."},
      {SETTING(tile.outputs), 1, 256, "Matrix rows that a tile sums at once. It has 32 lanes for each.", kPowerOfTwo},
      {SETTING(weights.bits), 2, 8, "Width of an ordinary weight."},
      {SETTING(weights.high_bits), 2, 8,
       "Width of the embedding, the head and the sensitive matrices. A value below `weights.bits` is raised to it."},
      {SETTING(weights.high_share), 0, 1, "The largest share of the layers' weights that gets the high width."},
      {SETTING(weights.code_bits), 3, 4,
       "Bits of ROM that a lane takes each cycle. A wider weight takes several cycles."},
      {SETTING(vector.width), 32, 8192, "Values a cycle through a stage's vector unit and buses.", kPowerOfTwo},
      {SETTING(kv.tokens), 2, 1 << 22, "KV capacity, shared by all users."},
      {SETTING(kv.bits), 4, 16, "Width of a cached key or value."},
      {SETTING(kv.banks), 1, 4096,
       "KV banks on a die, divided among its stages (at least one each). A bank attends to one cached token a cycle."},
      {SETTING(sampler.candidates), 1, 256, "The best logits that the sampler keeps, and so the largest top-k."},
      {SETTING(sampler.width), 1, 1024, "Logits a cycle that the sampler takes from the head.", kPowerOfTwo},
      {SETTING(die.max_area_mm2), 0.01, 50'000, "The largest die allowed."},
      {SETTING(die.count), 1, 1, "Dies in the design."},
      {SETTING(pcie.generation), 3, 5, "PCIe generation of the host link."},
      {SETTING(pcie.lanes), 1, 16, "Lanes of the host link.", kPowerOfTwo},
      {SETTING(pcie.max_payload_bytes), 128, 4096, "The most data in one packet.", kPowerOfTwo},
      {SETTING(pcie.header_credits), 1, 4096, "Packets that a receiver can hold."},
      {SETTING(pcie.data_credits), 8, 65'536, "Data that a receiver can hold, in units of 16 bytes."},
      {SETTING(pcie.latency_ns), 0, 100'000, "One way, from transaction layer to transaction layer."},
      {SETTING(host.slots), 1, 256, "Requests that the card holds at once."},
      {SETTING(host.memory_latency_ns), 0, 100'000, "The host memory's time to answer a read by the card."},
      {SETTING(host.interrupt_latency_ns), 0, 1'000'000, "From an interrupt reaching the host to the driver running."},
      {SETTING(technology.logic_mtransistors_per_mm2), 1, 10'000, "Logic density, as whole chips reach it."},
      {SETTING(technology.rom_mbit_per_mm2), 1, 10'000, "Density of a ROM macro 8,192 words deep."},
      {SETTING(technology.rom_periphery_share), 0, 1, "The part of that macro's area that does not shrink with depth."},
      {SETTING(technology.sram_mbit_per_mm2), 1, 10'000, "Density of an SRAM macro 8,192 words deep."},
      {SETTING(technology.sram_periphery_share), 0, 1,
       "The part of that macro's area that does not shrink with depth."},
      {SETTING(technology.wire_ps_per_mm), 1, 10'000, "Delay of a long repeated wire."},
      {SETTING(technology.wire_tracks_per_um), 0.1, 1000, "Long wires in a micron of channel, over all its layers."},
      {SETTING(technology.rated_clock_mhz), 10, 5000,
       "The clock that the pipelines and macros are sized for. A faster one gets a warning."},
      {SETTING(technology.register_bit_gates), 1, 1000, "A bit of a memory too shallow for a macro, in NAND2 gates."},
      {SETTING(technology.product_bank_gates), 1, 10'000'000, "The products that a tile's lanes share, likewise."},
      {SETTING(technology.lane_gates), 1, 100'000,
       "A select-add lane with its share of the rest of the tile, likewise."},
      {SETTING(technology.multiplier_gates), 1, 100'000, "One of attention's multipliers with its adder, likewise."},
      {SETTING(technology.vector_lane_gates), 1, 1'000'000, "One value's share of the vector unit, likewise."},
      {SETTING(technology.sorter_entry_gates), 1, 100'000, "One candidate of one of the sampler's sorters, likewise."},
      {SETTING(technology.pcie_lane_mm2), 0, 100, "A PCIe lane's PHY with its share of the controller."},
  };
  return all;
}

double Setting::get(const Architecture& arch) const {
  return std::visit([&](auto of) -> double { return of(const_cast<Architecture&>(arch)); }, field);
}

void Setting::set(Architecture& arch, const std::string& text, const std::string& where) const {
  const auto* whole = std::get_if<Field<int>>(&field);
  const std::optional<double> value = parse_number(text);
  const bool valid = value && *value >= min && *value <= max && (whole == nullptr || *value == std::floor(*value)) &&
                     (step == Step::kAny || std::has_single_bit(static_cast<unsigned>(*value)));
  if (!valid) {
    throw InputError(fmt::format("{}: {} is {}, and must be {}", where, key, text.empty() ? "empty" : text, allowed()));
  }
  if (whole != nullptr) {
    (*whole)(arch) = static_cast<int>(*value);
  } else {
    std::get<Field<double>>(field)(arch) = *value;
  }
}

std::string Setting::allowed() const {
  const auto text = [](double value) {
    return value == std::floor(value) ? with_commas(static_cast<int64_t>(value)) : fmt::format("{}", value);
  };
  if (min == max) return text(min) + ", the only value supported";
  const char* kind = is_whole() ? "a whole number" : "a number";
  return fmt::format("{} from {} to {}", step == Step::kPowerOfTwo ? "a power of two" : kind, text(min), text(max));
}

}  // namespace hardwire
