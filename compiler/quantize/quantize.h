// Turns a model's weights into a chip's ROM. docs/quantization.md explains the methods.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "compiler/interpret/balance.h"
#include "compiler/quantize/recipe.h"
#include "models/checkpoint/model.h"
#include "models/image/design.h"

namespace hardwire {

enum class QuantizeMethod {
  kNearest,     // Plain rounding to evenly spaced levels.
  kCalibrated,  // Fitted levels, and rounding errors compensated on calibration text.
  kRandom,      // Seeded weights, from the shape alone.
};

struct CalibrationText {
  std::string source;  // The text's file, for messages.
  std::string text;
};

struct QuantizeOptions {
  QuantizeMethod method = QuantizeMethod::kCalibrated;
  uint64_t seed = 0;                           // Of random weights, and of the text that a model samples.
  std::optional<CalibrationText> calibration;  // In place of text that the model samples.
  int tokens = 0;                              // To calibrate on. 0 for the default.
  bool moves_biases = true;                    // As measure_balance.
  std::filesystem::path work_folder;  // Where calibration saves its work. Created if needed; empty for a temporary one.
  int threads = 0;                    // 0 for all cores. The count never changes the result.
};

// Only calibration measures anything: the other methods get the default Recipe.
Recipe choose_recipe(const Model& model, const Architecture& arch, const QuantizeOptions& options);

// Writes the file `path` with every constant of the design's program. The same inputs give the same bytes.
// Returns the balance that is folded into the constants.
Balance write_rom(const Design& design, const Model& model, const QuantizeOptions& options,
                  const std::filesystem::path& path);

}  // namespace hardwire
