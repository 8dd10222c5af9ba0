#include "compiler/rom/array.h"

#include <fmt/core.h>

#include "compiler/rom/strip.h"

namespace hardwire::rom {
namespace {

// Poly is too resistive for a long word line, so met2 feeds it anew in each segment. Taps lie between segments. A
// segment is as wide as the strips of its four bits.
constexpr int kSegmentColumns = 16, kSegmentWidth = kSegmentColumns / kColumnsPerBit * kStripHeight;
constexpr int kSegmentMargin = (kSegmentWidth - kSegmentColumns * kColumnPitch) / 2;
constexpr int kStrapInset = 520;
constexpr int kCellWidth = 420;
constexpr int kPolyOverhang = 130, kDiffusionOverhang = 125;

int segments(const Contents& contents) { return static_cast<int>(ceil_div(contents.columns(), kSegmentColumns)); }

int column_x(int column) {
  return column / kSegmentColumns * kSegmentWidth + kSegmentMargin + column % kSegmentColumns * kColumnPitch +
         kColumnPitch / 2;
}

void draw_column(Drawing& drawing, const Contents& contents, int column, int bottom, int top) {
  const int x = column_x(column), height = contents.rows() * kRowPitch;
  const int bit_x = bit_line_x(column), ground_x = 2 * x - bit_x;
  drawing.box(kDiff, around({x, 0}, {x, height}, kCellWidth / 2, kDiffusionOverhang));
  drawing.wire(kMet1, {ground_x, -kContact}, {ground_x, top}, kArrayLineWidth);
  drawing.wire(kMet1, {bit_x, bottom}, {bit_x, height + kContact}, kArrayLineWidth);

  const auto net = [&](bool on_bit_line) -> Net { return on_bit_line ? bit_line(column) : kGround; };
  bool on_bit_line = false;
  for (int node = 0; node <= contents.rows(); ++node) {
    const int y = node * kRowPitch;
    drawing.contact(kLicon, {x, y});
    drawing.wire(kLi, {ground_x, y}, {bit_x, y}, kContact);
    drawing.contact(kMcon, {on_bit_line ? bit_x : ground_x, y});
    if (node == contents.rows()) break;
    const bool next = on_bit_line != contents.cell(node, column);
    drawing.transistors.push_back({false, net(next), word_line(node), net(on_bit_line), kCellWidth});
    on_bit_line = next;
  }
}

// Even rows are fed from the left and odd rows from the right, because poly contacts are too tall for every row.
void draw_segment(Drawing& drawing, int segment, int rows) {
  const int left = segment * kSegmentWidth, right = left + kSegmentWidth, height = rows * kRowPitch;
  const int first = column_x(segment * kSegmentColumns), last = first + (kSegmentColumns - 1) * kColumnPitch;
  constexpr int kReach = kCellWidth / 2 + kPolyOverhang;
  for (int row = 0; row < rows; ++row) {
    const bool is_even = row % 2 == 0;
    const Point strap{is_even ? left + kStrapInset : right - kStrapInset, track_y(row)};
    drawing.box(kPoly, around(strap, {is_even ? last + kReach : first - kReach, strap.y}, 0, kGateLength / 2));
    drawing.box(kPoly, around(strap, 165, 135));
    drawing.contact(kLicon, strap);
    drawing.box(kLi, around(strap, 165, kContact / 2));
    drawing.contact(kMcon, strap);
    drawing.via1(strap);
  }
  for (const int x : {left + kStrapInset, right - kStrapInset}) drawing.box(kNpc, around({x, 0}, {x, height}, 185, 0));
  drawing.box(kNsdm,
              around({first, 0}, {last, height}, kCellWidth / 2 + kImplantMargin, kDiffusionOverhang + kImplantMargin));
}

void draw_taps(Drawing& drawing, int x, int rows, int top) {
  const Point first{x, 0}, last{x, rows * kRowPitch};
  constexpr int kTapOverhang = 205;
  drawing.box(kTap, around(first, last, kContact / 2, kTapOverhang));
  drawing.box(kPsdm, around(first, last, kContact / 2 + kImplantMargin, kTapOverhang + kImplantMargin));
  drawing.box(kLi, around(first, last, kContact / 2, kTapOverhang));
  for (int y = 0; y <= last.y; y += 4 * kRowPitch) {
    drawing.contact(kLicon, {x, y});
    drawing.contact(kMcon, {x, y});
  }
  drawing.wire(kMet1, {x, -kContact}, {x, top}, kArrayLineWidth);
  drawing.via1({x, top});
}

}  // namespace

Net word_line(int row) { return fmt::format("word_line_{}", row); }
Net bit_line(int column) { return fmt::format("bit_line_{}", column); }

int bit_line_x(int column) { return column_x(column) + kColumnPitch / 4; }
int array_width(const Contents& contents) { return segments(contents) * kSegmentWidth; }

Drawing draw_array(const Contents& contents, int bottom, int top) {
  Drawing drawing;
  const int width = array_width(contents);
  for (int column = 0; column < contents.columns(); ++column) draw_column(drawing, contents, column, bottom, top);
  for (int segment = 0; segment < segments(contents); ++segment) draw_segment(drawing, segment, contents.rows());
  for (int x = 0; x <= width; x += kSegmentWidth) draw_taps(drawing, x, contents.rows(), top);
  drawing.wire(kMet1, {0, top}, {width, top}, 600);
  for (int row = 0; row < contents.rows(); ++row) {
    drawing.wire(kMet2, {0, track_y(row)}, {width - kStrapInset, track_y(row)}, kMet2Width);
  }
  return drawing;
}

}  // namespace hardwire::rom
