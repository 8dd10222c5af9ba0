#include "models/support/safetensors.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "models/support/error.h"
#include "models/support/excerpt.h"
#include "models/support/integers.h"
#include "models/support/json_rules.h"
#include "models/support/text.h"

namespace hardwire {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are used in place");

constexpr int64_t kLengthBytes = 8;
constexpr int64_t kMaxHeaderBytes = 100'000'000;  // The format's own limit.
constexpr JsonRules kHeaderRules = {.max_depth = 3, .max_values = 2'000'000, .unique_keys = true};
constexpr size_t kMaxDimensions = 64;
constexpr char kMetadataKey[] = "__metadata__";
constexpr char kFillerPrefix[] = "__filler__.";

// A fault in a file's contents. The catcher adds the file's name to the message.
struct FormatError : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

int element_bytes(const TensorInfo& tensor) {
  static const std::map<std::string, int> kBytes = {
      {"BOOL", 1}, {"U8", 1},   {"I8", 1},  {"F8_E4M3", 1}, {"F8_E5M2", 1}, {"F8_E8M0", 1}, {"U16", 2}, {"I16", 2},
      {"F16", 2},  {"BF16", 2}, {"U32", 4}, {"I32", 4},     {"F32", 4},     {"U64", 8},     {"I64", 8}, {"F64", 8}};
  const auto found = kBytes.find(tensor.dtype);
  if (found == kBytes.end()) throw FormatError(fmt::format("{} has the unknown dtype {}", tensor.name, tensor.dtype));
  return found->second;
}

Json parse_header(std::string_view text) try {
  Json header = parse_json(text, "its header", kHeaderRules);
  if (!header.is_object()) throw FormatError("its header is not a JSON object");
  return header;
} catch (const InputError& error) {
  throw FormatError(error.what());
}

std::vector<int64_t> sizes_in(const Json& entry, const char* key, const std::string& name) {
  const auto is_size = [](const Json& value) { return value.is_number_unsigned() && value.get<int64_t>() >= 0; };
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array() || !std::all_of(list->begin(), list->end(), is_size)) {
    throw FormatError(fmt::format("the {} of {} is not a list of sizes", key, name));
  }
  if (list->size() > kMaxDimensions) {
    throw FormatError(
        fmt::format("the {} of {} has {} sizes, and the limit is {}", key, name, list->size(), kMaxDimensions));
  }
  return list->get<std::vector<int64_t>>();
}

StoredTensor locate(const std::string& name, const Json& entry, std::span<const std::byte> data) {
  if (!entry.contains("dtype") || !entry["dtype"].is_string()) throw FormatError(name + " has no dtype");
  const TensorInfo info{name, entry["dtype"].get<std::string>(), sizes_in(entry, "shape", name)};
  const std::vector<int64_t> offsets = sizes_in(entry, "data_offsets", name);
  if (offsets.size() != 2 || offsets[1] - offsets[0] != info.size_bytes()) {
    throw FormatError(
        fmt::format("the data_offsets of {} do not span the {} bytes of its shape", name, info.size_bytes()));
  }
  if (offsets[1] > std::ssize(data)) {
    throw FormatError(fmt::format("it is cut off: {} ends at byte {} of the data, and there are {}", name,
                                  with_commas(offsets[1]), with_commas(std::ssize(data))));
  }
  return {info, data.subspan(offsets[0], info.size_bytes())};
}

TensorMetadata read_metadata(const Json& entry) {
  if (entry.is_null()) return {};
  if (!entry.is_object() || !std::all_of(entry.begin(), entry.end(), [](const Json& v) { return v.is_string(); })) {
    throw FormatError("its metadata is not a map of strings");
  }
  return entry.get<TensorMetadata>();
}

