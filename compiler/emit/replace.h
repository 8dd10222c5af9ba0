// What a compile may not destroy unless it is forced to: weights, another model's image, or a calibration in progress.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "compiler/quantize/quantize.h"
#include "models/image/image.h"

namespace hardwire {

// Each check throws an InputError that names the loss.
class ReplacementGuard {
 public:
  // `path` is free, an empty folder or an image. `work_folder` is that of its draft.
  ReplacementGuard(const std::filesystem::path& path, std::filesystem::path work_folder);

  // Needs only the new image's design, config and kind of weights, so it can run before any weights are fetched.
  void check_plan(const Image& image) const;
  // Needs the new image's whole provenance, with the checksum of its weights.
  void check_weights(const Image& image, const Model& model, const QuantizeOptions& options) const;

 private:
  [[noreturn]] void refuse(const std::string& why) const;
  [[noreturn]] void refuse_to_discard() const;

  std::filesystem::path path_, work_folder_;
  std::optional<Image> old_;
};

}  // namespace hardwire
