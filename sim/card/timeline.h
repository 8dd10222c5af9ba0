// A record of what ran when, in the trace-event format that Perfetto opens.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace hardwire {

struct OutputKind;

// A file that Timeline::write() wrote.
OutputKind timeline_output();

class Timeline {
 public:
  // A long run has millions of spans, more than a viewer takes. The trace keeps the first and the latest spans, so
  // that it shows both prefill and decode, and a span named "omitted" marks the time between.
  static constexpr size_t kKeptAtEachEnd = 100'000;

  struct Span {
    std::string name;
    double start_us, duration_us;
    int track, slot, position;
  };

  // A row of the trace, such as ("stage 0", "tiles"). Spans on one track must not overlap.
  int track(const std::string& process, const std::string& thread);

  // `slot` and `position` name the token; -1 leaves them out.
  void span(int track, std::string_view name, double start_us, double duration_us, int slot = -1, int position = -1);

  const std::vector<Span>& spans() const { return spans_; }  // Not in order of time.
  size_t omitted() const { return seen_ - spans_.size(); }

  void write(const std::filesystem::path& path) const;

 private:
  struct Track {
    std::string process, thread;
  };

  std::vector<Track> tracks_;
  std::vector<Span> spans_;  // Its second half is a ring.
  size_t seen_ = 0;
};

}  // namespace hardwire
