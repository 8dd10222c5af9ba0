#include "compiler/rom/macro.h"

#include <algorithm>
#include <stdexcept>

#include "compiler/rom/array.h"
#include "compiler/rom/periphery.h"

namespace hardwire::rom {
namespace {

constexpr int kGap = 700;  // Between blocks, and between lines of met3.
constexpr int kBarWidth = 800, kBarPitch = 1000, kStrapWidth = 1600, kStrapPitch = 2000;
constexpr int kPinLength = 1200;

// The array's corner is the origin until the end. Bit lines end here, and the sense strips start below their jogs.
constexpr int kBitLineEnd = -650, kSenseTop = kBitLineEnd - (kColumnsPerBit + 1) * kRowPitch;

bool is_supply(const Net& net) { return net == kPower || net == kGround; }

// Ground is the inner of each pair of bars or straps.
int rank(const Net& supply) { return supply == kPower ? 1 : 0; }

Drawing stackable(const Strip& strip, int index) {
  for (const auto& [net, track] : strip.route()) {
    if (track >= kStripTracks) throw std::logic_error("a strip of the ROM has no track for " + net);
  }
  return strip.draw(index % 2 == 1);
}

class Assembly {
 public:
  explicit Assembly(const Contents& contents)
      : contents_(contents),
        decoder_(decoder_strip(contents, 0)),
        sense_(sense_strip(0)),
        control_(control_strip(contents)),
        left_(-kGap - decoder_.length()),
        right_(std::max(array_width(contents), left_ + control_.length())),
        top_(contents.rows() * kRowPitch + 1000) {}

  Drawing draw() && {
    drawing_ = draw_array(contents_, kBitLineEnd, top_);
    add_decoders();
    add_sense_strips();
    add_control();
    add_outputs();
    add_supplies();
    const Rect bounds = drawing_.bounds();
    Drawing macro;
    macro.place(drawing_, {-bounds.left, -bounds.bottom});
    return macro;
  }

 private:
  int top_bar_y(const Net& supply) const { return top_ + rank(supply) * kBarPitch; }
  int bottom_bar_y(const Net& supply) const { return control_y_ - (1 + rank(supply)) * kBarPitch; }
  int pin_top() const { return bottom_bar_y(kPower) - kGap; }
  std::pair<int, int> straps_x(const Net& supply) const {
    const int margin = kGap + kStrapWidth / 2 + rank(supply) * kStrapPitch;
    return {left_ - margin, right_ + margin};
  }

  void climb_to_met3(Point at) {
    drawing_.via1(at);
    drawing_.via2(at);
  }

  void add_riser(const Net& net, Point top) {
    climb_to_met3(top);
    control_.tap(net, top.x - left_);
    risers_.emplace_back(net, top);
  }

  void add_decoders() {
    for (int group = 0; group < contents_.groups(); ++group) {
      drawing_.place(stackable(decoder_strip(contents_, group), group), {left_, group * kStripHeight});
    }
    for (int row = 0; row < contents_.rows(); ++row) {
      drawing_.wire(kMet2, {-kGap, track_y(row)}, {0, track_y(row)}, kMet2Width);
    }
    for (const auto& [net, offset] : decoder_.buses()) {
      const Point end{left_ + offset, is_supply(net) ? top_bar_y(net) : -kGap};
      drawing_.wire(kMet1, {end.x, 0}, end, kStubWidth);
      is_supply(net) ? drawing_.via1(end) : add_riser(net, end);
    }
  }

  // A bit line goes down on li and sideways on met1, to reach its track of met2 without meeting its neighbours.
  void add_jog(int column) {
    const Point start{bit_line_x(column), kBitLineEnd};
    const Point corner{start.x, start.y - (1 + column % kColumnsPerBit) * kRowPitch};
    const Point end{column / kColumnsPerBit * kStripHeight + track_y(bit_line_track(column)), corner.y};
    drawing_.box(kMet1, around(start, kArrayLineWidth / 2, 145));
    drawing_.contact(kMcon, start);
    drawing_.wire(kLi, start, corner, kContact);
    drawing_.contact(kMcon, corner);
    drawing_.box(kMet1, around(corner, end, 160, 130));
    drawing_.via1(end);
    drawing_.wire(kMet2, end, {end.x, kSenseTop}, kMet2Width);
  }

  // The place nearest to the array that has room for another riser.
  int free_riser_x() const {
    int x = -kGap;
    const auto is_near = [&](const auto& riser) { return std::abs(riser.second.x - x) < kGap; };
    while (std::ranges::any_of(risers_, is_near)) x -= kGap / 2;
    return x;
  }

