// Writes LEF and DEF 5.8.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>

#include "compiler/layout/buses.h"
#include "compiler/layout/export.h"
#include "compiler/layout/placement.h"
#include "models/support/file.h"
#include "models/support/hash.h"
#include "models/support/integers.h"
#include "models/support/output.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kPreamble = "VERSION 5.8 ;\nDIVIDERCHAR \"/\" ;\nBUSBITCHARS \"[]\" ;\n";
constexpr const char* kPinLayer = "up";

// A file's first line holds a checksum of the rest, so that a later export can tell whether the user edited the file.
std::string checksum_line(const fs::path& name, std::string_view rest) {
  return fmt::format("# From hardwire export: {} {}\n", name.filename().string(), hash_text(rest));
}

void write_with_checksum(const fs::path& path, const std::string& text) {
  write_file(path, checksum_line(path, text) + text);
}

bool is_unchanged(const fs::directory_entry& entry) {
  if (entry.is_symlink() || !entry.is_regular_file()) return false;
  const MappedFile file(entry.path());
  const size_t end = file.text().find('\n');
  return end != std::string_view::npos &&
         file.text().starts_with(checksum_line(entry.path(), file.text().substr(end + 1)));
}

std::string objection(const fs::path& path) {
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    if (!is_unchanged(entry))
      return entry.path().filename().string() + " is not from a DEF export, or was changed since";
  }
  return "";
}

std::string microns(int32_t nm) { return fmt::format("{}.{:03}", nm / kNmPerUm, nm % kNmPerUm); }

const char* name_of(Direction direction) {
  constexpr const char* kNames[] = {"INPUT", "OUTPUT", "INOUT"};
  return kNames[static_cast<int>(direction)];
}

std::string bit_name(const std::string& name, int bit, int bits) {
  return bits == 1 ? name : fmt::format("{}[{}]", name, bit);
}

// A macro's size and ports. Its pins are spread over its face in rows, in the order of the ports.
struct Master {
  struct Port {
    std::string name;
    Direction direction;
    int bits;
    auto operator<=>(const Port&) const = default;
  };

  Part::Kind kind = Part::Kind::kTile;
  int32_t width = 0, height = 0;
  std::vector<Port> ports;
  int64_t pins = 0;

  auto operator<=>(const Master&) const = default;

  // A pin is a square as wide as a wire, or smaller if the macro has no room for that.
  Box pin(int64_t index, int32_t wire_nm) const {
    const double spacing = std::sqrt(static_cast<double>(width) * height / static_cast<double>(pins));
    const int64_t columns = std::clamp<int64_t>(std::llround(width / spacing), 1, pins);
    const auto across = static_cast<int32_t>(width / columns);
    const auto up = static_cast<int32_t>(height / ceil_div(pins, columns));
    const int32_t side = std::max(std::min({wire_nm, across / 2, up / 2}), 1);
    return {static_cast<int32_t>(index % columns * across), static_cast<int32_t>(index / columns * up), side, side};
  }
};

// The routing layers, and a LEF macro for each master.
class Library {
 public:
  // The technology's tracks are those of two layers in each direction, which one layer here stands for.
  explicit Library(const Technology& technology)
      : wire_nm(std::max(static_cast<int32_t>(kNmPerUm / technology.wire_tracks_per_um / 2), 1)) {}

  const std::string& name(const Master& master) {
    const auto [found, fresh] = names_.try_emplace(master);
    if (fresh) {
      const std::string kind = Part::kKindNames[static_cast<int>(master.kind)];
      found->second = fmt::format("{}_{}", kind, counts_[kind]++);
      add(found->second, master);
    }
    return found->second;
  }

  std::string lef() const {
    std::string text = fmt::format("{}UNITS\n  DATABASE MICRONS {} ;\nEND UNITS\n", kPreamble, kNmPerUm);
    for (const auto& [layer, direction] : {std::pair("across", "HORIZONTAL"), {kPinLayer, "VERTICAL"}}) {
      text += fmt::format("\nLAYER {0}\n  TYPE ROUTING ;\n  DIRECTION {1} ;\n  PITCH {2} ;\n  WIDTH {3} ;\nEND {0}\n",
                          layer, direction, microns(2 * wire_nm), microns(wire_nm));
    }
    return text + macros_ + "\nEND LIBRARY\n";
  }

  const int32_t wire_nm;

