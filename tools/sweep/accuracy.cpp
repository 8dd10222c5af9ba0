#include "tools/sweep/accuracy.h"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/emit/compile.h"
#include "models/checkpoint/weight_files.h"
#include "models/settings/settings.h"
#include "models/support/error.h"
#include "models/support/hash.h"
#include "models/support/text.h"
#include "models/tokenizer/tokenizer.h"
#include "tools/eval/evaluate.h"

namespace hardwire::sweep {
namespace {

constexpr std::pair<const char*, Measured Accuracy::*> kResults[] = {
    {"accuracy.perplexity", &Accuracy::perplexity},
    {"accuracy.reference_perplexity", &Accuracy::reference_perplexity},
    {"accuracy.perplexity_ratio", &Accuracy::perplexity_ratio},
    {"accuracy.kl_divergence", &Accuracy::kl_divergence},
    {"accuracy.top1_agreement", &Accuracy::top1_agreement}};

// The settings that decide the ROM's contents, as --set takes them.
std::vector<std::string> quantization(const Architecture& arch) {
  const auto& weights = arch.weights;
  const int high_bits = std::max(weights.high_bits, weights.bits);
  return {fmt::format("weights.bits={}", weights.bits),
          fmt::format("weights.high_bits={}", high_bits),
          fmt::format("weights.high_share={}", high_bits == weights.bits ? 0 : weights.high_share),
          fmt::format("weights.code_bits={}", weights.code_bits),
          fmt::format("weights.trellis={}", weights.trellis),
          fmt::format("kv.rotate_keys={}", arch.kv.rotate_keys),
          weights.budget_bits > kNoBudget ? fmt::format("weights.budget_bits={}", weights.budget_bits)
                                          : "weights.budget_bits=none"};
}

std::string prefix(int kv_bits) { return fmt::format("{}:", kv_bits); }

}  // namespace

AccuracyEvaluator::AccuracyEvaluator(Model model, const AccuracySettings& settings, std::set<int> kv_bits)
    : model_(std::move(model)), calibrated_(settings.calibrated), kv_bits_(std::move(kv_bits)) {
  const Checkpoint usable(model_);
  const Tokenizer tokenizer(model_.folder);
  const int context =
      settings.context > 0 ? settings.context : std::clamp(model_.shape.max_positions, 2, kDefaultContext);
  windows_ = read_windows(tokenizer, settings.text, context, settings.max_windows);

  std::string inputs = calibrated_ ? "calibrated" : "nearest";
  for (const int bits : kv_bits_) inputs += prefix(bits);
  for (const Window& window : windows_) inputs += hash_bytes(std::as_bytes(std::span(window)));
  for (const std::string& name : list_folder(model_.folder)) {
    if (name.ends_with(".safetensors") || name.ends_with(".json")) inputs += name + hash_file(model_.folder / name);
  }
  if (model_.source) inputs += model_.config + usable.check_values();  // The folder has no weights then.
  digest_ = hash_text(inputs);
}

std::vector<std::string> AccuracyEvaluator::result_keys() {
  std::vector<std::string> keys;
  keys.reserve(std::size(kResults));
  for (const auto& [key, figure] : kResults) keys.emplace_back(key);
  return keys;
}

bool AccuracyEvaluator::covers(const Architecture& arch) { return arch.constant_memory() == Memory::kRom; }

std::string AccuracyEvaluator::identity(const Architecture& arch) const { return digest_ + join(quantization(arch)); }

Record AccuracyEvaluator::measure(const Architecture& arch, const std::filesystem::path& folder,
                                  const std::filesystem::path& calibrations) const {
  // Any chip with these widths gives the same values, so take one that is sure to hold the model and a window.
  Architecture roomy = default_architecture(quantization(arch));
  roomy.die.max_area_mm2 = roomy.technology.reticle_mm2 = find_setting("die.max_area_mm2")->max;
  roomy.kv.tokens = std::max(roomy.kv.tokens, static_cast<int>(windows_.front().size()));
  const QuantizeOptions options{.method = calibrated_ ? QuantizeMethod::kCalibrated : QuantizeMethod::kNearest,
                                .work_folder = calibrations,
                                .threads = 1};
  Record record;
  try {
    Image image = compile(model_, roomy, {.weights = options}, folder).image;
    const Rom rom(image.rom_file(), image.design.program);
    const Checkpoint reference(model_);
    for (const int bits : kv_bits_) {
      image.design.arch.kv.bits = bits;
      const Accuracy accuracy = measure_accuracy(image.design, rom, reference, windows_, options.threads);
      for (const auto& [key, figure] : kResults) {
        record.cells.emplace_back(prefix(bits) + key, fmt::format("{}", (accuracy.*figure).mean));
      }
    }
  } catch (const InputError& error) {
    record = {Record::Status::kFailed, error.what()};  // It may be a full disk, which a later run should not inherit.
  }
  std::filesystem::remove_all(folder);
  return record;
}

Cells AccuracyEvaluator::results(const Record& record, const Architecture& arch) {
  const std::string own = prefix(arch.kv.bits);
  Cells cells;
  for (const auto& [name, value] : record.cells) {
    if (name.starts_with(own)) cells.emplace_back(name.substr(own.size()), value);
  }
  return cells;
}

}  // namespace hardwire::sweep
