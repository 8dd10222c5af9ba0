// A GDSII stream in nanometres, written as it is made.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/layout/placement.h"
#include "models/support/output.h"

namespace hardwire {

// The file appears at its path only when finish() succeeds.
class GdsFile {
 public:
  explicit GdsFile(const std::filesystem::path& path);

  void begin_cell(std::string_view name);
  void box(int layer, const Box& box, int datatype = 0);
  void label(int layer, int32_t x, int32_t y, std::string_view text, int datatype = 0);
  void place(std::string_view cell, int32_t x, int32_t y);
  void end_cell();

  void finish();

 private:
  void header(uint16_t type, size_t data_bytes);
  void numbers(uint16_t type, std::initializer_list<int64_t> values);
  void text(uint16_t type, std::string_view text);
  void flush();

  std::string pending_;
  std::optional<DraftOutput> draft_;
};

}  // namespace hardwire
