// hardwire compile: compiles a model to a chip image, or prints its IR. docs/compile.md is the manual.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tools/api/architecture.h"
#include "tools/api/command.h"
#include "tools/api/limits.h"

namespace hardwire::api {

extern const Choice kWeights, kMethod, kEmit;
inline constexpr CountRange kCalibrationTokens{"--calibration-tokens", 1024, 1 << 20};
inline constexpr RealRange kMaxKl{"--max-kl", 0, 1000}, kHeadroom{"--headroom", 0, 4};

struct CompileOptions {
  std::string model;
  std::optional<std::string> output;  // The image folder. Only `emit` works without it.
  bool force = false;                 // Replace an image with better weights, or of another model.
  ArchitectureOptions architecture;
  std::optional<std::string> weights;            // kWeights. The default is the checkpoint, if there is one.
  std::optional<std::string> method;             // kMethod. The default is calibrated.
  std::optional<std::string> calibration;        // A text file. The default is text that the model samples.
  std::optional<int> calibration_tokens;         // kCalibrationTokens. The default depends on the model.
  std::optional<std::string> calibration_cache;  // A folder that keeps calibrations for later compiles.
  std::optional<double> max_kl;                  // kMaxKl. A chip that checks worse is not written.
  std::optional<std::string> base;               // A chip image, whose dies and settings the new chip takes.
  std::vector<std::string> headroom_for;         // Other models that the chip's base must take.
  std::optional<double> headroom;                // kHeadroom. The share to add to each of its memories.
  uint64_t seed = 0;
  std::optional<int> threads;       // kThreads. The default is all cores.
  std::optional<std::string> emit;  // kEmit. The result's text is then the IR.
};

CommandResult compile(const CompileOptions& options, const Observer& observer = {});

}  // namespace hardwire::api
