#include "compiler/interpret/matmul_kernel.h"

namespace hardwire {

void add_product_avx2(const Product& product) { add_product(product); }

}  // namespace hardwire
