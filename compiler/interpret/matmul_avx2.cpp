// The product, built for AVX2 and FMA. Eigen gets another name here, or the linker could hand these instances of its
// templates to code that must run on any processor.
#ifdef __x86_64__
#define Eigen EigenAvx2
#include "compiler/interpret/matmul_kernel.h"

namespace hardwire {

void add_product_avx2(const MatrixView& a, const MatrixView& b, float* out, int64_t out_stride, float scale) {
  add_product(a, b, out, out_stride, scale);
}

}  // namespace hardwire
#endif
