// The whole compiler, with no MLIR in sight. A design that breaks a physical limit throws DoesNotFit.
#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>

#include "compiler/emit/plan.h"
#include "compiler/import/model.h"
#include "compiler/quantize/quantize.h"
#include "models/image/image.h"

namespace hardwire {

inline constexpr int kAllTokens = std::numeric_limits<int>::max();

// The chip for a model, from its shape. Ids from `known_tokens` on are padding.
Design lower(const Model& model, const Architecture& arch, const Recipe& recipe = {}, int known_tokens = kAllTokens);

// The same without the checks, for studying a design that may not fit. misfits() says whether it does.
Design draft_design(const Model& model, const Architecture& arch, const Recipe& recipe = {},
                    int known_tokens = kAllTokens);

// The settings of the die that holds a design's draft model: the target's, with the same KV pages on a single stage.
Architecture draft_model_architecture(const Design& target);

// The IR as text, after the last pass of a dialect.
enum class Dialect { kLlm, kFabric };
std::string lower_to_text(const Model& model, const Architecture& arch, Dialect dialect, const Recipe& recipe = {},
                          int known_tokens = kAllTokens);

struct CompileOptions {
  std::optional<QuantizeOptions> weights;  // Without them the image has no ROM, and can only be timed.
  std::optional<Dialect> emit;
  bool force = false;  // Overrides ReplacementGuard. Even so, only an image is ever replaced.
  // Measures a chip that has a checkpoint's weights. A chip whose KL is above `max_kl` is not written.
  std::function<AccuracyCheck(const Image&)> check;
  std::optional<double> max_kl;
  BaseOptions base;
};

// Leaves out the checksum of the weights, which would need reading them.
Provenance provenance_of(const Model& model, const std::optional<QuantizeOptions>& weights = {});

// The image of a design that was compiled from the model's shape. It has no folder.
Image shape_image(const Model& model, Design design);

struct Compiled {
  Image image;
  std::string ir;  // What `emit` asked for.
  Recipe recipe;
  bool is_written = false;
};

// Writes a chip image at `path`. An earlier image there stays whole until the new image is complete. A hub model's
// weights and tokenizer are fetched only once the design is known to fit, and `path` to be writable.
Compiled compile(const Model& model, const Architecture& arch, CompileOptions options,
                 const std::filesystem::path& path);

}  // namespace hardwire
