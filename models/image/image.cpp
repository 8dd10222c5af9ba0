#include "models/image/image.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "models/image/design_check.h"
#include "models/image/features.h"
#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/file.h"
#include "models/support/hash.h"
#include "models/support/json.h"
#include "models/support/output.h"
#include "models/support/text.h"

namespace hardwire {
namespace fs = std::filesystem;
namespace {

constexpr const char* kFormat = "hardwire-chip";
constexpr const char* kManifest = "manifest.json";
constexpr const char* kDesign = "design.json";
constexpr const char* kModel = "model.json";

constexpr size_t kMaxManifestBytes = kMiB;
constexpr size_t kMaxDesignBytes = 2048 * kMiB;  // Room for as many parts as a design may have.
constexpr size_t kMaxModelBytes = 32 * kMiB;
constexpr size_t kMaxFiles = 64;
constexpr size_t kMaxShownBytes = 200;

constexpr std::pair<const char*, std::string Provenance::*> kOptionalKeys[] = {
    {"revision", &Provenance::revision}, {"adapter", &Provenance::adapter}, {"checkpoint", &Provenance::checkpoint}};

// Gives `visit` the name of all but the manifest and the folders. It follows no link.
template <typename Visit>
void for_each_file(const fs::path& folder, const Visit& visit) {
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    const std::string name = entry.path().lexically_relative(folder).string();
    if ((entry.is_symlink() || !entry.is_directory()) && name != kManifest) visit(name);
  }
}

[[noreturn]] void damaged(const fs::path& file, const std::string& how) {
  throw InputError(fmt::format("{} is damaged: {}", file.string(), how), "remove the image, and compile it again");
}

// Throws unless `name` leads straight down from the folder to an ordinary file.
void check_inside(const fs::path& folder, const std::string& name) {
  const fs::path relative(name);
  if (relative.is_absolute() || name != relative.lexically_normal().string() || name.starts_with("..") ||
      name.find('\0') != std::string::npos) {
    damaged(folder / kManifest, excerpt(name, kMaxShownBytes) + " is not a plain path inside the image");
  }
  fs::path path = folder;
  std::error_code ignored;
  for (const fs::path& step : relative) {
    path /= step;
    if (!fs::exists(fs::symlink_status(path, ignored))) damaged(folder, excerpt(name, kMaxShownBytes) + " is missing");
    if (fs::is_symlink(path, ignored)) {
      throw InputError(path.string() + " is a symbolic link, and an image must hold its own files",
                       "copy the image with cp -rL");
    }
  }
  if (!fs::is_regular_file(path, ignored)) damaged(folder, name + " is not an ordinary file");
}

Json read_manifest(const fs::path& folder) {
  const fs::path path = folder / kManifest;
  std::error_code ignored;
  if (!fs::exists(path, ignored)) {
    const char* why = fs::exists(folder, ignored) ? "it has no manifest.json" : "it does not exist";
    throw InputError(fmt::format("{} is not a chip image: {}", folder.string(), why), "hardwire compile MODEL -o CHIP");
  }
  check_inside(folder, kManifest);
  Json manifest = parse_json(read_text(path, kMaxManifestBytes), path.string());
  if (!manifest.contains("format") || manifest["format"] != kFormat) {
    throw InputError(path.string() + " is not the manifest of a chip image", "hardwire compile MODEL -o CHIP");
  }
  return manifest;
}

// The version is checked first, because a newer one may have changed everything else.
void check_version(const fs::path& folder, const Json& version) {
  if (!version.is_number_unsigned() || version == 0) damaged(folder / kManifest, "its version is not a count from 1");
  if (version.get<uint64_t>() <= kImageVersion) return;
  throw InputError(fmt::format("{} has image format version {}, and this Hardwire reads up to version {}",
                               folder.string(), version.dump(), kImageVersion),
                   "a newer Hardwire");
}

void check_features(const fs::path& folder, const Json& manifest) {
  const std::set<std::string> supported = supported_features();
  std::vector<std::string> lacking;
  for (const std::string& feature : manifest.value("features", std::vector<std::string>())) {
    if (!supported.contains(feature)) lacking.push_back(feature);
  }
  if (lacking.empty()) return;
  throw InputError(fmt::format("{} needs features that this Hardwire lacks: {}", folder.string(),
                               excerpt(join(lacking), kMaxShownBytes)),
                   "a newer Hardwire");
}

void check_size(const fs::path& folder, const std::string& name, size_t bytes) {
  const size_t most = name == kDesign ? kMaxDesignBytes : name == kModel ? kMaxModelBytes : SIZE_MAX;
  if (bytes <= most) return;
  throw InputError(
      fmt::format("{} has {} bytes, and the limit is {} MiB", (folder / name).string(),
                  with_commas(static_cast<int64_t>(bytes)), with_commas(static_cast<int64_t>(most / kMiB))),
      "compile the chip again, with fewer tiles, banks or dies");
}

void check_file(const fs::path& folder, const std::string& name, const Json& expected) {
  check_inside(folder, name);
  const size_t bytes = fs::file_size(folder / name);
  check_size(folder, name, bytes);
  if (expected.at("bytes") != bytes) {
    damaged(folder / name,
            fmt::format("it has {} bytes, not {}", bytes, excerpt(expected["bytes"].dump(), kMaxShownBytes)));
  }
  if (expected.at("xxh3") != hash_file(folder / name)) damaged(folder / name, "its checksum is not the manifest's");
}

// Notes beside the files do no harm, but a file that would be read must be one that was checked.
void check_listed(const Image& image, const Json& files) {
  const auto require_listed = [&](const fs::path& path) {
    const std::string name = path.lexically_relative(image.folder).string();
    if (!files.contains(name)) damaged(image.folder, name + " is not in its manifest");
  };
  require_listed(image.folder / kDesign);
  if (image.provenance.weights != "none") require_listed(image.rom_file());
  std::error_code error;
  if (fs::exists(image.folded_gains_file(), error)) require_listed(image.folded_gains_file());
  if (!fs::exists(image.tokenizer_folder(), error)) return;
  for (const auto& entry : fs::directory_iterator(image.tokenizer_folder(), error)) {
    if (!entry.is_directory(error)) require_listed(entry.path());
  }
}

Provenance provenance_of(const fs::path& folder, const Json& manifest) {
  Provenance provenance{manifest.at("weights"), manifest.at("method")};
  for (const auto& [key, field] : kOptionalKeys) {
    provenance.*field = manifest.value(key, "");
    if (excerpt(provenance.*field, kMaxShownBytes) != provenance.*field) {
      damaged(folder / kManifest, fmt::format("its {} is not a short, plain text", key));
    }
  }
  const std::string &weights = provenance.weights, &method = provenance.method;
  const bool is_known = weights == "checkpoint" ? method == "nearest" || method == "calibrated"
                                                : (weights == "random" || weights == "none") && method.empty();
  if (!is_known) {
    damaged(folder / kManifest, fmt::format("'{}' by '{}' is no kind of weights", excerpt(weights, kMaxShownBytes),
                                            excerpt(method, kMaxShownBytes)));
  }
  return provenance;
}

AccuracyCheck check_of(const fs::path& folder, const Json& json) {
  const AccuracyCheck check{json.at("tokens"), json.at("kl_divergence"), json.at("largest_cause")};
  if (check.tokens < 1 || check.kl_divergence < 0 || std::ranges::count(kLossCauses, check.largest_cause) == 0)
    damaged(folder / kManifest, "its check is no result of a check");
  return check;
}

// The draft's manifest must be among the checked files, and it covers the draft's others.
void open_draft_model(Image& image, const Json& files) {
  const std::string manifest = (image.draft_folder() / kManifest).lexically_relative(image.folder).string();
  if (!files.contains(manifest)) damaged(image.folder, manifest + " is not in its manifest");
  image.set_draft(open_image(image.draft_folder()));
  check_speculation(image.design);
}

// Covers the manifest's other keys, and through their checksums every file.
std::string digest_of(Json manifest) {
  manifest.erase("identity");
  return hash_text(nlohmann::json(manifest).dump());
}

}  // namespace

