#include "compiler/interpret/matmul.h"

#include <algorithm>
#include <stdexcept>

#include "compiler/interpret/matmul_kernel.h"
#include "models/support/integers.h"
#include "models/support/parallel.h"

namespace hardwire {
namespace {

// Threads share out fixed tiles of the result, so that their number changes no sum.
constexpr int64_t kTileRows = 256;
constexpr int64_t kTileColumns = 288;

// For so few rows, Eigen's packing of `b` costs more than reading it from the cache once for each.
constexpr int64_t kFewRows = 8;

auto best_kernel() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return add_product_avx2;
#endif
  return add_product;
}

MatrixView some_rows(const MatrixView& view, int64_t first, int64_t most) {
  return {view.data + first * (view.transposed ? 1 : view.stride), std::min(most, view.rows - first), view.columns,
          view.stride, view.transposed};
}

}  // namespace

void for_each_index(ThreadPool* pool, int64_t count, const std::function<void(int64_t)>& body) {
  if (pool != nullptr) return pool->parallel_for(count, body);
  for (int64_t index = 0; index < count; ++index) body(index);
}

void matmul(const MatrixView& a, const MatrixView& b, float* out, int64_t out_stride, ThreadPool* pool, float scale,
            float keep) {
  if (a.columns != b.rows) throw std::invalid_argument("matmul: the inner sizes differ");
  static const auto kKernel = best_kernel();
  const int64_t tiles_across = ceil_div(b.columns, kTileColumns);
  for_each_index(pool, ceil_div(a.rows, kTileRows) * tiles_across, [&](int64_t tile) {
    const int64_t row = tile / tiles_across * kTileRows;
    const int64_t column = tile % tiles_across * kTileColumns;
    const MatrixView left = some_rows(a, row, kTileRows);
    const MatrixView right = some_rows(b.transpose(), column, kTileColumns).transpose();
    float* corner = out + row * out_stride + column;
    for (int64_t i = 0; keep != 1 && i < left.rows; ++i) {
      Eigen::Map<Eigen::ArrayXf> values(corner + i * out_stride, right.columns);
      if (keep == 0) {
        values.setZero();
      } else {
        values *= keep;
      }
    }
    const int64_t step = left.rows <= kFewRows ? 1 : left.rows;
    for (int64_t i = 0; i < left.rows; i += step) {
      kKernel(some_rows(left, i, step), right, corner + i * out_stride, out_stride, scale);
    }
  });
}

}  // namespace hardwire
