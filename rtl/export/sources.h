// The SystemVerilog under rtl/, compiled in so that the program works from any folder.
#pragma once

#include <span>
#include <string_view>

namespace hardwire {

struct RtlSource {
  std::string_view path;  // Below rtl/, such as "common/hardwire_pkg.sv".
  std::string_view text;
};

// A package comes before the files that use it, so a tool can read the sources in this order.
std::span<const RtlSource> rtl_sources();

}  // namespace hardwire
