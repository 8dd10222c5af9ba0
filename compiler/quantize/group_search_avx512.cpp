#include "compiler/quantize/group_search.h"

namespace hardwire {

RoundedGroup search_group_avx512(const GroupSearch& search) { return search_group(search); }

}  // namespace hardwire
