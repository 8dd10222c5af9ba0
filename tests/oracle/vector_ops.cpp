// Norms, RoPE, the gated activations and addition.
#include <cmath>
#include <numbers>

#include "tests/oracle/notation.h"

namespace hardwire::oracle {
namespace {

Int wave(Int phase) {
  const Int u = (phase >> 14) % 65536, quadrant = phase >> 30;
  const int sine = table(Function::kSine, quadrant % 2 == 0 ? u : 65536 - u);
  return quadrant < 2 ? sine : -sine;
}

}  // namespace

Values head_norm(const NormGain& gain, const Values& x, Counts& counts) {
  Values y;
  const size_t width = gain.factors.size();
  for (size_t first = 0; first < x.size(); first += width) {
    Int total = gain.epsilon;
    for (size_t i = 0; i < width; ++i) total += Int{x[first + i]} * x[first + i];
    const int n = (length(total) + 1) / 2;
    const int root = table(Function::kRsqrt, (total << 16) >> (2 * n));
    for (size_t i = 0; i < width; ++i) {
      const Int k = round(Int{gain.factors[i].multiplier} * root, 15);
      require(length(total) <= 87 && fits(k, 18), "total is u87, and k s18");
      y.push_back(sat(round(x[first + i] * k, n + gain.factors[i].shift - 24), counts, "norm"));
    }
  }
  return y;
}

Values rope(const std::vector<double>& frequencies, int position, const Values& x, Counts& counts) {
  Values y(x.size());
  const size_t h = frequencies.size();
  for (size_t j = 0; j < h; ++j) {
    const double t = frequencies[j] / (2 * std::numbers::pi);
    const Int word = std::llround(std::ldexp(t - std::floor(t), 32)) % power(32);
    const Int phase = word * position % power(32);
    const Int sin = wave(phase), cos = wave((phase + power(30)) % power(32));
    for (size_t i = j; i < x.size(); i += 2 * h) {
      y[i] = sat(round(x[i] * cos - x[i + h] * sin, 16), counts, "rope");
      y[i + h] = sat(round(x[i + h] * cos + x[i] * sin, 16), counts, "rope");
    }
  }
  return y;
}

Values swiglu(const Values& gate, const Values& up, Counts& counts) {
  Values y;
  for (size_t i = 0; i < up.size(); ++i)
    y.push_back(sat(round(gated(gate[i], Function::kSigmoid, 4) * up[i], 16), counts, "swiglu"));
  return y;
}

Values geglu(const Values& gate, const Values& up, Counts& counts) {
  Values y;
  for (size_t i = 0; i < up.size(); ++i)
    y.push_back(sat(round(gated(gate[i], Function::kGelu, 3) * up[i], 16), counts, "swiglu"));
  return y;
}

Values clamped_swiglu(const Values& gate, const Values& up, double limit, Counts& counts) {
  const Int l = std::llround(limit * 65536);
  Values y;
  for (size_t i = 0; i < up.size(); ++i) {
    const Int activation = gated(std::min<Int>(gate[i], l), Function::kQuickGelu, 3);
    y.push_back(sat(round(activation * (clamp(up[i], l) + 65536), 16), counts, "swiglu"));
  }
  return y;
}

Values glu(const Values& gate, const Values& up) {
  Values y;
  for (size_t i = 0; i < up.size(); ++i)
    y.push_back(static_cast<int64_t>(round(logistic(gate[gate.size() == 1 ? 0 : i]) * up[i], 16)));
  return y;
}

Values add(const Values& a, const Values& b, Counts& counts) {
  Values y;
  for (size_t i = 0; i < a.size(); ++i) y.push_back(sat(Int{a[i]} + b[i], counts, "add"));
  return y;
}

}  // namespace hardwire::oracle
