// Runs chosen units as RTL beside the C++ model, and compares every value and cycle count.
//
//   Lockstep lockstep(design, rom, executor, {Unit::kTiles});
//   System system(design, &executor, nullptr, &lockstep);
#pragma once

#include <map>
#include <set>
#include <utility>

#include "sim/card/unit_checker.h"
#include "sim/verilated/unit_bench.h"

namespace hardwire {

class Executor;

// The names that `run --rtl` takes, in the order of Unit.
inline constexpr const char* kRtlUnitNames[kUnitCount] = {"tile", "vector", "attention", "sampler"};

class Lockstep : public UnitChecker {
 public:
  // Writes the ROM files, unless `options` names a folder that has them. With several models, each model's waves go in
  // a file named for its stage and unit. The design and the executor must outlive the Lockstep.
  Lockstep(const Design& design, const Rom& rom, Executor& executor, const std::set<Unit>& units,
           const RtlOptions& options = {});

  // The first difference is an RtlFailure that names the token, layer, unit and lane.
  void issue(int instruction, const WaveToken& token) override;

  int64_t compared() const { return compared_; }  // Instructions so far.

 private:
  void compare(UnitBench& bench, int instruction, const WaveToken& token);

  const Design& design_;
  Executor& executor_;
  std::map<std::pair<int, Unit>, std::unique_ptr<UnitBench>> benches_;  // By stage and unit.
  int64_t compared_ = 0;
};

}  // namespace hardwire
