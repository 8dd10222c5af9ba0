// The shapes of a strip. Heights are from the middle of the ground rail.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "compiler/rom/strip.h"

namespace hardwire::rom {
namespace {

// A row of transistors.
struct Row {
  bool is_pmos;
  int bottom, width;
  int first_contact_y, contacts, contact_step;  // The first contact is the innermost, and takes the stub.
  int rail_y;
};
constexpr Row kNmosRow{false, 360, 840, 950, 2, -2 * kContact, 0};
constexpr Row kPmosRow{true, 1820, 1260, 2030, 3, 2 * kContact, kStripHeight};
constexpr Row kWeakRow{true, 1820, 420, 2030, 1, 0, kStripHeight};
constexpr int kWeakLength = 1000;

constexpr int kGateContactY = 1490, kNwellY = 1600;
constexpr int kRailHalfWidth = 220;
constexpr int kPolyOverhang = 130, kDiffusionOverhang = 125;
constexpr int kHalfContact = kContact / 2;
constexpr int kContactCover = 165;  // From a licon's centre to the end of the li or poly around it.
constexpr int kStubCover = 145;     // From an mcon's centre to the end of its stub.

// The contacts and li of a source or a drain. A supply goes out to its rail.
void draw_terminal(Drawing& drawing, const Row& row, int x, bool is_signal) {
  const Point inner{x, row.first_contact_y}, outer{x, inner.y + (row.contacts - 1) * row.contact_step};
  for (int i = 0; i < row.contacts; ++i) drawing.contact(kLicon, {x, inner.y + i * row.contact_step});
  drawing.box(kLi, around(inner, is_signal ? outer : Point{x, row.rail_y}, kHalfContact, kContactCover));
  if (is_signal) drawing.contact(kMcon, inner);
}

}  // namespace

// Each rail lies over a line of taps.
void Strip::draw_rails(Drawing& drawing) const {
  const auto band = [&](Layer layer, int bottom, int top) { drawing.box(layer, {0, bottom, length(), top}); };
  constexpr int kTapImplant = kHalfContact + kImplantMargin, kInset = 200;
  for (const Row& row : {kNmosRow, kPmosRow}) {
    const int y = row.rail_y;
    band(row.is_pmos ? kPsdm : kNsdm, row.bottom - kImplantMargin, row.bottom + row.width + kImplantMargin);
    band(row.is_pmos ? kNsdm : kPsdm, y - kTapImplant, y + kTapImplant);
    band(kLi, y - kRailHalfWidth, y + kRailHalfWidth);
    drawing.box(kTap, {kInset, y - kHalfContact, length() - kInset, y + kHalfContact});
    for (int x = 3 * kInset; x < length() - 3 * kInset; x += 4 * kContact) drawing.contact(kLicon, {x, y});
  }
  band(kNwell, kNwellY, kStripHeight + 265);
  band(kNpc, kGateContactY - 185, kGateContactY + 185);
  for (const Bus& bus : buses_) {
    if (!is_signal(bus.net)) drawing.contact(kMcon, {bus.x, bus.net == kPower ? kStripHeight : 0});
  }
}

void Strip::draw_gate(Drawing& drawing, size_t index) const {
  const Gate& gate = gates_[index];
  const int length = gate.is_weak ? kWeakLength : kGateLength;
  const Point contact{gate.x, kGateContactY};
  drawing.box(kPoly, around(contact, std::max(length / 2, 135), kContactCover));
  drawing.contact(kLicon, contact);
  drawing.box(kLi, around(contact, kHalfContact, kContactCover));
  if (gate.follows) {
    drawing.wire(kLi, {gates_[index - 1].x, kGateContactY}, contact, kContact);
  } else {
    drawing.contact(kMcon, contact);
  }

  for (const auto& [channel, row] : {std::pair(gate.n, kNmosRow), {gate.p, gate.is_weak ? kWeakRow : kPmosRow}}) {
    if (!channel) continue;
    const int top = row.bottom + row.width;
    drawing.box(kDiff, {gate.left_x - kDiffusionOverhang, row.bottom, gate.right_x + kDiffusionOverhang, top});
    const int poly_end = row.is_pmos ? top + kPolyOverhang : row.bottom - kPolyOverhang;
    drawing.box(kPoly, around(contact, {gate.x, poly_end}, length / 2, 0));
    const auto terminal = [&](const Net& net, int x) {
      if (net.empty()) return local(fmt::format("series_{}", x));
      draw_terminal(drawing, row, x, is_signal(net));
      return net;
    };
    const Net left = terminal(channel->left, gate.left_x), right = terminal(channel->right, gate.right_x);
    drawing.transistors.push_back({row.is_pmos, right, gate.net, left, row.width, length});
  }
}

// Runs after any flip: each stub covers the mcons that were drawn at its x, and its net's track.
void Strip::draw_wires(Drawing& drawing) const {
  std::map<int, std::set<int>> covered;
  for (const auto& [layer, rect] : drawing.shapes) {
    if (layer != kMcon) continue;
    const int y = rect.bottom + kHalfContact;
    covered[rect.left + kHalfContact].insert({y - kStubCover, y + kStubCover});
  }
  for (const Bus& bus : buses_) covered[bus.x].insert({-kStubCover, kStripHeight + kStubCover});

  const std::map<Net, int> tracks = route();
  for (const auto& [net, places] : stops()) {
    const int y = track_y(tracks.at(net));
    drawing.wire(kMet2, {*places.begin(), y}, {*places.rbegin(), y}, kMet2Width);
    drawing.label(net, kMet2, {*places.begin(), y});
    const bool has_taps = taps_.contains(net);
    for (int previous = *places.begin(); const int x : places) {
      if (has_taps && std::ranges::count(taps_.at(net), x) > 0) {
        drawing.via2({x, y});
      } else if (covered.contains(x)) {
        drawing.via1({x, y});
        covered[x].insert(y);
      }
      // A tap can fall so near a stub that their pads would leave a notch.
      if (has_taps && x - previous < 500) drawing.box(kMet2, around({previous, y}, {x, y}, 0, kStubWidth / 2));
      previous = x;
    }
  }
  for (const auto& [x, ys] : covered)
    drawing.box(kMet1, around({x, *ys.begin()}, {x, *ys.rbegin()}, kStubWidth / 2, 0));
}

Drawing Strip::draw(bool flipped) const {
  Drawing drawing;
  draw_rails(drawing);
  for (size_t index = 0; index < gates_.size(); ++index) draw_gate(drawing, index);
  if (flipped) {
    for (const auto& [layer, rect] : std::exchange(drawing.shapes, {})) {
      drawing.box(layer, {rect.left, kStripHeight - rect.top, rect.right, kStripHeight - rect.bottom});
    }
  }
  draw_wires(drawing);
  return drawing;
}

}  // namespace hardwire::rom
