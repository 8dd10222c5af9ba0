#include "sim/card/timeline.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/support/output.h"
#include "models/support/progress.h"

namespace hardwire {
namespace {

constexpr std::string_view kOpening = R"({"displayTimeUnit":"ns","traceEvents":[)", kClosing = "\n]}\n";

// Each line between the opening and the closing is a name or a span.
bool is_timeline(std::string_view text) {
  if (!text.starts_with(kOpening) || !text.ends_with(kClosing)) return false;
  text = text.substr(kOpening.size(), text.size() - kOpening.size() - kClosing.size());
  while (text.starts_with("\n{\"ph\":\"M\",\"name\":") || text.starts_with("\n{\"ph\":\"X\",\"name\":")) {
    text.remove_prefix(std::min(text.find('\n', 1), text.size()));
  }
  return text.empty();
}

std::string json_string(std::string_view text) {
  std::string json = "\"";
  for (const char letter : text) {
    const bool plain = letter != '"' && letter != '\\' && static_cast<unsigned char>(letter) >= ' ';
    json += plain ? std::string(1, letter) : fmt::format("\\u{:04x}", int{letter});
  }
  return json + "\"";
}

}  // namespace

OutputKind timeline_output() { return file_kind("a timeline", is_timeline); }

int Timeline::track(const std::string& process, const std::string& thread) {
  tracks_.push_back({process, thread});
  return static_cast<int>(tracks_.size()) - 1;
}

void Timeline::span(int track, std::string_view name, double start_us, double duration_us, int slot, int position) {
  Span span{std::string(name), start_us, duration_us, track, slot, position};
  if (spans_.size() < 2 * kKeptAtEachEnd) {
    spans_.push_back(std::move(span));
  } else {
    spans_[kKeptAtEachEnd + seen_ % kKeptAtEachEnd] = std::move(span);
  }
  ++seen_;
}

void Timeline::write(const std::filesystem::path& path) const {
  std::string text(kOpening);
  const auto name_row = [&](const char* kind, size_t process, size_t thread, const std::string& name) {
    text += fmt::format("\n{{\"ph\":\"M\",\"name\":\"{}\",\"pid\":{},\"tid\":{},\"args\":{{\"name\":{}}}}},", kind,
                        process, thread, json_string(name));
  };
  // Perfetto keeps whole nanoseconds. Rounding both ends keeps neighbouring spans from overlapping.
  const auto write_span = [&](size_t process, size_t thread, const Span& span) {
    const auto to_ns = [](double us) { return std::floor(us * 1e3 + 1e-3); };
    const double start_ns = to_ns(span.start_us);
    text += fmt::format("\n{{\"ph\":\"X\",\"name\":{},\"pid\":{},\"tid\":{},\"ts\":{:.3f},\"dur\":{:.3f}",
                        json_string(span.name), process, thread, start_ns / 1e3,
                        (to_ns(span.start_us + span.duration_us) - start_ns) / 1e3);
    if (span.slot >= 0) text += fmt::format(R"(,"args":{{"slot":{},"position":{}}})", span.slot, span.position);
    text += "},";
  };

  // A thread's id is its track's number from 1, and a process has the id of its first thread.
  std::vector<size_t> process_of;
  for (const Track& track : tracks_) {
    process_of.push_back(1 + (std::ranges::find(tracks_, track.process, &Track::process) - tracks_.begin()));
    if (process_of.back() == process_of.size()) name_row("process_name", process_of.back(), 0, track.process);
    name_row("thread_name", process_of.back(), process_of.size(), track.thread);
  }
  for (const Span& span : spans_) write_span(process_of[span.track], span.track + 1, span);
  if (omitted() > 0) {
    warn(fmt::format("the timeline keeps the start and the end of the run, and omits {} spans between", omitted()));
    const double from_us = spans_[kKeptAtEachEnd - 1].start_us;
    const double to_us = spans_[kKeptAtEachEnd + seen_ % kKeptAtEachEnd].start_us;
    const size_t id = tracks_.size() + 1;
    name_row("process_name", id, 0, "trace");
    write_span(id, id, {"omitted", from_us, std::max(to_us - from_us, 0.0), 0, -1, -1});
  }
  if (text.back() == ',') text.pop_back();
  write_output(path, timeline_output(), text.append(kClosing));
}

}  // namespace hardwire