void check_coverage(const std::map<std::string, StoredTensor>& tensors, std::span<const std::byte> data) {
  std::vector<const StoredTensor*> order;
  order.reserve(tensors.size());
  for (const auto& [name, tensor] : tensors) order.push_back(&tensor);
  std::ranges::sort(order, {}, [](const StoredTensor* t) { return std::pair(t->bytes.data(), t->bytes.size()); });
  const std::byte* end = data.data();
  for (const StoredTensor* tensor : order) {
    if (tensor->bytes.data() < end) throw FormatError(tensor->name + " overlaps another tensor");
    if (tensor->bytes.data() > end) throw FormatError("there is a gap before " + tensor->name);
    end += tensor->bytes.size();
  }
  const int64_t extra = data.data() + data.size() - end;
  if (extra != 0) throw FormatError(fmt::format("{} bytes follow the last tensor", with_commas(extra)));
}

int64_t header_length(std::string_view file) {
  if (file.starts_with("GGUF")) throw FormatError("it is a GGUF file");
  if (file.starts_with("PK\3\4")) throw FormatError("it is a zip archive, such as PyTorch saves");
  if (std::ssize(file) < kLengthBytes) throw FormatError(fmt::format("it is cut off after {} bytes", file.size()));
  uint64_t length = 0;
  std::memcpy(&length, file.data(), kLengthBytes);
  if (length > kMaxHeaderBytes) {
    throw FormatError(
        fmt::format("its header claims {} bytes, and the limit is {}", length, with_commas(kMaxHeaderBytes)));
  }
  if (length > file.size() - kLengthBytes) throw FormatError("it is cut off inside its header");
  return static_cast<int64_t>(length);
}

}  // namespace

int64_t TensorInfo::size_bytes() const {
  int64_t size = element_bytes(*this);
  for (const int64_t extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(size, extent, &size))
      throw FormatError("the size of " + name + " overflows");
  }
  return size;
}

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path) : path_(path), file_(path) {
  if (file_.text().starts_with("version https://git-lfs")) {
    throw InputError(path.string() + " is a Git LFS pointer, not the data", "run `git lfs pull` in its folder");
  }
  try {
    const int64_t length = header_length(file_.text());
    const Json header = parse_header(file_.text().substr(kLengthBytes, length));
    const auto data = file_.bytes().subspan(kLengthBytes + length);
    for (const auto& [name, entry] : header.items()) {
      if (name == kMetadataKey) {
        metadata_ = read_metadata(entry);
      } else {
        tensors_.emplace(name, locate(name, entry, data));
      }
    }
    check_coverage(tensors_, data);
  } catch (const FormatError& error) {
    throw InputError(fmt::format("{} is not a valid safetensors file: {}", path.string(), excerpt(error.what(), 400)),
                     "download, copy or make it again");
  }
  std::erase_if(tensors_, [](const auto& entry) { return entry.first.starts_with(kFillerPrefix); });
}

const StoredTensor* SafetensorsFile::find(const std::string& name) const {
  const auto found = tensors_.find(name);
  return found == tensors_.end() ? nullptr : &found->second;
}

void SafetensorsFile::release(std::span<const std::byte> bytes) const {
  constexpr int64_t kFaultAroundBytes = 64 << 10;  // A page fault also maps the pages within this distance.
  const std::span<const std::byte> whole = file_.bytes();
  const int64_t offset = bytes.data() - whole.data();
  const int64_t begin = std::max<int64_t>(0, offset / kFaultAroundBytes - 1) * kFaultAroundBytes;
  const int64_t end = std::min<int64_t>(std::ssize(whole), offset + std::ssize(bytes) + kFaultAroundBytes);
  madvise(const_cast<std::byte*>(whole.data()) + begin, end - begin, MADV_DONTNEED);
}

