// The keys of a GGUF file that start with its architecture's name.
#pragma once

#include <limits>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "models/checkpoint/gguf_file.h"

namespace hardwire {

inline constexpr char kUseSafetensors[] = "the model's safetensors checkpoint";

// Remembers which keys were asked for.
class GgufKeys {
 public:
  GgufKeys(const GgufFile& file, std::string_view architecture)
      : fields_(file.metadata()), prefix_(std::string(architecture) + ".") {}

  bool is_set(const char* key) { return fields_.is_set(full(key)); }
  bool flag(const char* key, bool fallback) { return fields_.flag(full(key), fallback); }
  std::string text(const char* key, const char* fallback) { return fields_.text(full(key), fallback); }
  // As in llama.cpp, 0 asks for the default.
  double positive(const char* key, std::optional<double> fallback = {}) {
    return fallback && !is_set(key) ? *fallback : fields_.positive(full(key));
  }
  int size(const char* key, std::optional<int> fallback = {}) {
    return fields_.integer(full(key), 1, std::numeric_limits<int>::max(), fallback);
  }
  // 0 for a key that is absent.
  int count(const char* key) { return fields_.integer(full(key), 0, std::numeric_limits<int>::max(), 0); }

  [[noreturn]] void refuse(const char* key, const std::string& reason) {
    fields_.refuse(full(key), reason, kUseSafetensors);
  }
  void refuse_unread() const {
    for (const auto& [key, value] : fields_.object().items()) {
      if (!key.starts_with(prefix_) || read_.contains(key) || value == Json(value.type())) continue;
      fields_.refuse(key.c_str(), "this key is not supported", kUseSafetensors);
    }
  }

 private:
  const char* full(const char* key) { return read_.insert(prefix_ + key).first->c_str(); }

  Fields fields_;
  std::string prefix_;
  std::set<std::string> read_;
};

}  // namespace hardwire
