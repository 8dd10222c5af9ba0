// The settings that describe a chip. settings.cpp declares each one's key, range and meaning.
#pragma once

#include <string>
#include <vector>

#include "models/chip/technology.h"
#include "models/numerics/format.h"

namespace hardwire {

struct Architecture {
  std::string name;  // The preset or file that it came from.
  double clock_mhz = 0;
  Technology technology;
  struct {
    int lanes = 0, stages = 0, wave_tokens = 0;
  } fabric;
  struct {
    int outputs = 0;
  } tile;
  struct {
    int bits = 0, high_bits = 0, code_bits = 0;
    double high_share = 0;
  } weights;
  struct {
    int width = 0;
  } vector;
  struct {
    int tokens = 0, bits = 0, banks = 0;
  } kv;
  struct {
    int candidates = 0, width = 0;
  } sampler;
  struct {
    double max_area_mm2 = 0;
    int count = 0;
  } die;
  struct {
    int generation = 0, lanes = 0, max_payload_bytes = 0, header_credits = 0, data_credits = 0;
    double latency_ns = 0;  // One way, from the sender's transaction layer to the receiver's.
  } pcie;
  struct {
    int slots = 0;  // Requests that the card holds at once.
    double memory_latency_ns = 0, interrupt_latency_ns = 0;
  } host;

  int tile_lanes() const { return kBlockSize * tile.outputs; }
};

inline constexpr const char* kDefaultArchitecture = "hc1";

// A preset or a YAML file, then each KEY=VALUE of `overrides`. Every setting is checked.
Architecture load_architecture(const std::string& name_or_file, const std::vector<std::string>& overrides = {});

// The same from the default preset, even if a file has its name.
Architecture default_architecture(const std::vector<std::string>& overrides = {});

}  // namespace hardwire
