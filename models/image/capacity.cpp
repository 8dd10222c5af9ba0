#include "models/image/capacity.h"

#include <algorithm>

namespace hardwire {
namespace {

auto find_size(auto& sizes, Resource resource, Memory memory) {
  return std::ranges::find_if(sizes,
                              [&](const auto& size) { return size.resource == resource && size.memory == memory; });
}

}  // namespace

double Capacity::operator()(Resource resource, Memory memory) const {
  const auto found = find_size(sizes, resource, memory);
  return found == sizes.end() ? 0 : found->amount;
}

void Capacity::add(Resource resource, double amount, Memory memory) {
  raise(resource, (*this)(resource, memory) + amount, memory);
}

void Capacity::raise(Resource resource, double amount, Memory memory) {
  if (const auto found = find_size(sizes, resource, memory); found != sizes.end()) {
    found->amount = std::max(found->amount, amount);
  } else if (amount > 0) {
    sizes.push_back({resource, memory, amount});
  }
}

void Capacity::provide(const std::string& feature) {
  const auto place = std::ranges::lower_bound(features, feature);
  if (place == features.end() || *place != feature) features.insert(place, feature);
}

void Capacity::cover(const Capacity& other) {
  for (const auto& [resource, memory, amount] : other.sizes) raise(resource, amount, memory);
  for (const std::string& feature : other.features) provide(feature);
}

}  // namespace hardwire
