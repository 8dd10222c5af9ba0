#include "rtl/export/sources.h"

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

namespace hardwire {
namespace {

// Measuring all this text is past clang's limit on a constant expression.
const RtlSource kSources[] = {
#include "rtl/export/embedded.inc"
};

// Moves a source to the end of `ordered`, after the packages that it names.
void take(std::vector<RtlSource>::iterator which, std::vector<RtlSource>& left, std::vector<RtlSource>& ordered) {
  const RtlSource source = *which;
  left.erase(which);
  const auto is_named = [&](const RtlSource& other) {
    return source.text.find(std::filesystem::path(other.path).stem().string() + "::") != std::string_view::npos;
  };
  for (auto package = left.end(); (package = std::ranges::find_if(left, is_named)) != left.end();) {
    take(package, left, ordered);
  }
  ordered.push_back(source);
}

}  // namespace

std::span<const RtlSource> rtl_sources() {
  static const std::vector<RtlSource> sources = [] {
    std::vector<RtlSource> left(std::begin(kSources), std::end(kSources));
    std::vector<RtlSource> ordered;
    while (!left.empty()) take(left.begin(), left, ordered);
    return ordered;
  }();
  return sources;
}

}  // namespace hardwire
