#include "tools/eval/statistics.h"

#include <cmath>

namespace hardwire {

Measured Measured::exponential() const {
  const double value = std::exp(mean);
  return {value, standard_error ? std::optional(value * *standard_error) : std::nullopt};
}

void WindowedMean::add(size_t window, double value) {
  if (window >= windows_.size()) windows_.resize(window + 1);
  windows_[window].sum += value;
  ++windows_[window].count;
}

Measured WindowedMean::result() const {
  Window all;
  for (const Window& window : windows_) {
    all.sum += window.sum;
    all.count += window.count;
  }
  const double mean = all.sum / all.count;
  if (windows_.size() < 2) return {mean};
  double squares = 0;
  for (const Window& window : windows_) squares += std::pow(window.sum - mean * window.count, 2);
  const auto samples = static_cast<double>(windows_.size());
  return {mean, std::sqrt(squares * samples / (samples - 1)) / all.count};
}

}  // namespace hardwire
