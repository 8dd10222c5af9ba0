// The input chooses a good image and changes to its files. The checksums are then made right. Whatever still opens is
// estimated, priced and simulated, with values if it has a ROM.
#include "models/image/image.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "models/physical/cost.h"
#include "models/support/hash.h"
#include "runtime/engine/engine.h"
#include "sim/estimate/estimate.h"
#include "sim/execute/executor.h"
#include "sim/system/system.h"
#include "tests/fuzz/chips.h"
#include "tests/fuzz/choices.h"
#include "tests/fuzz/fuzz.h"

namespace hardwire::testing {
namespace {

// clang-format off
constexpr const char* kAwkward[] = {
    "null", "true", "false", "[]", "{}", "[{}]", "[0]", "\"\"", "\"auto\"", "0.5", "1e-300", "1e300", "255", "256", "1024",
    "4096", "65536", "4194304", "16777216", "134217728", "2147483647", "-2147483648", "4294967297", "9223372036854775807",
    "18446744073709551615", "\"..\"", "\"design.json\"", "\"checkpoint\"", "\"nearest\"", "\"none\"", "\"hbm\"",
    "\"chain\"", "\"mesh3d\"", "\"switch\"", "\"copies\"", "\"inputs\"", "\"add\"", "\"exchange\"", "\"all_gather\""};
// clang-format on

// JSON text in pieces, so that any one scalar can be replaced.
class Document {
 public:
  explicit Document(const std::string& text) {
    const std::string compact = nlohmann::json::parse(text).dump();
    for (size_t at = 0, end = 0; at < compact.size(); at = end) {
      const bool is_mark = std::string_view("{}[]:,").find(compact[at]) != std::string_view::npos;
      end = is_mark ? at + 1 : compact[at] == '"' ? compact.find('"', at + 1) + 1 : compact.find_first_of(",]}", at);
      if (!is_mark && compact[end] != ':') {
        values_.push_back(compact.substr(at, end - at));
        between_.emplace_back();
      } else {
        between_.back().append(compact, at, end - at);
      }
    }
  }

  void change(Choices& choices) {
    const size_t place = choices.below(values_.size());
    std::string& value = values_[place];
    switch (choices.below(6)) {
      case 0: value = std::to_string(static_cast<int8_t>(choices.number(1))); break;
      case 1:
        value = fmt::format("{}", std::strtod(value.c_str(), nullptr) + static_cast<int8_t>(choices.number(1)));
        break;
      case 2: value = choices.among(kAwkward); break;
      case 3: value = choices.among(values_); break;
      case 4: value = choices.text(choices.below(32)); break;
      default: spoil_key(between_[place], choices);
    }
  }

  std::string text() const {
    std::string all = between_[0];
    for (size_t place = 0; place < values_.size(); ++place) all.append(values_[place]).append(between_[place + 1]);
    return all;
  }

 private:
  static void spoil_key(std::string& text, Choices& choices) {
    char& letter = choices.among(text);
    letter = static_cast<char>(choices.number(1));
  }

