#include "models/image/migrate.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/isa/rules.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

// A setting is stored as a plain value, or as a mapping that holds its evidence too.
const Json& value_of(const Json& setting) { return setting.is_object() ? setting.at("value") : setting; }

// A value that is copied many times must be small. The design's reader checks the rest.
Json number_at(const Json& object, const char* key) {
  require(object.at(key).is_number(), key, "must be a number");
  return object.at(key);
}

// Version 1 has one head size, one RoPE table and one KV cache for the whole program, and `weights.memory` tells where
// everything lies.
void from_version_1(Json& design) {
  const bool in_hbm = value_of(design.at("arch").at("weights").at("memory")) == "hbm";
  const Json kv = design.at("kv");
  Json& program = design.at("program");
  const Json head_dim = number_at(program, "head_dim");
  const Json table = {{"frequencies", program.at("rope_frequencies")}};

  for (const char* constants : {"matrices", "gains"}) {
    for (Json& constant : program.at(constants)) constant["memory"] = in_hbm ? "off_die" : "rom";
  }
  for (Json& instruction : program.at("instructions")) {
    const Json opcode = instruction.value("opcode", Json());
    if (opcode == "rope") instruction["constant"] = 0;
    if (opcode == "rope" || opcode == "attention") instruction["head_dim"] = head_dim;
    instruction["state"] = instruction.value("kv_layer", Json(-1));
  }

  require(kv.at("layers").is_number_integer(), "kv.layers", "must be a whole number");
  const auto layers = kv.at("layers").get<int64_t>();
  require_within("the KV cache", "layers", layers, 1, std::ssize(program.at("instructions")));
  const Json state = {{"kind", kv.value("latent", false) ? "latent" : "key_value"},
                      {"width", number_at(kv, "width")},
                      {"memory", in_hbm ? "off_die" : "sram"}};
  program["states"] = Json(static_cast<size_t>(layers), state);
  program["rope_tables"] = Json::array({table});
}

}  // namespace

void migrate_design(Json& design, int version) {
  try {
    if (version < 2) from_version_1(design);
  } catch (const Json::exception&) {
    throw InputError(fmt::format("a key of image version {} is missing, or has the wrong type", version));
  }
}

}  // namespace hardwire
