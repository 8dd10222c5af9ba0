// The single-threaded product behind matmul(). Eigen's is under half as fast with AVX-512, and packs the weights again
// for every few tokens.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "compiler/interpret/matmul.h"
#include "compiler/interpret/simd.h"

namespace hardwire {

inline constexpr int64_t kProductColumns = 192;  // The most that `b` may have.

// out += scale * a * b
struct Product {
  MatrixView a, b;
  float* out;
  int64_t row_stride, column_stride;  // Of `out`. One of them is 1.
  float scale;
};

void add_product_avx2(const Product& product);
void add_product_avx512(const Product& product);

// A patch of the result stays in registers while a strip of `a` meets a panel of `b`.
static constexpr int64_t kStripRows = kLanes == 16 ? 8 : 6, kPanelColumns = int64_t{2} * kLanes, kDepth = 512;
using Panel = Lanes[kDepth][2];

static void pack_panel(const MatrixView& b, int64_t top, int64_t depth, int64_t left, Panel& panel) {
  const int64_t columns = std::min(+kPanelColumns, b.columns - left);
  auto* packed = reinterpret_cast<float*>(panel);
  if (columns < kPanelColumns) std::memset(packed, 0, depth * sizeof panel[0]);
  if (b.transposed) {
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t k = 0; k < depth; ++k) packed[k * kPanelColumns + j] = b.data[(left + j) * b.stride + top + k];
    }
  } else {
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t j = 0; j < columns; ++j) packed[k * kPanelColumns + j] = b.data[(top + k) * b.stride + left + j];
    }
  }
}

template <int Step>
static void add_patch(const Product& product, const float* const (&strip)[kStripRows], const Panel& panel,
                      int64_t depth, int64_t top, int64_t left) {
  Lanes sums[kStripRows][2] = {};
  for (int64_t k = 0; k < depth; ++k) {
    // The next strip's rows, a line at a time. With a single panel, the loop would wait for memory.
    if (Step == 1) __builtin_prefetch(strip[k % kStripRows] + kStripRows * product.a.stride + k);
#pragma GCC unroll 8
    for (int64_t i = 0; i < kStripRows; ++i) {
      sums[i][0] += strip[i][k * Step] * panel[k][0];
      sums[i][1] += strip[i][k * Step] * panel[k][1];
    }
  }
  float patch[kStripRows][kPanelColumns];
  std::memcpy(patch, sums, sizeof patch);
  const int64_t columns = std::min(+kPanelColumns, product.b.columns - left);
  const float scale = product.scale;
  const int64_t rows = std::min(+kStripRows, product.a.rows - top);
  float* corner = product.out + top * product.row_stride + left * product.column_stride;
  if (product.column_stride == 1) {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) corner[i * product.row_stride + j] += scale * patch[i][j];
    }
  } else {
    for (int64_t j = 0; j < columns; ++j) {
      for (int64_t i = 0; i < rows; ++i) corner[j * product.column_stride + i] += scale * patch[i][j];
    }
  }
}

// One row, as in attention while text is sampled, is not worth any packing.
static void add_row_product(const Product& product) {
  const MatrixView &a = product.a, &b = product.b;
  float sums[kProductColumns] = {};
  for (int64_t k = 0; !b.transposed && k < b.rows; ++k) {
    for (int64_t j = 0; j < b.columns; ++j) sums[j] += a.data[k] * b.data[k * b.stride + j];
  }
  for (int64_t j = 0; b.transposed && j < b.columns; ++j) {
    const float* column = b.data + j * b.stride;
    Lanes parts{}, left, right;
    int64_t k = 0;
    for (; k + kLanes <= b.rows; k += kLanes) {
      std::memcpy(&left, a.data + k, sizeof left);
      std::memcpy(&right, column + k, sizeof right);
      parts += left * right;
    }
    for (; k < b.rows; ++k) sums[j] += a.data[k] * column[k];
    for (int i = 0; i < kLanes; ++i) sums[j] += parts[i];
  }
  for (int64_t j = 0; j < b.columns; ++j) product.out[j * product.column_stride] += product.scale * sums[j];
}

[[maybe_unused]] static void add_product(const Product& product) {
  const MatrixView &a = product.a, &b = product.b;
  if (a.rows == 1 && !a.transposed) return add_row_product(product);
  Panel panels[kProductColumns / kPanelColumns];
  float packed[kDepth][kStripRows];
  for (int64_t done = 0; done < a.columns; done += kDepth) {
    const int64_t depth = std::min(+kDepth, a.columns - done);
    for (int64_t left = 0; left < b.columns; left += kPanelColumns)
      pack_panel(b, done, depth, left, panels[left / kPanelColumns]);
    for (int64_t top = 0; top < a.rows; top += kStripRows) {
      const int64_t rows = std::min(+kStripRows, a.rows - top);
      const float* strip[kStripRows];  // A short strip repeats its last row.
      for (int64_t i = 0; i < kStripRows; ++i) {
        const int64_t row = std::min(i, rows - 1);
        strip[i] = a.transposed ? &packed[0][row] : a.data + (top + row) * a.stride + done;
      }
      for (int64_t k = 0; a.transposed && k < depth; ++k) {
        const float* column = a.data + (done + k) * a.stride + top;
        rows == kStripRows ? std::memcpy(packed[k], column, sizeof packed[k])
                           : std::memcpy(packed[k], column, rows * sizeof(float));
      }
      for (int64_t left = 0; left < b.columns; left += kPanelColumns) {
        (a.transposed ? add_patch<kStripRows> : add_patch<1>)(product, strip, panels[left / kPanelColumns], depth, top,
                                                              left);
      }
    }
  }
}

}  // namespace hardwire
