#include "compiler/interpret/matmul.h"

#include <algorithm>
#include <span>
#include <stdexcept>

#include "compiler/interpret/matmul_kernel.h"
#include "models/support/integers.h"
#include "models/support/parallel.h"

namespace hardwire {
namespace {

constexpr int64_t kTileRows = 1024, kTileColumns = kProductColumns;  // Threads share out tiles of the result.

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
  static const auto kKernel = widest_kernel(add_product, add_product_avx2, add_product_avx512);
  const int64_t tiles_across = ceil_div(b.columns, kTileColumns);
  for_each_index(pool, ceil_div(a.rows, kTileRows) * tiles_across, [&](int64_t tile) {
    const int64_t row = tile / tiles_across * kTileRows;
    const int64_t column = tile % tiles_across * kTileColumns;
    const MatrixView left = some_rows(a, row, kTileRows);
    const MatrixView right = some_rows(b.transpose(), column, kTileColumns).transpose();
    float* corner = out + row * out_stride + column;
    for (int64_t i = 0; keep != 1 && i < left.rows; ++i) {
      for (float& value : std::span(corner + i * out_stride, right.columns)) value = keep == 0 ? 0 : value * keep;
    }
    // The kernel packs its second matrix, which for a few tokens had better not be the weights. The sums are the same.
    kKernel(right.transposed && left.rows > 1 && left.rows < right.columns
                ? Product{right.transpose(), left.transpose(), corner, 1, out_stride, scale}
                : Product{left, right, corner, out_stride, 1, scale});
  });
}

}  // namespace hardwire
