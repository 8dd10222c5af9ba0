#include "compiler/interpret/matmul_kernel.h"

namespace hardwire {

void add_product_avx512(const Product& product) { add_product(product); }

}  // namespace hardwire
