#include "compiler/rom/drawing.h"

#include <algorithm>

namespace hardwire::rom {

Rect around(Point a, Point b, int margin_x, int margin_y) {
  return {std::min(a.x, b.x) - margin_x, std::min(a.y, b.y) - margin_y, std::max(a.x, b.x) + margin_x,
          std::max(a.y, b.y) + margin_y};
}

void Drawing::pin(const Net& net, Label::Kind kind, Layer layer, const Rect& rect) {
  box(layer, rect);
  labels.push_back({net, kind, {layer, rect}});
}

void Drawing::via1(Point at) {
  box(kMet1, around(at, 160, 130));
  box(kVia1, around(at, 75, 75));
  box(kMet2, around(at, 160, 130));
}

void Drawing::via2(Point at) {
  box(kMet2, around(at, 185, 140));
  box(kVia2, around(at, 100, 100));
  box(kMet3, around(at, kMet3Width / 2, kMet3Width / 2));
}

void Drawing::place(const Drawing& other, Point origin, bool turned) {
  const auto moved = [&](const Rect& rect) {
    const Rect r = turned ? Rect{rect.bottom, -rect.right, rect.top, -rect.left} : rect;
    return Rect{origin.x + r.left, origin.y + r.bottom, origin.x + r.right, origin.y + r.top};
  };
  for (const Shape& shape : other.shapes) box(shape.layer, moved(shape.rect));
  for (Label label : other.labels) {
    label.shape.rect = moved(label.shape.rect);
    labels.push_back(label);
  }
  transistors.insert(transistors.end(), other.transistors.begin(), other.transistors.end());
}

Rect Drawing::bounds() const {
  Rect all = shapes.begin()->rect;
  for (const auto& [layer, rect] : shapes) {
    all = {std::min(all.left, rect.left), std::min(all.bottom, rect.bottom), std::max(all.right, rect.right),
           std::max(all.top, rect.top)};
  }
  return all;
}

}  // namespace hardwire::rom
