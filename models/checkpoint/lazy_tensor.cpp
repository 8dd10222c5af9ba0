#include "models/checkpoint/lazy_tensor.h"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

namespace hardwire {
namespace {

class LazySource final : public TensorSource {
 public:
  explicit LazySource(LazyTensor tensor) : tensor_(std::move(tensor)) {}

  std::string name() const override { return tensor_.file; }
  std::map<std::string, Extents> tensors() const override { return {{tensor_.name, tensor_.extents}}; }
  void check_type(const std::string& /*tensor*/) const override { tensor_.check_type(); }
  void read(const std::string& /*tensor*/, int64_t first, std::span<float> out) const override {
    tensor_.read(first, out);
  }

 private:
  LazyTensor tensor_;
};

// The matrix number `index` of `tensor`, for which `id` stands. It is valid until this thread asks for another.
const std::vector<float>& cached_matrix(uint64_t id, const LazyTensor& tensor, int64_t index, int64_t size) {
  thread_local std::pair<uint64_t, int64_t> held;
  thread_local std::vector<float> values;
  if (held == std::pair(id, index)) return values;
  std::vector<float> read(size);
  tensor.read(index * size, read);  // Which may itself use the cache.
  held = {id, index};
  return values = std::move(read);
}

}  // namespace

LazyTensor lazy_tensor(const std::shared_ptr<const TensorSource>& source, const std::string& name, Extents extents) {
  return {source->name(), name, std::move(extents), [source, name] { source->check_type(name); },
          [source, name](int64_t first, std::span<float> out) { source->read(name, first, out); }};
}

LazyTensors lazy_tensors_of(const std::shared_ptr<const TensorSource>& source) {
  LazyTensors tensors;
  for (auto& [name, extents] : source->tensors()) tensors.emplace(name, lazy_tensor(source, name, std::move(extents)));
  return tensors;
}

FloatTensor to_float_tensor(LazyTensor tensor) {
  std::string name = tensor.name;
  Extents extents = tensor.extents;
  return {std::make_shared<const LazySource>(std::move(tensor)), std::move(name), std::move(extents)};
}

LazyTensor part_of(const LazyTensor& whole, int64_t first, Extents extents) {
  return {whole.file, whole.name, std::move(extents), whole.check_type,
          [read = whole.read, first](int64_t within, std::span<float> out) { read(first + within, out); }};
}

LazyTensor alternated(const LazyTensor& first, int64_t first_run, const LazyTensor& second, int64_t second_run,
                      Extents extents) {
  const auto read = [=](int64_t index, std::span<float> out) {
    while (!out.empty()) {
      const int64_t turn = index / (first_run + second_run), place = index % (first_run + second_run);
      const bool in_first = place < first_run;
      const int64_t run = in_first ? first_run : second_run, within = in_first ? place : place - first_run;
      const int64_t count = std::min(run - within, std::ssize(out));
      (in_first ? first : second).read(turn * run + within, out.first(count));
      index += count;
      out = out.subspan(count);
    }
  };
  const auto check_types = [=] {
    first.check_type();
    second.check_type();
  };
  return {first.file, first.name + " with " + second.name, std::move(extents), check_types, read};
}

LazyTensor transposed(const LazyTensor& tensor) {
  static std::atomic<uint64_t> last_id = 0;
  LazyTensor result = tensor;
  const int64_t rows = tensor.extents.rbegin()[1], columns = tensor.extents.back(), size = rows * columns;
  std::swap(result.extents.rbegin()[1], result.extents.back());
  result.read = [=, id = ++last_id](int64_t index, std::span<float> out) {
    while (!out.empty()) {
      const std::vector<float>& stored = cached_matrix(id, tensor, index / size, size);
      const int64_t column = index % size / rows, row = index % rows, count = std::min(rows - row, std::ssize(out));
      for (int64_t i = 0; i < count; ++i) out[i] = stored[(row + i) * columns + column];
      index += count;
      out = out.subspan(count);
    }
  };
  return result;
}

}  // namespace hardwire
