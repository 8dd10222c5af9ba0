// A record of what ran when, in the trace-event format that Perfetto opens.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>

namespace hardwire {

class Timeline {
 public:
  // A long run has millions of spans, more than a viewer takes. Past this many, a process's spans are only counted.
  static constexpr size_t kMaxSpansPerProcess = 200'000;

  // A row of the trace, such as ("stage 0", "tiles"). Spans on one track must not overlap.
  int track(const std::string& process, const std::string& thread);

  // `slot` and `position` say whose work it is; -1 leaves them out.
  void span(int track, std::string_view name, double start_us, double duration_us, int slot = -1, int position = -1);

  void write(const std::filesystem::path& path) const;
};

}  // namespace hardwire
