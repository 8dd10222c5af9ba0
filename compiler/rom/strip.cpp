// Places a strip's gates, and routes its nets. strip_drawing.cpp draws them.
#include "compiler/rom/strip.h"

#include <algorithm>

namespace hardwire::rom {
namespace {

constexpr int kStubPitch = 460;       // Between the pads of two vias.
constexpr int kBusPitch = 690;        // Between two lines of met3.
constexpr int kGateToTerminal = 240;  // Half the pitch of two poly contacts.
constexpr int kWeakGateToTerminal = 885;
constexpr int kDiffusionBreak = 520;  // Between two terminals that share no diffusion.
constexpr int kTapMargin = 50;        // A via2's pad is wider than a via1's.

}  // namespace

Strip::Strip(std::string prefix, std::set<Net> buses) : prefix_(std::move(prefix)), bus_nets_(std::move(buses)) {}

void Strip::nand(const std::vector<Net>& inputs, const Net& output) {
  // A gate that cannot share the previous one's supply is mirrored, so that the next can share its own.
  const bool mirrored = !can_share({.n = Channel{kGround, ""}, .p = Channel{kPower, ""}}) && !gates_.empty() &&
                        gates_.back().right_x == x_;
  const int count = static_cast<int>(inputs.size());
  const auto n_terminal = [&](int i) -> Net { return i == 0 ? kGround : i == count ? output : ""; };
  const auto p_terminal = [&](int i) -> Net { return i % 2 == 0 ? kPower : output; };
  for (int i = 0; i < count; ++i) {
    const int left = mirrored ? count - i : i, right = mirrored ? left - 1 : left + 1;
    add({inputs[std::min(left, right)], Channel{n_terminal(left), n_terminal(right)},
         Channel{p_terminal(left), p_terminal(right)}});
  }
}

void Strip::inverter(const Net& input, const Net& output, int fingers) {
  for (int finger = 0; finger < fingers; ++finger) {
    if (finger % 2 == 0) {
      add({input, Channel{kGround, output}, Channel{kPower, output}});
    } else {
      add({input, Channel{output, kGround}, Channel{output, kPower}});
    }
  }
}

void Strip::nmos(const Net& left, const Net& gate, const Net& right) { add({.net = gate, .n = Channel{left, right}}); }
void Strip::pmos(const Net& left, const Net& gate, const Net& right) { add({.net = gate, .p = Channel{left, right}}); }
void Strip::keeper(const Net& gate, const Net& held) {
  add({.net = gate, .p = Channel{kPower, held}, .is_weak = true});
}

int Strip::bus(const Net& net) {
  buses_.push_back({net, advance(kBusPitch, true)});
  plain_buses_.push_back(buses_.back());
  return x_;
}

void Strip::supplies() {
  for (const char* net : {kGround, kPower}) buses_.push_back({net, advance(kStubPitch, true)});
}

int Strip::advance(int distance, bool has_stub) {
  x_ += distance;
  if (has_stub) last_stub_x_ = x_ = std::max(x_, last_stub_x_ + kStubPitch);
  return x_;
}

// Whether the gate's left terminals can be the previous gate's right ones. The two rows have one stub between them.
bool Strip::can_share(const Gate& gate) const {
  if (gates_.empty() || gates_.back().right_x != x_) return false;
  const Gate& last = gates_.back();
  if (last.n && gate.n && last.n->right != gate.n->left) return false;
  if (last.p && gate.p && last.p->right != gate.p->left) return false;
  return last.signal(&Channel::right) == gate.signal(&Channel::left);
}

void Strip::add(Gate gate) {
  const bool shares = can_share(gate);
  const int step = gate.is_weak ? kWeakGateToTerminal : kGateToTerminal;
  gate.follows = shares && gates_.back().net == gate.net;
  gate.left_x = shares ? x_ : advance(kDiffusionBreak, gate.signal(&Channel::left).has_value());
  gate.x = advance(step, !gate.follows);
  if (!gate.follows && bus_nets_.contains(gate.net)) buses_.push_back({gate.net, x_});
  gate.right_x = advance(step, gate.signal(&Channel::right).has_value());
  gates_.push_back(gate);
}

std::optional<Net> Strip::Gate::signal(Net Channel::* side) const {
  for (const std::optional<Channel>& channel : {n, p}) {
    if (channel && is_signal((*channel).*side)) return (*channel).*side;
  }
  return std::nullopt;
}

// Where each net's track must reach.
std::map<Net, std::set<int>> Strip::stops() const {
  std::map<Net, std::set<int>> stops;
  for (const Gate& gate : gates_) {
    if (const auto net = gate.signal(&Channel::left)) stops[*net].insert(gate.left_x);
    if (const auto net = gate.signal(&Channel::right)) stops[*net].insert(gate.right_x);
    if (!gate.follows && !bus_nets_.contains(gate.net)) stops[gate.net].insert(gate.x);
  }
  for (const Bus& bus : plain_buses_) stops[bus.net].insert(bus.x);
  for (const auto& [net, end] : ends_) stops[net].insert(end.is_right ? length() : 0);
  for (const auto& [net, places] : taps_) stops[net].insert(places.begin(), places.end());
  std::erase_if(stops, [](const auto& entry) { return entry.second.size() < 2; });
  return stops;
}

// The left-edge algorithm, around the nets whose tracks are given.
std::map<Net, int> Strip::route() const {
  struct Span {
    bool is_free;
    int left, right;
    Net net;
    auto operator<=>(const Span&) const = default;
  };
  std::set<Span> spans;
  for (const auto& [net, places] : stops()) {
    const int margin = taps_.contains(net) ? kTapMargin : 0;
    spans.insert({!ends_.contains(net), *places.begin() - margin, *places.rbegin() + margin, net});
  }

  std::map<Net, int> tracks;
  std::map<int, std::vector<Span>> taken;
  for (const Span& span : spans) {
    const auto collides = [&](const Span& other) {
      return span.left < other.right + kStubPitch && other.left < span.right + kStubPitch;
    };
    int track = span.is_free ? 0 : ends_.at(span.net).track;
    while (span.is_free && std::ranges::any_of(taken[track], collides)) ++track;
    taken[track].push_back(span);
    tracks[span.net] = track;
  }
  return tracks;
}

}  // namespace hardwire::rom
