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

// As a user names them, in the order of Unit.
inline constexpr const char* kBlockNames[kUnitCount] = {"tile", "vector", "attention", "sampler"};

class Lockstep : public UnitChecker {
 public:
  // It writes the ROM files, unless `options` names a folder of them. With several models, each one's waves go in a
  // file named for its stage and block. The design and the executor must outlive it.
  Lockstep(const Design& design, const Rom& rom, Executor& executor, const std::set<Unit>& units,
           const RtlOptions& options = {});

  // The first difference is an RtlFailure that names the token, layer, block and lane.
  void issue(int instruction, const WaveToken& token) override;

  int64_t compared() const { return compared_; }  // Instructions so far.

 private:
  void compare(UnitBench& bench, int instruction, const WaveToken& token);

  const Design& design_;
  Executor& executor_;
  std::map<std::pair<int, Unit>, std::unique_ptr<UnitBench>> benches_;  // By stage.
  int64_t compared_ = 0;
};

}  // namespace hardwire