void Image::set_draft(Image image) {
  draft = std::make_shared<const Image>(std::move(image));
  design.draft = {draft, &draft->design};
}

void Image::require_rom() const {
  if (provenance.weights != "none") return;
  throw InputError(folder.string() + " was compiled from a shape alone, so it has no weights",
                   "`hardwire sim` to time it, or compile it from a checkpoint or with --weights random");
}

void Image::require_tokenizer(const std::string& hint) const {
  if (!has_tokenizer())
    throw InputError(folder.string() + " has no tokenizer, as its model had no tokenizer.json", hint);
}

bool is_image(const fs::path& folder) {
  std::error_code ignored;
  const auto has = [&](const char* name) { return fs::exists(folder / name, ignored); };
  return has(kDesign) || (has(kManifest) && !has("config.json"));
}

Image open_image(const fs::path& folder) {
  const Json manifest = read_manifest(folder);
  try {
    check_version(folder, manifest.at("version"));
    check_features(folder, manifest);
    const Json& files = manifest.at("files");
    if (files.size() > kMaxFiles) {
      damaged(folder / kManifest, fmt::format("it lists {} files, and the limit is {}", files.size(), kMaxFiles));
    }
    for (const auto& [name, expected] : files.items()) check_file(folder, name, expected);
    const std::string identity = digest_of(manifest);
    if (manifest.at("identity") != identity) damaged(folder / kManifest, "its identity does not match its contents");

    Image image{.folder = folder, .provenance = provenance_of(folder, manifest)};
    check_listed(image, files);
    if (manifest.contains("check")) image.check = check_of(folder, manifest["check"]);
    image.version = manifest["version"];
    image.design =
        parse_design(read_text(folder / kDesign, kMaxDesignBytes), (folder / kDesign).string(), image.version);
    if (files.contains(kModel)) image.model_config = read_text(folder / kModel, kMaxModelBytes);
    image.design.identity = std::stoull(identity, nullptr, 16);
    if (image.design.arch.speculation.method == Speculation::kDraft) open_draft_model(image, files);
    return image;
  } catch (const Json::exception&) {
    damaged(folder / kManifest, "a key is missing, or has the wrong type");
  }
}

