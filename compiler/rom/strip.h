// A row of CMOS gates in the gate-matrix style, from which all of the ROM's periphery is built.
//
// NMOS lie along the ground rail and PMOS along the power rail, and gates are placed from left to right as they are
// added. Each signal terminal gets a stub of met1 across the strip, and a track of met2 along it joins a net's stubs.
// A bus is a stub that spans the strip, so that it continues through a stack of like strips, every other one flipped.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "compiler/rom/drawing.h"

namespace hardwire::rom {

inline constexpr int kStripTracks = 8, kStripHeight = kStripTracks * kRowPitch;
inline constexpr int kStubWidth = 260;

constexpr int track_y(int track) { return track * kRowPitch + kRowPitch / 2; }

class Strip {
 public:
  struct Bus {
    Net net;
    int x = 0;
  };

  // A gate on one of the `buses` is a bus itself. The strip's own nets get `prefix` before their names.
  explicit Strip(std::string prefix, std::set<Net> buses = {});

  Net local(const std::string& name) const { return prefix_ + name; }

  void nand(const std::vector<Net>& inputs, const Net& output);
  void inverter(const Net& input, const Net& output, int fingers = 1);
  void nmos(const Net& left, const Net& gate, const Net& right);
  void pmos(const Net& left, const Net& gate, const Net& right);
  void keeper(const Net& gate, const Net& held);  // A PMOS that any NMOS overcomes.

  // Adds a bus that no transistor lies under, and returns its x. Such buses are far enough apart for met3.
  int bus(const Net& net);
  // Adds a bus for each rail. A rail is of li, so it needs one every few gates.
  void supplies();

  // Takes a net to the strip's left or right end, on a given track.
  void enter(const Net& net, int track) { ends_[net] = {track, false}; }
  void leave(const Net& net, int track) { ends_[net] = {track, true}; }
  // Takes a net to x, and up to met3 there.
  void tap(const Net& net, int x) { taps_[net].push_back(x); }

  int length() const { return x_ + kEndMargin; }
  const std::vector<Bus>& buses() const { return buses_; }

  // Each routed net's track. Tracks from kStripTracks up lie above the strip, which then cannot be stacked.
  std::map<Net, int> route() const;

  // A flipped strip has its power rail at the bottom. Its tracks and buses stay where they were.
  Drawing draw(bool flipped = false) const;

 private:
  static constexpr int kEndMargin = 460;

  // The nets on a transistor's two sides. A net with no name lies between two transistors in series, and has no
  // contact.
  struct Channel {
    Net left, right;
  };
  // One line of poly, over an NMOS, a PMOS or both.
  struct Gate {
    Net net;
    std::optional<Channel> n, p;
    bool is_weak = false;
    bool follows = false;  // The previous gate is on the same net, and li joins the two.
    int left_x = 0, x = 0, right_x = 0;

    std::optional<Net> signal(Net Channel::* side) const;  // The net that needs a stub on that side.
  };
  struct End {
    int track = 0;
    bool is_right = false;
  };

  static bool is_signal(const Net& net) { return !net.empty() && net != kPower && net != kGround; }

  void add(Gate gate);
  int advance(int distance, bool has_stub);
  bool can_share(const Gate& gate) const;
  std::map<Net, std::set<int>> stops() const;
  void draw_rails(Drawing& drawing) const;
  void draw_gate(Drawing& drawing, size_t index) const;
  void draw_wires(Drawing& drawing) const;

  std::string prefix_;
  std::set<Net> bus_nets_;
  std::vector<Gate> gates_;
  std::vector<Bus> buses_;
  std::vector<Bus> plain_buses_;  // Those from bus(), which are routed like stubs.
  std::map<Net, End> ends_;
  std::map<Net, std::vector<int>> taps_;
  int x_ = 0, last_stub_x_ = 0;
};

}  // namespace hardwire::rom
