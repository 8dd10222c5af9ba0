#include "compiler/layout/gds_file.h"

#include <cmath>

namespace hardwire {
namespace fs = std::filesystem;
namespace {

// The high byte names a record, and the low byte the type of its data.
enum Record : uint16_t {
  kHeader = 0x0002,
  kBeginLibrary = 0x0102,
  kLibraryName = 0x0206,
  kUnits = 0x0305,
  kEndLibrary = 0x0400,
  kBeginCell = 0x0502,
  kCellName = 0x0606,
  kEndCell = 0x0700,
  kBoundary = 0x0800,
  kReference = 0x0a00,
  kText = 0x0c00,
  kLayer = 0x0d02,
  kDatatype = 0x0e02,
  kPoints = 0x1003,
  kEndElement = 0x1100,
  kReferenceName = 0x1206,
  kTextType = 0x1602,
  kString = 0x1906,
};

constexpr int kRelease = 600;
constexpr size_t kFlushBytes = 1 << 20;

// The dates of creation and of last access. They are fixed, so that the same design gives the same bytes.
constexpr std::initializer_list<int64_t> kDates = {2000, 1, 1, 0, 0, 0, 2000, 1, 1, 0, 0, 0};

constexpr int number_bytes(uint16_t type) {
  const int data_type = type & 0xff;
  return data_type == 2 ? 2 : data_type == 3 ? 4 : 8;
}

// A power of 16 in excess 64, and a fraction of 56 bits.
int64_t gds_real(double positive) {
  int64_t exponent = 64;
  for (; positive < 1.0 / 16; positive *= 16) --exponent;
  return exponent << 56 | std::llround(std::ldexp(positive, 56));
}

}  // namespace

GdsFile::GdsFile(const fs::path& path) {
  numbers(kHeader, {kRelease});
  numbers(kBeginLibrary, kDates);
  text(kLibraryName, "hardwire");
  numbers(kUnits, {gds_real(1e-3), gds_real(1e-9)});  // A nanometre, in microns and in metres.

  // An editor that saves the file writes its own dates.
  draft_.emplace(path, file_kind("a GDS export", [start = pending_](std::string_view old) {
                   return old.starts_with(start) && old.ends_with(std::string_view("\0\4\4\0", 4));  // kEndLibrary.
                 }));
}

void GdsFile::begin_cell(std::string_view name) {
  numbers(kBeginCell, kDates);
  text(kCellName, name);
}

void GdsFile::box(int layer, const Box& box, int datatype) {
  const int32_t right = box.x + box.width, top = box.y + box.height;
  header(kBoundary, 0);
  numbers(kLayer, {layer});
  numbers(kDatatype, {datatype});
  numbers(kPoints, {box.x, box.y, right, box.y, right, top, box.x, top, box.x, box.y});
  header(kEndElement, 0);
}

void GdsFile::label(int layer, int32_t x, int32_t y, std::string_view text, int datatype) {
  header(kText, 0);
  numbers(kLayer, {layer});
  numbers(kTextType, {datatype});
  numbers(kPoints, {x, y});
  this->text(kString, text);
  header(kEndElement, 0);
}

void GdsFile::place(std::string_view cell, int32_t x, int32_t y) {
  header(kReference, 0);
  text(kReferenceName, cell);
  numbers(kPoints, {x, y});
  header(kEndElement, 0);
}

void GdsFile::end_cell() { header(kEndCell, 0); }

void GdsFile::finish() {
  header(kEndLibrary, 0);
  flush();
  draft_->publish();
}

void GdsFile::header(uint16_t type, size_t data_bytes) {
  if (pending_.size() >= kFlushBytes) flush();
  const size_t length = data_bytes + 4;
  for (const size_t byte : {length >> 8, length, size_t{type} >> 8, size_t{type}}) pending_ += static_cast<char>(byte);
}

void GdsFile::numbers(uint16_t type, std::initializer_list<int64_t> values) {
  const int bytes = number_bytes(type);
  header(type, values.size() * bytes);
  for (const int64_t value : values) {
    for (int byte = bytes - 1; byte >= 0; --byte) pending_ += static_cast<char>(value >> 8 * byte);
  }
}

void GdsFile::text(uint16_t type, std::string_view text) {
  const size_t padding = text.size() % 2;
  header(type, text.size() + padding);
  pending_.append(text).append(padding, '\0');
}

void GdsFile::flush() {
  draft_->append(pending_);
  pending_.clear();
}

}  // namespace hardwire
