// A design as JSON text. docs/image.md lists the keys.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <span>
#include <utility>

#include "models/image/design.h"
#include "models/image/design_check.h"
#include "models/image/migrate.h"
#include "models/settings/settings.h"
#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/json_rules.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

// Three bytes of text can take hundreds in memory, so a design may pass the usual counts only in step with its size.
// The parts of a floorplan, which make a design large, take more bytes than these.
constexpr int64_t kUsualItems = 1'000'000;  // In all lists together.
constexpr int64_t kBytesPerItem = 256, kBytesPerValue = 16;

constexpr auto kOpcodeNames = [] {
  std::array<const char*, std::size(kOps)> names{};
  std::ranges::transform(kOps, names.begin(), &OpInfo::name);
  return names;
}();

constexpr auto kResourceKeys = [] {
  std::array<const char*, std::size(kResources)> keys{};
  std::ranges::transform(kResources, keys.begin(), &ResourceInfo::key);
  return keys;
}();

std::span<const char* const> names_of(Resource) { return kResourceKeys; }
std::span<const char* const> names_of(Buffer::Kind) { return Buffer::kKindNames; }
std::span<const char* const> names_of(State::Kind) { return State::kKindNames; }
std::span<const char* const> names_of(Memory) { return kMemoryNames; }
std::span<const char* const> names_of(Opcode) { return kOpcodeNames; }
std::span<const char* const> names_of(Transform) { return kTransformNames; }
std::span<const char* const> names_of(Split) { return kSplitNames; }
std::span<const char* const> names_of(Unit) { return kUnitNames; }
std::span<const char* const> names_of(Part::Kind) { return Part::kKindNames; }

// Reads each value only into a field that holds it exactly. The library's conversions would wrap or round it.
class Reader {
 public:
  explicit Reader(int64_t max_items) : max_items_(max_items) {}

  // A key that is absent keeps its default, so that an image opens in a release with more fields.
  template <typename Value>
  void field(const Json& object, const char* key, Value& value) {
    const auto found = object.find(key);
    if (found != object.end()) read_at(std::string(".") + key, *found, value);
  }

 private:
  template <typename Value>
  void read_at(const std::string& step, const Json& json, Value& value) {
    path_ += step;
    read(json, value);
    path_.resize(path_.size() - step.size());
  }

  template <typename Item>
  void read(const Json& json, std::vector<Item>& items) {
    if (!json.is_array()) refuse(json, "a list");
    items_ += std::ssize(json);
    if (items_ > max_items_)
      throw InputError(fmt::format("its lists have more than {} items", with_commas(max_items_)));
    items.resize(json.size());
    for (size_t i = 0; i < items.size(); ++i) read_at("." + std::to_string(i), json[i], items[i]);
  }

  void read(const Json& json, Architecture& arch) {
    if (!json.is_object()) refuse(json, "an object");
    arch = architecture_from_json(json, "arch");
  }

  template <typename Value>
  void read(const Json& json, Value& value) {
    if constexpr (std::is_same_v<Value, bool>) {
      if (!json.is_boolean()) refuse(json, "true or false");
      value = json.get<bool>();
    } else if constexpr (std::is_same_v<Value, double>) {
      if (!json.is_number()) refuse(json, "a number");
      value = json.get<double>();
    } else if constexpr (std::is_same_v<Value, std::string>) {
      if (!json.is_string()) refuse(json, "a string");
      value = json.get<std::string>();
    } else if constexpr (std::is_integral_v<Value>) {
      const bool fits = json.is_number_unsigned()
                            ? std::in_range<Value>(json.get<uint64_t>())
                            : json.is_number_integer() && std::in_range<Value>(json.get<int64_t>());
      if (!fits) refuse(json, fmt::format("a whole number of {} bits", 8 * sizeof(Value)));
      value = json.get<Value>();
    } else if constexpr (std::is_enum_v<Value>) {
      const auto names = names_of(value);
      const auto found = std::ranges::find(names, json.is_string() ? json.get<std::string>() : std::string());
      if (found == names.end()) refuse(json, "one of " + join({names.begin(), names.end()}));
      value = static_cast<Value>(found - names.begin());
    } else {
      if (!json.is_object()) refuse(json, "an object");
      read_fields(*this, json, value);
    }
  }

