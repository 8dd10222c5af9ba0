// The float matrix product, with AVX2 or AVX-512 where the processor has them.
#pragma once

#include <cstdint>
#include <functional>

namespace hardwire {

class ThreadPool;

// The pool's parallel_for, or a plain loop if there is no pool.
void for_each_index(ThreadPool* pool, int64_t count, const std::function<void(int64_t)>& body);

// A matrix in someone else's memory. Its rows are `stride` floats apart; if `transposed`, its columns are.
struct MatrixView {
  const float* data = nullptr;
  int64_t rows = 0, columns = 0;
  int64_t stride = columns;
  bool transposed = false;

  MatrixView transpose() const { return {data, columns, rows, stride, !transposed}; }
};

// out = keep * out + scale * a * b, where `out` is row-major with rows `out_stride` floats apart. With keep == 0, what
// `out` held is not read. The bits depend on the processor, but not on the number of threads.
//   A linear layer:  matmul(x, weights.transpose(), y, outputs, pool)
//   A Hessian:       matmul(x.transpose(), x, h, inputs, pool, 1, 1)
void matmul(const MatrixView& a, const MatrixView& b, float* out, int64_t out_stride, ThreadPool* pool = nullptr,
            float scale = 1, float keep = 0);

}  // namespace hardwire
