// A chip image: the folder that the compiler writes and everything else reads. docs/image.md gives the format.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "models/image/design.h"

namespace hardwire {

struct OutputKind;

// Where the ROM's contents came from.
struct Provenance {
  std::string weights = "none";   // checkpoint, random or none.
  std::string method;             // nearest or calibrated, for a checkpoint.
  std::string revision, adapter;  // As in Model.
  std::string checkpoint;         // A checksum of the weights that were rounded, if the image records it.
};

// How far the chip's predictions lay from the float model's when it was compiled.
struct AccuracyCheck {
  int tokens = 0;
  double kl_divergence = 0;
  std::string largest_cause;  // One of kLossCauses.
};
inline constexpr const char* kLossCauses[] = {"weights", "activations", "kv", "tables"};

struct Image {
  std::filesystem::path folder;
  Design design;
  Provenance provenance;
  std::string model_config;            // Lets a study compile the same network again. An older image has none.
  int version = kImageVersion;         // As stored.
  std::shared_ptr<const Image> draft;  // Of design.draft. It is a whole image, in a folder of this one.
  std::optional<AccuracyCheck> check;  // Only of a chip with a checkpoint's weights.

  // Throws an InputError if the chip can only be timed.
  void require_rom() const;
  void require_tokenizer(const std::string& hint) const;
  bool has_tokenizer() const { return std::filesystem::exists(tokenizer_folder()); }
  std::filesystem::path rom_file() const { return folder / "rom.safetensors"; }
  std::filesystem::path tokenizer_folder() const { return folder / "tokenizer"; }
  std::filesystem::path draft_folder() const { return folder / "draft"; }
  // The factors that are folded into matrices which an adapter may change.
  std::filesystem::path folded_gains_file() const { return folder / "folded_gains.safetensors"; }

  void set_draft(Image image);
};

// Whether the folder holds an image, whole or not.
bool is_image(const std::filesystem::path& folder);

// Checks every file against the manifest.
Image open_image(const std::filesystem::path& folder);

// Writes the design and the config, and a manifest of them and of whatever else is in the image's folder. Returns its
// identity.
uint64_t seal_image(const Image& image);

// How an image is written: as a folder, which may replace only an image that has no foreign file in it.
OutputKind image_output();

}  // namespace hardwire