 private:
  void add(const std::string& name, const Master& master) {
    const auto out = std::back_inserter(macros_);
    fmt::format_to(out, "\nMACRO {}\n  CLASS BLOCK ;\n  ORIGIN 0 0 ;\n  SIZE {} BY {} ;\n", name, microns(master.width),
                   microns(master.height));
    int64_t index = 0;
    for (const auto& [port, direction, bits] : master.ports) {
      for (int bit = 0; bit < bits; ++bit) {
        const Box pin = master.pin(index++, wire_nm);
        fmt::format_to(out, "  PIN {0} DIRECTION {1} ; PORT LAYER {2} ; RECT {3} {4} {5} {6} ; END END {0}\n",
                       bit_name(port, bit, bits), name_of(direction), kPinLayer, microns(pin.x), microns(pin.y),
                       microns(pin.x + pin.width), microns(pin.y + pin.height));
      }
    }
    fmt::format_to(out, "END {}\n", name);
  }

  std::map<Master, std::string> names_;
  std::map<std::string, int> counts_;
  std::string macros_;
};

// A section of a DEF file, which starts with the count of its entries.
struct Section {
  const char* name;
  int64_t entries = 0;
  std::string lines;

  template <class... Arguments>
  void add(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    ++entries;
    fmt::format_to(std::back_inserter(lines), format, std::forward<Arguments>(arguments)...);
  }
  std::string text() const { return fmt::format("\n{0} {1} ;\n{2}END {0}\n", name, entries, lines); }
};

std::string def_of(const Design& design, const Die& die, Library& library) {
  const std::vector<Bus> buses = buses_of(design, die);
  std::map<const Macro*, Master> masters;
  for (const Macro& macro : die.macros) masters[&macro] = {macro.part.kind, macro.box.width, macro.box.height};
  std::vector<int64_t> first_pins;  // Of each bus, among the pins of its first macro.
  for (const Bus& bus : buses) {
    first_pins.push_back(masters[bus.terminals[0].macro].pins);
    for (const auto& [macro, port, direction] : bus.terminals) {
      masters[macro].ports.push_back({port, direction, bus.bits});
      masters[macro].pins += bus.bits;
    }
  }

  Section components{"COMPONENTS"}, pins{"PINS"}, nets{"NETS"};
  for (const Macro& macro : die.macros)
    components.add("- {} {} + FIXED ( {} {} ) N ;\n", macro.name, library.name(masters[&macro]), macro.box.x,
                   macro.box.y);
  for (size_t index = 0; index < buses.size(); ++index) {
    const Bus& bus = buses[index];
    const Terminal& first = bus.terminals[0];
    for (int bit = 0; bit < bus.bits; ++bit) {
      const std::string net = bit_name(bus.name, bit, bus.bits), subscript = bit_name("", bit, bus.bits);
      std::string ends = bus.leaves_die ? fmt::format(" ( PIN {} )", net) : "";
      for (const Terminal& end : bus.terminals)
        fmt::format_to(std::back_inserter(ends), " ( {} {}{} )", end.macro->name, end.port, subscript);
      nets.add("- {}{} ;\n", net, ends);
      if (!bus.leaves_die) continue;
      const Box pin = masters[first.macro].pin(first_pins[index] + bit, library.wire_nm);
      pins.add("- {0} + NET {0} + DIRECTION {1} + LAYER {2} ( 0 0 ) ( {3} {3} ) + FIXED ( {4} {5} ) N ;\n", net,
               name_of(first.direction), kPinLayer, pin.width, first.macro->box.x + pin.x, first.macro->box.y + pin.y);
    }
  }
  return fmt::format(
      "# Dies built to this floorplan: {}\n{}DESIGN {} ;\nUNITS DISTANCE MICRONS {} ;\nDIEAREA ( 0 0 ) ( {} {} ) ;\n"
      "{}{}{}\nEND DESIGN\n",
      die.copies, kPreamble, die.name, kNmPerUm, die.box.width, die.box.height, components.text(), pins.text(),
      nets.text());
}

}  // namespace

void export_def(const Design& design, const fs::path& path) {
  const std::vector<Die> dies = dies_of(design);
  DraftOutput draft(path, {.objection = objection, .is_folder = true});
  Library library(design.arch.technology);
  for (const Die& die : dies) write_with_checksum(draft.path() / (die.name + ".def"), def_of(design, die, library));
  write_with_checksum(draft.path() / "macros.lef", library.lef());
  draft.publish();
}

}  // namespace hardwire
