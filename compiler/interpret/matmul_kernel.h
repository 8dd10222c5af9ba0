// The single-threaded product behind matmul(). It is compiled once for each instruction set.
#pragma once

#include <Eigen/Core>

#include "compiler/interpret/matmul.h"

namespace hardwire {

// In matmul_avx2.cpp, on x86-64 only.
void add_product_avx2(const MatrixView& a, const MatrixView& b, float* out, int64_t out_stride, float scale);

// out += scale * a * b. It is static, so that each file keeps its own build of it.
[[maybe_unused]] static void add_product(const MatrixView& a, const MatrixView& b, float* out, int64_t out_stride,
                                         float scale) {
  using Stride = Eigen::OuterStride<>;
  using ByRows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const auto with_map = [](const MatrixView& view, const auto& use) {
    if (view.transposed) {
      use(Eigen::Map<const Eigen::MatrixXf, 0, Stride>(view.data, view.rows, view.columns, Stride(view.stride)));
    } else {
      use(Eigen::Map<const ByRows, 0, Stride>(view.data, view.rows, view.columns, Stride(view.stride)));
    }
  };
  Eigen::Map<ByRows, 0, Stride> result(out, a.rows, b.columns, Stride(out_stride));
  with_map(
      a, [&](const auto& left) { with_map(b, [&](const auto& right) { result.noalias() += scale * left * right; }); });
}

}  // namespace hardwire
