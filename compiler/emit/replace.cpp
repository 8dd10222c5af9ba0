#include "compiler/emit/replace.h"

#include <fmt/core.h>

#include <utility>

#include "compiler/quantize/work_folder.h"
#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/output.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

// From the cheapest to make again to the most expensive.
enum WeightsKind { kNone, kRandom, kNearest, kCalibrated };
constexpr const char* kKindNames[] = {"no weights", "random weights", "a checkpoint's weights, rounded to nearest",
                                      "a checkpoint's weights, calibrated"};

WeightsKind kind_of(const Provenance& provenance) {
  if (provenance.weights == "checkpoint") return provenance.method == "nearest" ? kNearest : kCalibrated;
  return provenance.weights == "random" ? kRandom : kNone;
}

// An empty value was not recorded, and differs from nothing.
bool differ(const std::string& one, const std::string& other) { return !one.empty() && !other.empty() && one != other; }

}  // namespace

ReplacementGuard::ReplacementGuard(const fs::path& path, fs::path work_folder)
    : path_(path), work_folder_(std::move(work_folder)) {
  // Resolved, as the draft's target is.
  if (const fs::path folder = fs::weakly_canonical(fs::absolute(path)); is_nonempty(folder)) {
    try {
      old_ = open_image(folder);
    } catch (const InputError& error) {
      refuse(error.what());
    }
  }
}

void ReplacementGuard::check_plan(const Image& image) const {
  const WeightsKind kind = kind_of(image.provenance);
  if (kind != kCalibrated && is_nonempty(work_folder_)) refuse_to_discard();
  if (!old_) return;
  const Provenance& was = old_->provenance;
  if (kind < kind_of(was)) {
    refuse(fmt::format("it holds {}, and the new image would hold {}", kKindNames[kind_of(was)], kKindNames[kind]));
  }
  if (was.weights == "checkpoint" && was.checkpoint.empty()) {
    refuse("it does not record which weights it holds, so it may be the image of another model");
  }
  // Where the weights can be compared they decide, since a model may be moved, or given other stop ids.
  const bool has_same_name = old_->design.model.name == image.design.model.name;
  const bool is_named_alike = has_same_name && !differ(old_->model_config, image.model_config) &&
                              !differ(was.revision, image.provenance.revision) &&
                              was.adapter == image.provenance.adapter;
  if (old_->design.model.parameters == image.design.model.parameters && (is_named_alike || !was.checkpoint.empty()))
    return;
  refuse(fmt::format("it is the image of another model, {}{}", excerpt(old_->design.model.name, 200),
                     has_same_name ? " with another config, revision or adapter" : ""));
}

void ReplacementGuard::check_weights(const Image& image, const Model& model, const QuantizeOptions& options) const {
  if (old_ && differ(old_->provenance.checkpoint, image.provenance.checkpoint)) {
    refuse(
        fmt::format("it is the image of another model, {} with other weights", excerpt(old_->design.model.name, 200)));
  }
  if (is_nonempty(work_folder_) && (options.work_folder != work_folder_ || !WorkFolder(model, options).resumes_all()))
    refuse_to_discard();
}

void ReplacementGuard::refuse(const std::string& why) const {
  throw InputError(fmt::format("will not replace {}: {}", path_.string(), why), "another -o, or --force");
}

void ReplacementGuard::refuse_to_discard() const {
  throw InputError(fmt::format("will not write {}: that would discard the calibration in progress in {}",
                               path_.string(), work_folder_.parent_path().string()),
                   "the command that began it, with any bit widths; another -o; or --force");
}

}  // namespace hardwire