  void add_sense_strips() {
    for (int column = 0; column < contents_.columns(); ++column) add_jog(column);
    for (int bit = 0; bit < contents_.bits(); ++bit) {
      drawing_.place(stackable(sense_strip(bit), bit), {bit * kStripHeight, kSenseTop}, /*turned=*/true);
    }
    for (const auto& [net, offset] : sense_.buses()) {
      const int y = kSenseTop - offset;
      if (is_supply(net)) {
        const auto [left, right] = straps_x(net);
        drawing_.wire(kMet1, {left, y}, {right, y}, kStubWidth);
        for (const int x : {left, right}) climb_to_met3({x, y});
        continue;
      }
      // A net that crosses the strips more than once has one riser, from its first crossing.
      const auto riser = std::ranges::find(risers_, net, &std::pair<Net, Point>::first);
      const Point end{riser == risers_.end() ? free_riser_x() : riser->second.x, y};
      drawing_.wire(kMet1, end, {0, y}, kStubWidth);
      riser == risers_.end() ? add_riser(net, end) : climb_to_met3(end);
    }
  }

  void add_control() {
    const std::map<Net, int> tracks = control_.route();
    int height = kStripHeight + 2 * kGap;  // Two wells must lie this far apart.
    for (const auto& [net, track] : tracks) height = std::max(height, track_y(track) + kGap);
    control_y_ = kSenseTop - sense_.length() - kGap - height;
    drawing_.place(control_.draw(), {left_, control_y_});
    for (const auto& [net, top] : risers_) {
      drawing_.wire(kMet3, top, {top.x, control_y_ + track_y(tracks.at(net))}, kMet3Width);
    }

    const auto extend = [&](int offset, int y) {
      drawing_.wire(kMet1, {left_ + offset, control_y_}, {left_ + offset, y}, kStubWidth);
      drawing_.via1({left_ + offset, y});
    };
    for (const auto& [net, offset] : control_.buses()) {
      if (is_supply(net)) extend(offset, bottom_bar_y(net));
    }
    for (const Net& pin : input_pins(contents_)) {
      const int offset = std::ranges::find(control_.buses(), pin, &Strip::Bus::net)->x;
      extend(offset, pin_top() - 130);
      drawing_.pin(pin, Label::Kind::kInput, kMet2, pin_rect(left_ + offset, 160));
    }
  }

  Rect pin_rect(int x, int half_width) const {
    return around({x, pin_top()}, {x, pin_top() - kPinLength}, half_width, 0);
  }

  void add_outputs() {
    for (int bit = 0; bit < contents_.bits(); ++bit) {
      const Point end{bit * kStripHeight + track_y(kDataTrack), kSenseTop - sense_.length()};
      const Point via{end.x, end.y - kRowPitch};
      drawing_.wire(kMet2, end, via, kMet2Width);
      drawing_.via2(via);
      drawing_.wire(kMet3, via, {via.x, pin_top()}, kMet3Width);
      drawing_.pin(data_pin(bit), Label::Kind::kOutput, kMet3, pin_rect(via.x, kMet3Width / 2));
    }
  }

  void add_supplies() {
    for (const char* net : {kPower, kGround}) {
      const auto [left, right] = straps_x(net);
      for (const int x : {left, right}) {
        const Rect strap{x - kStrapWidth / 2, pin_top() - kPinLength, x + kStrapWidth / 2,
                         top_bar_y(kPower) + kBarWidth / 2};
        drawing_.pin(net, Label::Kind::kSupply, kMet3, strap);
      }
      for (const int y : {top_bar_y(net), bottom_bar_y(net)}) {
        drawing_.box(kMet2, around({left, y}, {right, y}, kStrapWidth / 2, kBarWidth / 2));
        for (const int x : {left - 400, left, left + 400, right - 400, right, right + 400}) drawing_.via2({x, y});
      }
    }
  }

  const Contents& contents_;
  const Strip decoder_, sense_;  // The first of each. The others have the same length and buses.
  Strip control_;
  const int left_, right_, top_;
  int control_y_ = 0;
  std::vector<std::pair<Net, Point>> risers_;  // Each line of met3 that goes down to the control strip, by its top.
  Drawing drawing_;
};

}  // namespace

Drawing draw_macro(const Contents& contents) { return Assembly(contents).draw(); }

}  // namespace hardwire::rom
