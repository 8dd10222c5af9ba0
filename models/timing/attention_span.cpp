#include "models/timing/attention_span.h"

#include <algorithm>
#include <cmath>

namespace hardwire {
namespace {

double at_most(double count, int limit) { return limit == 0 ? count : std::min<double>(count, limit); }

// For the first `tokens`, of which each reads one position more than the last, until a limit stops that.
double rising_pairs(const AttentionSpan& span, double tokens) {
  const double rising = at_most(at_most(tokens, span.window), span.top_positions);
  return rising * (rising + 1) / 2 + (tokens - rising) * rising;
}

double chunks_before(const AttentionSpan& span, double position) {
  return span.chunked && span.window > 0 ? std::floor(position / span.window) : 0;
}

double pairs_before(const AttentionSpan& span, double end) {
  const double chunks = chunks_before(span, end);
  return chunks * rising_pairs(span, span.window) + rising_pairs(span, end - chunks * span.window);
}

}  // namespace

double AttentionSpan::pairs(double first, double count) const {
  return pairs_before(*this, first + count) - pairs_before(*this, first);
}

// Sparse attention's tokens are taken to choose different positions, as far as there are any.
double AttentionSpan::positions(double first, double count) const {
  const double visible = at_most(first + 1 - chunks_before(*this, first) * window, window) + count - 1;
  return top_positions == 0 ? visible : std::min(visible, top_positions * count);
}

}  // namespace hardwire
