// Blocks, and the products of matrices and their copies.
#include "tests/oracle/notation.h"

namespace hardwire::oracle {
namespace {

int64_t finish_row(const Row& row, Int sum, Counts& counts) {
  require(fits(sum, 64), "a row's sum is s64");
  return sat(round(sum * row.factor.multiplier, row.factor.shift) + row.bias, counts, "matrix");
}

}  // namespace

Blocks quantize(const Values& x) { return share_runs(x, 32, 8); }

Blocks quantize(const Values& x, int run) {
  Blocks blocks;
  for (size_t j = 0; j * run < x.size(); ++j) {
    for (const Shared& block : quantize(run_of(x, j, run))) blocks.push_back(block);
  }
  return blocks;
}

Values embed(const Row& row, Counts& counts) {
  Values y;
  for (size_t c = 0; c < row.weights.size(); ++c)
    y.push_back(finish_row(row, Int{row.weights[c]} * row.scales[c / 32] * 65536, counts));
  return y;
}

Values linear(std::span<const Row> rows, std::span<const Shared> x, Counts& counts) {
  Values y;
  for (const Row& row : rows) {
    Int sum = 0;
    for (size_t g = 0; g < x.size(); ++g) {
      Int dot = 0;
      for (size_t c = 32 * g; c < std::min(32 * g + 32, row.weights.size()); ++c)
        dot += Int{row.weights[c]} * x[g].mantissas[c % 32];
      require(fits(dot, 20), "dot is s20");
      sum += dot * row.scales[g] * power(x[g].exponent);
    }
    y.push_back(finish_row(row, sum, counts));
  }
  return y;
}

Values adapt(const Rows& down, const Rows& up, const Blocks& x, Values y, Counts& counts) {
  const auto product = [](const Row& row, const Blocks& v) {
    Int sum = 0;
    for (size_t c = 0; c < row.weights.size(); ++c)
      sum += Int{row.weights[c]} * v[c / 32].mantissas[c % 32] * power(v[c / 32].exponent);
    require(fits(sum, 60), "an update's sum is s60");
    return round(sum * row.factor.multiplier, row.factor.shift);
  };
  Values t;
  for (const Row& row : down) t.push_back(sat(product(row, x), counts, "matrix"));
  for (size_t r = 0; r < y.size(); ++r) y[r] = sat(product(up[r], quantize(t)) + y[r], counts, "matrix");
  return y;
}

Values linear(const Rows& stacked, int rows, const std::vector<int>& copies, const Blocks& x, Counts& counts) {
  const size_t groups = stacked[0].scales.size();
  require(x.size() == groups || x.size() == groups * copies.size(), "the input is one run, or one for each copy");
  Values y;
  for (size_t j = 0; j < copies.size(); ++j) {
    const auto input = std::span(x).subspan(x.size() == groups ? 0 : j * groups, groups);
    extend(y, linear(std::span(stacked).subspan(static_cast<size_t>(copies[j]) * rows, rows), input, counts));
  }
  return y;
}

}  // namespace hardwire::oracle
