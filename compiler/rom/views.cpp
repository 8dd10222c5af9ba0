#include "compiler/rom/views.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/layout/gds_file.h"

namespace hardwire::rom {
namespace {

Box box_of(const Rect& rect) { return {rect.left, rect.bottom, rect.right - rect.left, rect.top - rect.bottom}; }

std::string microns(int nm) { return fmt::format("{}.{:03}", nm / kNmPerUm, nm % kNmPerUm); }

std::string lef_rect(const char* indent, const char* layer, const Rect& rect) {
  return fmt::format("{0}LAYER {1} ;\n{0}  RECT {2} {3} {4} {5} ;\n", indent, layer, microns(rect.left),
                     microns(rect.bottom), microns(rect.right), microns(rect.top));
}

// The first label of each pin.
std::vector<Label> pins_of(const Drawing& macro) {
  std::vector<Label> pins;
  for (const Label& label : macro.labels) {
    if (label.kind != Label::Kind::kInternal && std::ranges::count(pins, label.net, &Label::net) == 0)
      pins.push_back(label);
  }
  return pins;
}

bool is_under(const std::vector<Label>& pins, const Shape& shape) {
  return std::ranges::any_of(pins, [&](const Label& pin) {
    const Rect &outer = pin.shape.rect, &inner = shape.rect;
    return pin.shape.layer == shape.layer && outer.left <= inner.left && inner.right <= outer.right &&
           outer.bottom <= inner.bottom && inner.top <= outer.top;
  });
}

std::string hex_word(const std::vector<bool>& word) {
  std::vector<int> digits(ceil_div(std::ssize(word), 4));
  for (size_t bit = 0; bit < word.size(); ++bit) digits[bit / 4] |= static_cast<int>(word[bit]) << bit % 4;
  std::string text;
  for (const int digit : digits) text.insert(0, fmt::format("{:x}", digit));
  return text;
}

}  // namespace

void write_gds(const std::string& name, const Drawing& macro, const std::filesystem::path& path) {
  GdsFile file(path);
  file.begin_cell(name);
  file.box(kBoundary.number, box_of(macro.bounds()), kBoundary.datatype);
  for (const auto& [layer, rect] : macro.shapes) file.box(layer.number, box_of(rect), layer.datatype);
  const std::vector<Label> pins = pins_of(macro);
  for (const auto& [net, kind, shape] : macro.labels) {
    const bool is_pin = kind != Label::Kind::kInternal;
    if (!is_pin && std::ranges::count(pins, net, &Label::net) > 0) continue;
    const auto& [layer, rect] = shape;
    if (is_pin) file.box(layer.number, box_of(rect), kPinDatatype);
    file.label(layer.number, (rect.left + rect.right) / 2, (rect.bottom + rect.top) / 2, net,
               is_pin ? kPinDatatype : kTextDatatype);
  }
  file.end_cell();
  file.finish();
}

std::string lef_of(const std::string& name, const Drawing& macro) {
  const Rect bounds = macro.bounds();
  std::string text = fmt::format(
      "VERSION 5.8 ;\nBUSBITCHARS \"[]\" ;\nDIVIDERCHAR \"/\" ;\n\nMACRO {0}\n  CLASS BLOCK ;\n  FOREIGN {0} ;\n"
      "  ORIGIN 0 0 ;\n  SIZE {1} BY {2} ;\n  SYMMETRY X Y ;\n",
      name, microns(bounds.right), microns(bounds.top));
  std::vector<Label> ports = macro.labels;
  std::erase_if(ports, [](const Label& label) { return label.kind == Label::Kind::kInternal; });
  for (const Label& pin : pins_of(macro)) {
    const bool is_supply = pin.kind == Label::Kind::kSupply;
    const char* direction = is_supply ? "INOUT" : pin.kind == Label::Kind::kInput ? "INPUT" : "OUTPUT";
    const char* use = !is_supply ? "SIGNAL" : pin.net == kPower ? "POWER" : "GROUND";
    text += fmt::format("  PIN {}\n    DIRECTION {} ;\n    USE {} ;\n", pin.net, direction, use);
    for (const auto& [net, kind, shape] : ports) {
      if (net != pin.net) continue;
      text += "    PORT\n" + lef_rect("      ", shape.layer == kMet2 ? "met2" : "met3", shape.rect) + "    END\n";
    }
    text += fmt::format("  END {}\n", pin.net);
  }

  // Each metal is blocked wherever it has shapes other than pins, and over all that lies between them.
  text += "  OBS\n";
  for (const auto& [layer, layer_name] : {std::pair(kLi, "li1"), {kMet1, "met1"}, {kMet2, "met2"}, {kMet3, "met3"}}) {
    Drawing blocked;
    for (const Shape& shape : macro.shapes) {
      if (shape.layer == layer && !is_under(ports, shape)) blocked.shapes.insert(blocked.shapes.end(), shape);
    }
    text += lef_rect("    ", layer_name, blocked.bounds());
  }
  return text + fmt::format("  END\nEND {}\n\nEND LIBRARY\n", name);
}

std::string spice_of(const std::string& name, const Drawing& macro) {
  std::string text =
      "* A via-programmed ROM for SKY130. Sizes are in microns, as its device models expect.\n.subckt " + name;
  for (const Label& pin : pins_of(macro)) text += "\n+ " + pin.net;
  for (int index = 0; const Transistor& fet : macro.transistors) {
    text +=
        fmt::format("\nX{} {} {} {} {} sky130_fd_pr__{}fet_01v8 w={} l={}", index++, fet.drain, fet.gate, fet.source,
                    fet.is_pmos ? kPower : kGround, fet.is_pmos ? 'p' : 'n', microns(fet.width), microns(fet.length));
  }
  return text + "\n.ends\n";
}

std::string verilog_of(const Contents& contents) {
  std::string cases;
  for (int address = 0; address < contents.depth(); ++address) {
    cases += fmt::format("        {}'d{}: data_o <= {}'h{};\n", contents.address_bits(), address, contents.bits(),
                         hex_word(contents.words[address]));
  }
  return fmt::format(
      R"(// A model of the ROM macro, without delays. A word shows one cycle after it is read, and stays until the next read.
module {0} (
`ifdef USE_POWER_PINS
  inout  wire VPWR,
  inout  wire VGND,
`endif
  input  wire clk_i,
  input  wire enable_i,
  input  wire [{1}:0] address_i,
  output reg  [{2}:0] data_o
);

  always @(posedge clk_i)
    if (enable_i)
      case (address_i)
{3}        default: data_o <= {4}'h0;
      endcase

endmodule
)",
      contents.name, contents.address_bits() - 1, contents.bits() - 1, cases, contents.bits());
}

std::string hex_of(const Contents& contents) {
  std::string text;
  for (const std::vector<bool>& word : contents.words) text += hex_word(word) + "\n";
  return text;
}

}  // namespace hardwire::rom