uint64_t seal_image(const Image& image) {
  write_file(image.folder / kDesign, to_text(image.design));
  if (!image.model_config.empty()) write_file(image.folder / kModel, image.model_config);
  Json manifest = {{"format", kFormat},
                   {"version", kImageVersion},
                   {"features", required_features(image.design.program)},
                   {"weights", image.provenance.weights},
                   {"method", image.provenance.method}};
  for (const auto& [key, field] : kOptionalKeys) {
    if (!(image.provenance.*field).empty()) manifest[key] = image.provenance.*field;
  }
  if (const auto& check = image.check) {
    manifest["check"] = {
        {"tokens", check->tokens}, {"kl_divergence", check->kl_divergence}, {"largest_cause", check->largest_cause}};
  }
  std::vector<std::string> names;
  for_each_file(image.folder, [&](const std::string& name) { names.push_back(name); });
  std::ranges::sort(names);
  for (const std::string& name : names) {
    const size_t bytes = fs::file_size(image.folder / name);
    check_size({}, name, bytes);
    manifest["files"][name] = {{"bytes", bytes}, {"xxh3", hash_file(image.folder / name)}};
  }
  const std::string identity = digest_of(manifest);
  manifest["identity"] = identity;
  write_file(image.folder / kManifest, to_text(manifest));
  return std::stoull(identity, nullptr, 16);
}

// The manifest's names are only compared. What is removed is the folder itself, and no link in it is followed.
OutputKind image_output() {
  const auto objection = [](const fs::path& path) -> std::string {
    Json manifest;
    try {
      manifest = read_manifest(path);
    } catch (const InputError&) {
      return "it is not a chip image";
    }
    std::string added;
    for_each_file(path, [&](const std::string& name) {
      if (!manifest["files"].contains(name)) added = name + " is not part of the chip image there";
    });
    return added;
  };
  return {.objection = objection, .is_folder = true, .resumes = true};
}

}  // namespace hardwire
