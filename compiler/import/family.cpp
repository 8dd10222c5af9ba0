#include "compiler/import/family.h"

#include <algorithm>

namespace hardwire {
namespace families {
#define FAMILY_FILE(name) std::vector<Family> name();
#include "compiler/import/families.inc"
#undef FAMILY_FILE
}  // namespace families

namespace {

std::vector<Family> built_in_families() {
  std::vector<Family> all;
#define FAMILY_FILE(name) \
  for (const Family& family : families::name()) all.push_back(family);
#include "compiler/import/families.inc"
#undef FAMILY_FILE
  return all;
}

std::vector<Family>& registry() {
  static std::vector<Family> all = built_in_families();
  return all;
}

}  // namespace

const std::vector<Family>& all_families() { return registry(); }

void add_family(const Family& family) { registry().push_back(family); }

const Family* find_family(std::string_view model_type) {
  const auto found = std::ranges::find(registry(), model_type, &Family::model_type);
  return found == registry().end() ? nullptr : &*found;
}

}  // namespace hardwire