SafetensorsWriter::SafetensorsWriter(std::filesystem::path path, const std::vector<TensorInfo>& tensors,
                                     const TensorMetadata& metadata, int alignment)
    : path_(std::move(path)) {
  auto header = nlohmann::json::object();
  if (!metadata.empty()) header[kMetadataKey] = metadata;
  int64_t end = 0;
  const auto declare = [&](const TensorInfo& tensor) {
    if (header.contains(tensor.name)) throw std::logic_error(tensor.name + " is declared twice");
    const int64_t begin = std::exchange(end, end + tensor.size_bytes());
    header[tensor.name] = {{"dtype", tensor.dtype}, {"shape", tensor.shape}, {"data_offsets", {begin, end}}};
    return Extent{begin, end, tensor.name};
  };
  for (const TensorInfo& tensor : tensors) {
    const int64_t gap = tensor.size_bytes() == 0 ? 0 : round_up(end, alignment) - end;
    if (gap > 0) declare({kFillerPrefix + tensor.name, "U8", {gap}});
    const Extent extent = declare(tensor);
    if (extent.end > extent.begin) extents_.push_back(extent);
  }
  std::string text = header.dump();
  const int64_t data_start = round_up(kLengthBytes + std::ssize(text), std::max<int64_t>(alignment, kLengthBytes));
  const int64_t length = data_start - kLengthBytes;
  text.resize(length, ' ');

  file_ = std::fopen(path_.c_str(), "wbe");
  if (file_ == nullptr) fail();
  put(&length, kLengthBytes);
  put(text.data(), length);
}

SafetensorsWriter::~SafetensorsWriter() { abandon(); }

void SafetensorsWriter::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    if (file_ == nullptr || next_extent_ == extents_.size()) {
      throw std::logic_error(path_.string() + " takes no more bytes");
    }
    const Extent& extent = extents_[next_extent_];
    for (; offset_ < extent.begin; ++offset_) put("", 1);
    const int64_t size = std::min<int64_t>(std::ssize(bytes), extent.end - offset_);
    put(bytes.data(), size);
    bytes = bytes.subspan(size);
    offset_ += size;
    if (offset_ == extent.end) ++next_extent_;
  }
}

void SafetensorsWriter::write(const std::string& name, std::span<const std::byte> bytes) {
  const auto next = extents_.begin() + static_cast<int64_t>(next_extent_);
  const auto extent = std::ranges::find(next, extents_.end(), name, &Extent::name);
  if (file_ == nullptr || extent == extents_.end() || extent->end - extent->begin != std::ssize(bytes)) {
    throw std::logic_error(fmt::format("{} is not waiting for {} bytes of {}", path_.string(), bytes.size(), name));
  }
  std::iter_swap(next, extent);
  if (fseeko(file_, next->begin - offset_, SEEK_CUR) != 0) fail();
  offset_ = next->begin;
  write(bytes);
}

void SafetensorsWriter::finish() {
  if (file_ == nullptr || next_extent_ != extents_.size()) {
    throw std::logic_error(path_.string() + " lacks some of the declared bytes");
  }
  // Some file systems report a full disk only on fsync. On a pipe, fsync fails with EINVAL, which is harmless.
  if (std::fflush(file_) != 0 || (fsync(fileno(file_)) != 0 && errno != EINVAL)) fail();
  std::fclose(std::exchange(file_, nullptr));
}

void SafetensorsWriter::put(const void* data, int64_t size) {
  if (std::fwrite(data, 1, size, file_) != static_cast<size_t>(size)) fail();
}

void SafetensorsWriter::abandon() {
  if (file_ == nullptr) return;
  std::fclose(std::exchange(file_, nullptr));
  std::error_code ignored;
  if (std::filesystem::is_regular_file(path_, ignored)) std::filesystem::remove(path_, ignored);
}

void SafetensorsWriter::fail() {
  const int cause = errno;
  abandon();
  const bool full = (cause == ENOSPC || cause == EDQUOT) && !extents_.empty();
  const int64_t size = full ? std::ranges::max(extents_, {}, &Extent::end).end : 0;
  throw InputError(fmt::format("cannot write {}: {}", path_.string(), std::strerror(cause)),
                   full ? fmt::format("make room for {} bytes", with_commas(size)) : "");
}

}  // namespace hardwire
