// Units and separators in the numbers of an architecture, a technology or --set.
#include "models/settings/units.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "models/presets/presets.h"
#include "models/settings/settings.h"
#include "models/support/file.h"
#include "tests/models/settings/architecture_file.h"

namespace hardwire {
namespace {

using ::testing::FieldsAre;
using ::testing::HasSubstr;

using Units = ArchitectureFile;

TEST_F(Units, ValueIsConvertedWithinItsDimension) {
  const std::tuple<const char*, const char*, const char*, double> cases[] = {
      {"link.gbytes_per_s", "100", "Gbit/s", 12.5},
      {"link.gbytes_per_s", "100", "Gbps", 12.5},
      {"link.gbytes_per_s", "100", "GB/s", 100},
      {"hbm.gbytes_per_s", "4.8", "TB/s", 4800},
      {"hbm.gbytes", "80", "GiB", 85.89934592},
      {"clock_mhz", "1.1", "GHz", 1100},
      {"clock_mhz", "1.000", "GHz", 1000},
      {"link.latency_ns", "0.3", "\u00b5s", 300},
      {"link.latency_ns", "0.3", "\u03bcs", 300},
      {"link.packet_bytes", "512", "bits", 64},
      {"technology.rom_mbit_per_mm2", "8", "MB/mm^2", 64},
      {"technology.rom_mbit_per_mm2", "60", "bit/um2", 60},
      {"technology.logic_mtransistors_per_mm2", "90", "MTr/mm2", 90},
      {"technology.defects_per_cm2", "0.001", "defects / mm²", 0.1},
      {"technology.rom_pj_per_bit", "160", "fJ/B", 0.02},
      {"technology.wire_fj_per_bit_mm", "0.5", "pJ/bit/cm", 50},
      {"technology.nominal_v", "800", "mV", 0.8},
      {"technology.mask_set_usd", "15", "M USD", 15e6},
      {"cost.usd_per_kwh", "120", "$/MWh", 0.12},
      {"cost.utilization", "80", "%", 0.8},
      {"cost.lifetime_years", "18", "months", 1.5},
      {"power.cap_w", "2.5", "kW", 2500},
      {"power.cap_w", "none", "kW", 0},
  };
  for (const auto& [key, value, unit, expected] : cases) {
    const Architecture arch = load(fmt::format("{}: {{value: {}, unit: '{}'}}", key, value, unit));
    EXPECT_EQ(find_setting(key)->get(arch), expected) << key << " in " << unit;
  }
}

TEST_F(Units, RangeIsConvertedWithItsValueInEveryKindOfFile) {
  const std::string mapping = "{unit: Gbit/s, range: [80, 160], value: 100}";
  write_file(folder / "link.yaml", "extends: cxl\ngbytes_per_s: " + mapping);
  for (const Architecture& arch : {load("link.gbytes_per_s: " + mapping), load("link.kind: link.yaml"),
                                   load("", {"link.gbytes_per_s=100", "link.gbytes_per_s.unit=Gbit/s",
                                             "link.gbytes_per_s.range.0=80", "link.gbytes_per_s.range.1=160"})}) {
    EXPECT_EQ(arch.link.gbytes_per_s, 12.5);
    EXPECT_THAT(arch.evidence.at("link.gbytes_per_s"), FieldsAre("GB/s", 10, 20, "U", "Set by the user"));
  }
  write_file(folder / "node.yaml", "extends: n5\nrom_pj_per_bit: {value: 20, unit: fJ/bit}");
  EXPECT_EQ(load("technology.node: node.yaml").technology.rom_pj_per_bit, 0.02);
  // A unit belongs to the numbers beside it, and not to those that replace them.
  EXPECT_EQ(load("link.gbytes_per_s: " + mapping, {"link.gbytes_per_s=50"}).link.gbytes_per_s, 50);
}

TEST_F(Units, AnyOtherIsRefusedWithBothNamed) {
  EXPECT_THAT(refusal("link.gbytes_per_s: {value: 32, unit: GT/s}"),
              HasSubstr("chip.yaml:1: link.gbytes_per_s is given in GT/s, which cannot be converted to GB/s"));
  EXPECT_THAT(refusal("power.temperature_c: {value: 100, unit: K}"),
              HasSubstr("in K, which cannot be converted to °C"));
  EXPECT_THAT(refusal("cost.host_usd: {value: 1, unit: EUR}"), HasSubstr("in EUR, which cannot be converted to USD"));
  EXPECT_THAT(refusal("link.packet_bytes: {value: 1, unit: KB}"),
              HasSubstr("in KB, which cannot be converted to bytes"));
  EXPECT_THAT(refusal("seed: {value: 1, unit: k}"), HasSubstr("seed is given in k, and has no unit"));
  EXPECT_THAT(refusal("clock_mhz: {value: 900, unit: GHz}"),
              HasSubstr("converted from GHz to MHz: clock_mhz is 900000"));
  EXPECT_THAT(refusal("clock_mhz: 900", {"clock_mhz.unit=GHz"}), HasSubstr("is in MHz, and the unit GHz has no value"));
}

// Presets are not converted when they are read.
TEST(PresetUnits, AreThoseOfTheKeys) {
  int units = 0;
  for (const char* kind : {"arch", "technology", "link"}) {
    for (const std::string& name : preset_names(kind)) {
      for (const YamlEntry& entry : parse_yaml(std::string(preset_text(kind, name).value()), name)) {
        if (!entry.key.ends_with(".unit")) continue;
        const std::string key = std::string(kind) + "." + entry.key.substr(0, entry.key.rfind('.'));
        EXPECT_EQ(entry.value, unit_of(key)) << entry.where;
        ++units;
      }
    }
  }
  EXPECT_GT(units, 50);
}

TEST(StoredUnits, AreNeverConverted) {
  for (const char* unit : {"Gbit/s", "furlongs"}) {
    Json stored = to_json(default_architecture());
    stored["link"]["gbytes_per_s"] = {{"value", 100}, {"unit", unit}, {"range", {80, 160}}};
    stored["cost"]["host_usd"] = 9.346;
    const Architecture arch = architecture_from_json(stored, "image");
    EXPECT_EQ(arch.link.gbytes_per_s, 100);
    EXPECT_THAT(arch.evidence.at("link.gbytes_per_s"), FieldsAre("GB/s", 80, 160, "U", "Set by the user"));
    EXPECT_EQ(arch.cost.host_usd, 9.346);
  }
}

using Separators = Units;

TEST_F(Separators, PointThatMayGroupThousandsIsRefused) {
  EXPECT_THAT(refusal("cost.volume: 10.000"),
              HasSubstr("chip.yaml:1: cost.volume is 10.000, which is ambiguous: it may mean 10000 or 10"));
  EXPECT_THAT(refusal("", {"cost.volume=10.000"}), HasSubstr("--set: cost.volume is 10.000, which is ambiguous"));
  for (const char* text : {"fabric.lanes: 262.144", "link.latency_ns: 1.500", "technology.wafer_usd: 9.346",
                           "cost.host_usd: {value: 8000, range: [4.000, 16000]}"}) {
    EXPECT_THAT(refusal(text), HasSubstr("is ambiguous")) << text;
  }
}

TEST_F(Separators, PointThatCanOnlyBeDecimalIs) {
  EXPECT_EQ(load("kv.bits: 8.000").kv.bits, 8);
  EXPECT_EQ(load("cost.pue: 1.250").cost.pue, 1.25);
  EXPECT_EQ(load("link.gbytes_per_s: 3.125").link.gbytes_per_s, 3.125);
  EXPECT_EQ(load("link.latency_ns: 0.500").link.latency_ns, 0.5);
  EXPECT_EQ(load("cost.volume: 1000.000").cost.volume, 1000);
}

TEST_F(Separators, CommaInANumberIsNeverRead) {
  for (const char* value :
       {"57,8", "{value: 57,8}", "[57,8, 70,5]", "{value: 60, range: [57,8, 70,5]}", "{value: 57, range: [57,8]}"}) {
    EXPECT_THAT(refusal(fmt::format("technology.rom_mbit_per_mm2: {}", value)),
                HasSubstr("technology.rom_mbit_per_mm2 is "))
        << value;
  }
}

}  // namespace
}  // namespace hardwire
