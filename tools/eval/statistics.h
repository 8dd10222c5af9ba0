// Means over tokens, with standard errors that allow for the tokens of one window being alike.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace hardwire {

struct Measured {
  double mean = 0;
  std::optional<double> standard_error;  // None from a single window.

  Measured exponential() const;  // e^mean, with the error to first order.
};

// Takes windows, not tokens, as the independent samples. They may differ in length.
class WindowedMean {
 public:
  void add(size_t window, double value);
  Measured result() const;

 private:
  struct Window {
    double sum = 0, count = 0;
  };
  std::vector<Window> windows_;
};

}  // namespace hardwire
