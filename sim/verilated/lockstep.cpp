#include "sim/verilated/lockstep.h"

#include <fmt/core.h>

#include <algorithm>

#include "models/numerics/experts.h"
#include "models/support/temp_folder.h"
#include "rtl/export/command.h"
#include "sim/execute/executor.h"
#include "sim/execute/operations.h"

namespace hardwire {
namespace {

UnitValue value_of(const BufferValue& buffer) { return {buffer.wide, buffer.blocks, buffer.candidates}; }

void expect_equal(const char* what, size_t index, int64_t rtl, int64_t model) {
  if (rtl == model) return;
  throw RtlFailure(
      fmt::format("{} is {} in the RTL, and {} in the model", fmt::format(fmt::runtime(what), index), rtl, model));
}

// A lane is an index into the instruction's result.
void expect_equal(const UnitValue& rtl, const UnitValue& model) {
  for (size_t i = 0; i < model.wide.size(); ++i) expect_equal("lane {}", i, rtl.wide.at(i), model.wide[i]);
  for (size_t i = 0; i < model.blocks.size(); ++i) {
    const Block& block = rtl.blocks.at(i);
    expect_equal("the exponent of lane {}", i * kBlockSize, block.exponent, model.blocks[i].exponent);
    for (size_t j = 0; j < kBlockSize; ++j) {
      expect_equal("lane {}", i * kBlockSize + j, block.values[j], model.blocks[i].values[j]);
    }
  }
  for (size_t i = 0; i < model.candidates.size(); ++i) {
    expect_equal("the id in lane {}", i, rtl.candidates.at(i).id, model.candidates[i].id);
    expect_equal("the logit in lane {}", i, rtl.candidates[i].logit, model.candidates[i].logit);
  }
}

void expect_equal(const UnitRoute& rtl, const UnitRoute& model) {
  for (size_t i = 0; i < model.experts.size(); ++i) {
    expect_equal("the expert in lane {}", i, rtl.experts.at(i), model.experts[i]);
    expect_equal("the weight in lane {}", i, rtl.weights.at(i), model.weights[i]);
  }
}

}  // namespace

Lockstep::Lockstep(const Design& design, const Rom& rom, Executor& executor, const std::set<Unit>& units,
                   const RtlOptions& options)
    : design_(design), executor_(executor) {
  // Every stage is checked against the RTL's limits before the first build, which may take minutes.
  std::map<std::pair<int, Unit>, RtlModule> modules;
  for (int stage = 0; stage < std::ssize(design.stages); ++stage) {
    for (const Unit unit : units) {
      if (std::ranges::count(design.instructions_of(stage), unit, &Instruction::unit) == 0) continue;
      modules[{stage, unit}] = unit_module(design, stage, unit);
    }
  }
  for (const auto& [place, module] : modules) {
    const auto [stage, unit] = place;
    const TempFolder scratch;
    RtlOptions own = options;
    if (options.rom_folder.empty()) write_unit_roms(design, rom, stage, unit, own.rom_folder = scratch.path());
    if (!options.waves.empty() && modules.size() > 1) {
      own.waves.replace_filename(fmt::format("{}-stage{}-{}{}", options.waves.stem().string(), stage,
                                             kRtlUnitNames[static_cast<int>(unit)],
                                             options.waves.extension().string()));
    }
    benches_[place] = std::make_unique<UnitBench>(design, module, own);
  }
}

void Lockstep::issue(int instruction, const WaveToken& token) {
  const Instruction& source = design_.program.instructions[instruction];
  const auto bench = benches_.find({stage_of(design_, instruction), source.unit});
  if (bench == benches_.end()) return executor_.issue(instruction, token.values);
  try {
    compare(*bench->second, instruction, token);
  } catch (const RtlFailure& failure) {
    benches_.clear();  // The rest of the wave is still issued.
    throw RtlFailure(fmt::format("co-simulation failed at token {}, {}, {} unit ({}): {}", token.position,
                                 source.layer < 0 ? "outside the layers" : fmt::format("layer {}", source.layer),
                                 kRtlUnitNames[static_cast<int>(source.unit)], source.name, failure.what()));
  }
}

void Lockstep::compare(UnitBench& bench, int instruction, const WaveToken& token) {
  const Instruction& source = design_.program.instructions[instruction];
  const TokenValues& values = *token.values;
  UnitCommand command{instruction, {}, values.id, values.position, token.slot, values.pages, values.sampling};
  executor_.flush();
  for (const int input : source.inputs) command.operands.push_back(value_of(values.buffers[input]));
  executor_.issue(instruction, token.values);
  executor_.flush();

  UnitRoute route;
  if (source.experts > 0) route.experts = values.experts;
  if (source.opcode == Opcode::kRoute || source.opcode == Opcode::kCombine) {
    route.weights = expert_weights(command.operands[1].wide, route.experts, source.router);
  }
  if (source.opcode != Opcode::kRoute) command.route = route;

  const UnitResult result = bench.run(command);
  if (source.opcode == Opcode::kRoute) {
    expect_equal(result.route, route);
  } else if (source.output >= 0) {
    expect_equal(result, value_of(values.buffers[source.output]));
  } else {
    expect_equal("the token in lane {}", 0, result.sampled, executor_.sampled(values));
  }
  ++compared_;
}

}  // namespace hardwire
