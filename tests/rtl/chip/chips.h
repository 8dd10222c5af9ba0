// Small compiled chips with seeded weights, and requests served on them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "models/image/image.h"
#include "models/numerics/rom.h"
#include "runtime/engine/engine.h"
#include "tests/support/files.h"

namespace hardwire::testing {

struct Geometry {
  std::string name, family, changes;
  std::vector<std::string> settings;  // On top of `mini`.
};

// Each is one Verilator build. The first is `mini` itself.
const std::vector<Geometry>& geometries();

// With these settings added.
Geometry with(Geometry geometry, const std::vector<std::string>& settings);

// With a host whose every access takes few cycles. That needs no other build.
inline Geometry with_near_host(const Geometry& geometry) {
  return with(geometry, {"pcie.latency_ns=10", "host.memory_latency_ns=5"});
}

struct Chip {
  explicit Chip(const Geometry& geometry, uint64_t weights_seed = 1);
  explicit Chip(const std::filesystem::path& checkpoint);

  TempFolder folder;
  Image image;
  const Design& design = image.design;
  Rom rom{image.rom_file(), design.program};
};

struct Reply {
  std::vector<int> tokens;
  std::vector<int64_t> gap_cycles;  // Between the times at which the host saw them.
  double first_token_cycles = 0;
  Finish finish = Finish::kLimit;
};

// Submits them all at once.
std::vector<Reply> serve(Bus& bus, const Design& design, const std::vector<Request>& requests);

// The same on the SystemC card, with the C++ model's values.
std::vector<Reply> serve_on_model(const Chip& chip, const std::vector<Request>& requests);

// A prompt that the seed gives. Odd seeds sample, and even ones are greedy.
Request seeded_request(const Design& design, uint64_t seed, int prompt_tokens, int max_tokens);

}  // namespace hardwire::testing
