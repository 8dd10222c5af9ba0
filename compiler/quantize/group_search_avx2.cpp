#include "compiler/quantize/group_search.h"

namespace hardwire {

RoundedGroup search_group_avx2(const GroupSearch& search) { return search_group(search); }

}  // namespace hardwire
