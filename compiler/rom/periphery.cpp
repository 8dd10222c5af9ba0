#include "compiler/rom/periphery.h"

#include <fmt/core.h>

#include "compiler/rom/array.h"

namespace hardwire::rom {
namespace {

// `read` is the clock, gated by the enable. The precharge ends just after it rises, and starts just after it falls.
constexpr const char *kRead = "read", *kPrechargeN = "precharge_n";

Net column_select(int column) { return fmt::format("column_select_{}", column); }
Net row_select(int row) { return fmt::format("row_select_{}", row); }  // High only during a read.

// High when the latched address has `value` in that bit.
Net address_is(int bit, bool value) { return fmt::format("address_{}_is_{:d}", bit, value); }

// The nets that are all high when `count` bits of the address, from `first` up, equal `value`.
std::vector<Net> match(int first, int count, int value) {
  std::vector<Net> nets(count);
  for (int bit = 0; bit < count; ++bit) nets[bit] = address_is(first + bit, (value >> bit & 1) != 0);
  return nets;
}

void and_gate(Strip& strip, const std::vector<Net>& inputs, const Net& output, int fingers) {
  strip.nand(inputs, output + "_n");
  strip.inverter(output + "_n", output, fingers);
}

// A latch of four NANDs, which follows `input` while `open` is high.
void latch(Strip& strip, const Net& input, const Net& open, const Net& high, const Net& low) {
  const Net set_n = high + "_set_n", reset_n = high + "_reset_n";
  strip.nand({open, input}, set_n);
  strip.nand({open, set_n}, reset_n);
  strip.nand({low, set_n}, high);
  strip.nand({high, reset_n}, low);
}

// An even number of fingers, so that a driver ends in its supplies: two for each `per_pair` of its loads.
int fingers_for(int loads, int per_pair) { return 2 * static_cast<int>(ceil_div(loads, per_pair)); }

}  // namespace

Net data_pin(int bit) { return fmt::format("data_o[{}]", bit); }

std::vector<Net> input_pins(const Contents& contents) {
  std::vector<Net> pins = {"clk_i", "enable_i"};
  for (int bit = 0; bit < contents.address_bits(); ++bit) pins.push_back(fmt::format("address_i[{}]", bit));
  return pins;
}

Strip decoder_strip(const Contents& contents, int group) {
  std::set<Net> buses;
  for (int row = 0; row < kRowsPerGroup; ++row) buses.insert(row_select(row));
  Strip strip(fmt::format("group_{}_", group), buses);

  constexpr int kFirstBit = kColumnBits + kRowBits;
  std::vector<Net> inputs;
  if (contents.groups() > 1) {
    for (int bit = kFirstBit; bit < contents.address_bits(); ++bit) {
      for (const bool value : {false, true}) strip.bus(address_is(bit, value));
    }
    inputs = {strip.local("select")};
    and_gate(strip, match(kFirstBit, contents.address_bits() - kFirstBit, group), inputs[0], 2);
  }
  inputs.emplace_back();
  for (int row = 0; row < kRowsPerGroup; ++row) {
    if (row % 4 == 0) strip.supplies();
    const Net line = word_line(group * kRowsPerGroup + row);
    inputs.back() = row_select(row);
    and_gate(strip, inputs, line, fingers_for(contents.bits(), 32));
    strip.leave(line, row);
  }
  strip.supplies();
  return strip;
}

Strip sense_strip(int bit) {
  std::set<Net> buses = {kRead, kPrechargeN};
  for (int column = 0; column < kColumnsPerBit; ++column) buses.insert(column_select(column));
  Strip strip(fmt::format("bit_{}_", bit), buses);
  const Net sense = strip.local("sense"), reset_n = strip.local("reset_n");
  const Net one = strip.local("one"), zero = strip.local("zero");

  strip.supplies();
  for (int column = 0; column < kColumnsPerBit; column += 2) {
    const Net first = bit_line(bit * kColumnsPerBit + column), second = bit_line(bit * kColumnsPerBit + column + 1);
    strip.enter(first, bit_line_track(column));
    strip.enter(second, bit_line_track(column + 1));
    strip.nmos(sense, column_select(column), first);
    strip.pmos(first, kPrechargeN, kPower);
    strip.pmos(kPower, kPrechargeN, second);
    strip.nmos(second, column_select(column + 1), sense);
  }
  strip.pmos(sense, kPrechargeN, kPower);
  // A read first resets the latch, and the sense node sets it by falling. Until then, the keeper holds that node up
  // against the column's leakage, however slow the clock.
  strip.keeper(reset_n, sense);
  strip.supplies();
  strip.nand({kRead, sense}, reset_n);
  strip.nand({zero, sense}, one);
  strip.nand({one, reset_n}, zero);
  strip.inverter(zero, data_pin(bit), 2);
  strip.supplies();
  strip.leave(data_pin(bit), kDataTrack);
  return strip;
}

Strip control_strip(const Contents& contents) {
  Strip strip("control_");
  const std::vector<Net> pins = input_pins(contents);
  const int bits = contents.bits();
  const auto latch_pin = [&](const Net& pin, const Net& high, const Net& low) {
    strip.supplies();
    strip.bus(pin);
    latch(strip, pin, "open", high, low);
  };
  const auto latch_address = [&](int bit) {
    const Net one = address_is(bit, true), zero = address_is(bit, false);
    if (bit < kColumnBits + kRowBits) return latch_pin(pins[2 + bit], one, zero);
    latch_pin(pins[2 + bit], zero + "_n", one + "_n");
    for (const Net& net : {one, zero}) strip.inverter(net + "_n", net, fingers_for(contents.groups(), 32));
  };

  for (int bit = kColumnBits; bit < contents.address_bits(); ++bit) latch_address(bit);
  for (int row = 0; row < kRowsPerGroup; ++row) {
    if (row % 2 == 0) strip.supplies();
    std::vector<Net> inputs = match(kColumnBits, kRowBits, row);
    inputs.emplace_back(kRead);
    and_gate(strip, inputs, row_select(row), fingers_for(contents.groups(), 16));
  }

  latch_pin(pins[1], "enabled", "disabled");
  strip.bus(pins[0]);
  and_gate(strip, {"enabled", pins[0]}, "start", 2);
  strip.inverter("start", "start_late_n", fingers_for(bits, 64));
  strip.supplies();
  strip.inverter("start_late_n", kRead, 2 + fingers_for(bits, 16));
  strip.inverter(kRead, "precharge", fingers_for(bits, 16));
  strip.supplies();
  strip.inverter("precharge", kPrechargeN, fingers_for(bits, 6));
  strip.supplies();
  // The latches open only once the precharge has begun. A new column that met a discharged bit line would set the
  // output.
  strip.inverter(pins[0], "clk_n");
  strip.inverter(kPrechargeN, "precharging");
  and_gate(strip, {"precharging", "clk_n"}, "open", 4);

  for (int bit = 0; bit < kColumnBits; ++bit) latch_address(bit);
  for (int column = 0; column < kColumnsPerBit; ++column) {
    if (column % 2 == 0) strip.supplies();
    and_gate(strip, match(0, kColumnBits, column), column_select(column), fingers_for(bits, 32));
  }
  strip.supplies();
  return strip;
}

}  // namespace hardwire::rom