  [[noreturn]] void refuse(const Json& json, const std::string& wanted) const {
    const std::string found = json.is_structured() ? std::string("an ") + json.type_name() : json.dump();
    throw InputError(fmt::format("{} is {}, and must be {}", path_.substr(1), excerpt(found, 40), wanted));
  }

  std::string path_;  // ".stages.0.die"
  int64_t max_items_, items_ = 0;
};

template <typename Value>
nlohmann::json written(const Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    return names_of(value)[static_cast<int>(value)];
  } else if constexpr (std::is_same_v<Value, Architecture>) {
    return to_json_with_evidence(value);
  } else {
    return value;
  }
}

}  // namespace

#define READ_FIELD(key) reader.field(json, #key, value.key);
#define WRITE_FIELD(key) json[#key] = written(value.key);
// NOLINTBEGIN(bugprone-macro-parentheses)
#define FIELDS(Type, ...)                                                                                          \
  void to_json(nlohmann::json& json, const Type& value) { NLOHMANN_JSON_PASTE(WRITE_FIELD, __VA_ARGS__) }          \
  namespace {                                                                                                      \
  void read_fields(Reader& reader, const Json& json, Type& value) { NLOHMANN_JSON_PASTE(READ_FIELD, __VA_ARGS__) } \
  }
// NOLINTEND(bugprone-macro-parentheses)
FIELDS(RowPattern, offsets, period, scales)
FIELDS(Derivation, tensor, scale, bias, input_gain, rotate_inputs, rotate_outputs, first_row, first_column, pattern,
       transform, transposed, own_bias)
FIELDS(Matrix, name, rows, columns, planes, from, copies, active, memory, trellis)
FIELDS(Gain, name, width, epsilon, from, memory, of_norm)
FIELDS(RopeTable, frequencies)
FIELDS(State, kind, width, memory)
FIELDS(Buffer, kind, width)
FIELDS(Timing, work, per_kv_row, pipeline, wires, busy)
FIELDS(Router, sigmoid, normalize, groups, kept_groups)
FIELDS(Instruction, opcode, unit, name, layer, inputs, output, constant, state, window, waits, only_to_sample, timing,
       split, share, experts, active_experts, link_bytes, head_dim, limit, router, chunked, top_positions, rotates,
       centers)
FIELDS(Program, instructions, buffers, matrices, gains, rope_tables, states, vocabulary)
FIELDS(ModelSummary, name, parameters, macs_per_token, max_positions, stop_ids)
FIELDS(KvCache, banks, page_tokens, pages)
FIELDS(Stage, first_instruction, end_instruction, tile_rows, tile_columns, send_cycles_per_token, send_wire_cycles, die,
       send_link_bytes)
FIELDS(Rect, x_mm, y_mm, width_mm, height_mm)
FIELDS(Contents, rom_bits, sram_bits, gates, rom_mm2, sram_mm2, logic_mm2, hbm_bits)
FIELDS(Capacity::Size, resource, memory, amount)
FIELDS(Capacity, sizes, features)
FIELDS(Part, kind, stage, row, column, contents, rect, capacity)
FIELDS(Layout, width_mm, height_mm, parts, dies, rom_patterns)
FIELDS(Design, model, arch, program, kv, stages, layouts)

std::string to_text(const Design& design) {
  return nlohmann::json(design).dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

Design parse_design(const std::string& text, const std::string& source, int version) {
  JsonRules rules;
  rules.max_values = std::max(rules.max_values, std::ssize(text) / kBytesPerValue);
  Json json = parse_json(text, source, rules);
  try {
    if (!json.contains("arch")) throw InputError("it has no arch");
    migrate_design(json, version);
    Design design;
    Reader reader(std::max(kUsualItems, std::ssize(text) / kBytesPerItem));
    read_fields(reader, json, design);
    check_design(design);
    return design;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{} is damaged: {}", source, error.what()), "compile the chip again");
  }
}

}  // namespace hardwire
