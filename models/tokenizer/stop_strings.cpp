#include "models/tokenizer/stop_strings.h"

#include <algorithm>

namespace hardwire {

std::string StopStrings::push(std::string_view chunk, bool may_stop) {
  const size_t old = held_.size();
  held_ += chunk;
  size_t cut = std::string::npos;
  for (const std::string& stop : stops_) {
    if (may_stop) cut = std::min(cut, held_.find(stop, old - std::min(old, stop.size() - 1)));
  }
  found_ = cut != std::string::npos;
  if (found_) return finish().substr(0, cut);

  const auto opens_with_rest = [&](std::string_view stop) {
    return stop.starts_with(std::string_view(held_).substr(cut));
  };
  cut = 0;
  while (cut < held_.size() && std::ranges::none_of(stops_, opens_with_rest)) ++cut;
  std::string safe = held_.substr(0, cut);
  held_.erase(0, cut);
  return safe;
}

}  // namespace hardwire
