// Steps that several command functions share. Front ends do not include this header.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/checkpoint/model.h"
#include "models/image/image.h"
#include "tools/api/architecture.h"
#include "tools/api/command.h"
#include "tools/measure/result.h"

namespace hardwire::api {

CommandResult succeeded(Result result);

// An option whose value may name a file or folder. An option that was not given has no path.
struct PathOption {
  std::string option;
  std::optional<std::string> path;
  OutputKind (*kind)() = nullptr;  // For an output: what it may replace, if that is known before the command runs.
};

// Refuses an output that cannot be written, or that would replace an input or another output. Call it before any long
// work, so that the work is not wasted.
void check_paths(const std::vector<PathOption>& inputs, const std::vector<PathOption>& outputs);

Architecture architecture_of(const ArchitectureOptions& options);

// Opens a MODEL argument, with the options' draft model.
Model open_with_draft(const std::string& model, const ArchitectureOptions& options);

// Opens a chip image. An older image gets today's floorplan, and a warning if that does not fit.
Image open_chip(const std::string& folder);

// Opens a DESIGN argument: a chip image, or a model, which is compiled from its shape into an image with no folder.
// The design follows the measured routing in `routing_file`, and so does the choice of its `auto` settings.
Image open_design(const std::string& design, const ArchitectureOptions& options,
                  const std::optional<std::string>& routing_file = {});

// The words that the chip loads for the PEFT adapter in `folder`.
std::vector<uint32_t> open_adapter(const Image& image, const std::string& folder);

// Refuses a chip image where a MODEL argument is needed.
void refuse_image(const std::string& model);

// Warns before a chip with random weights generates text.
void warn_of_random_weights(const Image& image);

}  // namespace hardwire::api
