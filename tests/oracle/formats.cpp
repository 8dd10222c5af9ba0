// Shared exponents, the tables, and the helpers that are built on them.
#include <array>
#include <cmath>
#include <numbers>

#include "tests/oracle/notation.h"

namespace hardwire::oracle {
namespace {

double real_function(Function function, double t) {
  const double x = 8 * t;
  switch (function) {
    case Function::kExp2: return std::pow(2.0, t - 1);
    case Function::kReciprocal: return 1 / (2 * std::max(t, 0.5));
    case Function::kRsqrt: return 1 / (2 * std::sqrt(std::max(t, 0.25)));
    case Function::kSigmoid: return 1 / (1 + std::exp(-16 * t));
    case Function::kSine: return std::sin(std::numbers::pi * t / 2);
    case Function::kGelu: return (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * std::pow(x, 3)))) / 2;
    case Function::kQuickGelu: return 1 / (1 + std::exp(-1.702 * x));
    case Function::kTanh: return std::tanh(4 * t);
    case Function::kLog1p: return t == 0 ? 1 : std::log(1 + t) / t;
  }
  throw std::logic_error("no such table");
}

auto all_entries() {
  std::array<std::array<int, 129>, static_cast<int>(Function::kLog1p) + 1> tables{};
  for (size_t f = 0; f < tables.size(); ++f) {
    for (int i = 0; i <= 128; ++i)
      tables[f][i] = static_cast<int>(std::lround(65536 * real_function(static_cast<Function>(f), i / 128.0)));
  }
  return tables;
}

}  // namespace

Shared share(const Values& x, int bits) {
  Int largest = 0;
  for (const int64_t value : x) largest = std::max(largest, magnitude(value));
  Shared shared{.exponent = std::max(0, length(largest) - (bits - 1))};
  for (const int64_t value : x)
    shared.mantissas.push_back(static_cast<int64_t>(clamp(round(value, shared.exponent), power(bits - 1) - 1)));
  return shared;
}

Shared share_clipped(const Values& x, int bits) {
  Shared shared;
  for (const int64_t value : x) {
    while (magnitude(value) >= (power(bits - 1) + 2) * power(shared.exponent)) ++shared.exponent;
  }
  for (const int64_t value : x)
    shared.mantissas.push_back(static_cast<int64_t>(clamp(round(value, shared.exponent), power(bits - 1) - 1)));
  return shared;
}

Runs share_runs(Values x, int width, int bits) {
  while (x.size() % width != 0) x.push_back(0);
  Runs runs;
  for (auto run = x.begin(); run != x.end(); run += width) runs.push_back(share(Values(run, run + width), bits));
  return runs;
}

int table(Function function, Int argument) {
  require(argument >= 0 && argument <= 65536, "a table's argument is 0 to 65536");
  static const auto tables = all_entries();
  const auto& entry = tables[static_cast<int>(function)];
  const auto i = static_cast<int>(argument >> 9);
  return i == 128 ? entry[i] : entry[i] + static_cast<int>(round((entry[i + 1] - entry[i]) * (argument % 512), 9));
}

Int logistic(Int x) {
  const int half = table(Function::kSigmoid, std::min<Int>(magnitude(x) >> 4, 65536));
  return x >= 0 ? half : 65536 - half;
}

Int gated(Int x, Function function, int b) {
  const Int y =
      std::min<Int>(x, 0) + round(magnitude(x) * table(function, std::min<Int>(magnitude(x) >> b, 65536)), 16);
  require(fits(y, 36), "gated is s36");
  return y;
}

int64_t cap(int64_t x, int f, double limit) {
  require(limit >= 1.0 / 16 && limit <= 4096, "a limit is from 1/16 to 4,096");
  const Int c = std::llround(std::ldexp(limit, f)), inverse = power(46) / c;
  const Int m = round(c * table(Function::kTanh, round(std::min(magnitude(x), 4 * c) * inverse, 32)), 16);
  return static_cast<int64_t>(x >= 0 ? m : -m);
}

}  // namespace hardwire::oracle
