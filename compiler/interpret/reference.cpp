#include "compiler/interpret/reference.h"

#include <utility>

#include "models/support/error.h"

namespace hardwire {

Reference::Reference(const Checkpoint& checkpoint, ThreadPool* pool, int64_t budget_bytes)
    : network_(checkpoint),
      embedding_(network_, network_.sections().embedding, pool),
      head_(network_, network_.sections().head, pool) {
  const auto load_if_it_fits = [&](FloatInterpreter& section) {
    const int64_t bytes = graph().weights_in(section.section()) * int64_t{sizeof(float)};
    if (bytes > budget_bytes) return;
    section.load();
    budget_bytes -= bytes;
  };
  load_if_it_fits(head_);
  for (const Section layer : network_.sections().layers) load_if_it_fits(layers_.emplace_back(network_, layer, pool));
}

Floats Reference::forward(std::span<const Feed> feeds, Logits wanted) const {
  std::vector<int> tokens;
  std::vector<Segment> segments;
  for (const Feed& feed : feeds) {
    if (feed.tokens.empty()) throw InputError("a sequence needs at least one token");
    tokens.insert(tokens.end(), feed.tokens.begin(), feed.tokens.end());
    segments.push_back({static_cast<int>(feed.tokens.size()), feed.cache});
  }
  Floats stream = embedding_.run({segments, tokens});
  for (const FloatInterpreter& layer : layers_) stream = layer.run({segments}, std::move(stream));
  for (const Segment& segment : segments) {
    if (segment.cache != nullptr) segment.cache->positions += segment.tokens;
  }
  // The steps after the layers treat each token on its own, so they need no segments.
  if (wanted == Logits::kEveryToken) return head_.run({}, std::move(stream));

  const int64_t width = network_.sections().stream_width;
  Floats last_rows;
  auto end = stream.begin();
  for (const Segment& segment : segments) {
    end += segment.tokens * width;
    last_rows.insert(last_rows.end(), end - width, end);
  }
  return head_.run({}, std::move(last_rows));
}

Floats Reference::forward(std::span<const int> tokens) const {
  const Feed feed{tokens};
  return forward({&feed, 1}, Logits::kEveryToken);
}

}  // namespace hardwire