  std::vector<std::string> between_ = {""}, values_;
};

// As docs/image.md says.
std::string manifest_of(int version, const std::string& design, const std::string& rom) {
  const auto entry = [](const std::string& file) {
    return nlohmann::json{{"bytes", file.size()}, {"xxh3", hash_text(file)}};
  };
  nlohmann::json files = {{"design.json", entry(design)}};
  if (!rom.empty()) files["rom.safetensors"] = entry(rom);
  const char* weights = rom.empty() ? "none" : "random";
  return nlohmann::json{
      {"format", "hardwire-chip"}, {"version", version}, {"weights", weights}, {"method", ""}, {"files", files}}
      .dump();
}

std::string with_identity(const std::string& manifest) {
  nlohmann::json json = nlohmann::json::parse(manifest, nullptr, false);
  if (!json.is_object()) return manifest;
  json["identity"] = hash_text(json.dump());
  return json.dump();
}

void write_image(const TempFolder& folder, Choices& choices) {
  static const std::array designs = {Document(tiny_chips()[0].text), Document(tiny_chips()[1].text),
                                     Document(tiny_chips()[2].text)};
  const size_t base = choices.below(designs.size());
  const TinyChip& chip = tiny_chips()[base];
  Document design = designs[base];
  std::string rom(chip.rom ? MappedFile(chip.rom_file()).text() : "");
  constexpr uint32_t kRom = 6, kManifest = 7, kChanges = 8;  // The rest are to the design.
  while (!choices.empty()) {
    const uint32_t change = choices.below(kChanges);
    if (change == kManifest) break;
    if (change == kRom && !rom.empty()) {
      char& byte = choices.among(rom);
      byte = static_cast<char>(choices.number(1));
    } else {
      design.change(choices);
    }
  }
  const std::string design_text = design.text();
  Document manifest(manifest_of(chip.version, design_text, rom));
  while (!choices.empty()) manifest.change(choices);
  write_file(folder / "design.json", design_text);
  write_file(folder / "rom.safetensors", rom);
  write_file(folder / "manifest.json", with_identity(manifest.text()));
}

bool is_positive(double figure) { return figure > 0 && std::isfinite(figure); }

// Returns the bytes that cross links.
double estimate_and_price(const Design& design, const Workload& workload) {
  const Performance performance = estimate(design, workload);
  expect(is_positive(performance.ttft_ms) && is_positive(performance.tpot_us()), "tokens take time");
  const Power power = power_of(design, *performance.activity, performance.simulated_s);
  expect(is_positive(power.card_w) && power.card_w >= power.idle_w, "work takes power");
  power_by_part_w(design, *performance.activity, performance.simulated_s);
  expect(cost_of(design, power, 1e6 / performance.tpot_us()).usd_per_million_tokens >= 0, "a token has a price");
  expect(design.contents().transistors() >= 0, "the transistors can be counted");
  return performance.activity->link_bytes;
}

// Returns the prompt and the reply.
std::vector<int> simulate(const Design& design, const Workload& workload, Executor* executor) {
  System system(design, executor);
  Engine engine(system.bus(), design, 2);
  const std::vector<int> prompt(workload.input_tokens, design.program.vocabulary - 1);
  std::vector<std::vector<int>> users(workload.users, prompt);
  for (std::vector<int>& tokens : users) {
    engine.submit({prompt, workload.output_tokens}, [&](const Output& output) { tokens.push_back(*output.token); });
  }
  engine.run();
  expect(std::ssize(users[0]) == workload.input_tokens + workload.output_tokens && users[0] == users[1],
         "equal requests get equal, whole replies");
  return users[0];
}

void use(const Image& image) {
  constexpr Workload kWorkload{.input_tokens = 3, .output_tokens = 2, .users = 2};
  constexpr double kMostLinkBytes = 1e6;  // More is real work for the simulator, and too slow here.
  const Design& design = image.design;
  check_lengths(design, kWorkload.input_tokens, kWorkload.output_tokens);
  if (estimate_and_price(design, kWorkload) > kMostLinkBytes) return;
  if (image.provenance.weights == "none") {
    simulate(design, kWorkload, nullptr);
    return;
  }
  const Rom rom(image.rom_file(), design.program);
  Executor executor(design, rom, 1);
  const std::vector<int> tokens = simulate(design, kWorkload, &executor);
  executor.run_sequence(std::span(tokens).first(tokens.size() - 1), [&](int position, std::span<const float> logits) {
    expect(position + 1 < kWorkload.input_tokens || logits[tokens[position + 1]] == std::ranges::max(logits),
           "the card gives the tokens that its program gives with no card");
  });
}

}  // namespace
}  // namespace hardwire::testing

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace hardwire;
  static const testing::TempFolder folder;
  testing::Choices choices(data, size);
  testing::write_image(folder, choices);
  try {
    testing::use(open_image(folder.path()));
  } catch (const CardError& error) {
    testing::expect(false, error.what());
  } catch (const Error&) {
    testing::expect(size > 1, "an unchanged image works");
  }
  return 0;
}
