// A flat layout, and the transistors that it is meant to hold. LVS checks the one against the other.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "compiler/rom/sky130.h"

namespace hardwire::rom {

using Net = std::string;
inline constexpr const char *kPower = "VPWR", *kGround = "VGND";

struct Point {
  int x = 0, y = 0;
};

struct Rect {
  int left = 0, bottom = 0, right = 0, top = 0;
  auto operator<=>(const Rect&) const = default;
};

// The rectangle that holds both points, with a margin on each side.
Rect around(Point a, Point b, int margin_x, int margin_y);
inline Rect around(Point centre, int margin_x, int margin_y) { return around(centre, centre, margin_x, margin_y); }

struct Shape {
  Layer layer;
  Rect rect;
  auto operator<=>(const Shape&) const = default;
};

// The name of the net under a rectangle.
struct Label {
  enum class Kind { kInternal, kInput, kOutput, kSupply };
  Net net;
  Kind kind = Kind::kInternal;
  Shape shape;
};

struct Transistor {
  bool is_pmos = false;
  Net drain, gate, source;
  int width = 0, length = kGateLength;
};

struct Drawing {
  std::set<Shape> shapes;
  std::vector<Label> labels;
  std::vector<Transistor> transistors;

  void box(Layer layer, const Rect& rect) { shapes.insert({layer, rect}); }
  void wire(Layer layer, Point from, Point to, int width) { box(layer, around(from, to, width / 2, width / 2)); }
  void label(const Net& net, Layer layer, Point at) { labels.push_back({net, {}, {layer, around(at, 50, 50)}}); }
  void pin(const Net& net, Label::Kind kind, Layer layer, const Rect& rect);

  // A cut alone: a licon or an mcon.
  void contact(Layer layer, Point at) { box(layer, around(at, kContact / 2, kContact / 2)); }
  // A cut, with the least pads that the rules allow on the metals below and above it.
  void via1(Point at);
  void via2(Point at);

  // Adds another drawing, with its origin at `origin`. If `turned`, its x runs downwards and its y to the right.
  void place(const Drawing& other, Point origin, bool turned = false);

  Rect bounds() const;
};

}  // namespace hardwire::rom
