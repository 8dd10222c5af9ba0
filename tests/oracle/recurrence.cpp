// The convolution and the gated delta rule.
#include "tests/oracle/notation.h"

namespace hardwire::oracle {
namespace {

Int fall(Int z) {
  require(z >= 0, "fall's argument is not negative");
  const Int t = -round(z * 94548, 16);
  return round(Int{table(Function::kExp2, mod(t, 65536))} * 512, -(t >> 16));
}

Int decay_of(Int step, const Scaler& factor) {
  const Int e = fall(magnitude(step));
  const Int softplus = std::max<Int>(step, 0) * 256 + round(e * table(Function::kLog1p, e >> 8), 16);
  const Int z = clamp(round(softplus * factor.multiplier, factor.shift + 8), power(35) - 1);
  const Int decay = round(fall(std::max<Int>(z, 0)), 8);
  require(decay <= 65536, "a decay is at most 1");
  return decay;
}

}  // namespace

Values convolve(const std::vector<Scaler>& gain, const std::vector<Values>& x, Counts& counts) {
  const int64_t channels = std::ssize(x[0]), taps = std::ssize(gain) / channels, position = std::ssize(x) - 1;
  Values y;
  for (int64_t c = 0; c < channels; ++c) {
    Int sum = 0;
    for (int64_t t = 0; t < taps; ++t) {
      const int64_t p = position - taps + 1 + t;
      const Scaler& factor = gain[c * taps + t];
      sum += round(Int{p < 0 ? 0 : x[p][c]} * factor.multiplier, factor.shift);
    }
    y.push_back(static_cast<int64_t>(gated(sat(sum, counts, "state"), Function::kSigmoid, 4)));
  }
  return y;
}

Values gated_delta(std::vector<HeadState>& states, const std::vector<Scaler>& gain, int head_dim, const DeltaInputs& in,
                   Counts& counts) {
  const Runs queries = share_runs(in.query, head_dim, 16), keys = share_runs(in.key, head_dim, 16);
  const size_t heads = gain.size(), columns = in.value.size() / heads;
  if (states.empty()) states.assign(heads, HeadState(head_dim, Values(columns)));
  Values y;
  for (size_t h = 0; h < heads; ++h) {
    const size_t key_head = h / (heads / keys.size());
    const auto& [q, eq] = queries[key_head];
    const auto& [k, ek] = keys[key_head];
    const Int decay = decay_of(in.step[h], gain[h]);
    HeadState& s = states[h];
    for (size_t j = 0; j < columns; ++j) {
      Int seen = 0, read = 0;
      for (int i = 0; i < head_dim; ++i) {
        s[i][j] = static_cast<int64_t>(round(s[i][j] * decay, 16));
        seen += Int{s[i][j]} * k[i];
      }
      const Int miss = Int{in.value[h * columns + j]} * 64 - round(seen, 16 - ek);
      const Int delta = sat(round(miss * logistic(in.strength[h]), 16), counts, "state", 31);
      for (int i = 0; i < head_dim; ++i) {
        s[i][j] = sat(s[i][j] + round(k[i] * delta, 16 - ek), counts, "state", 31);
        read += Int{s[i][j]} * q[i];
      }
      y.push_back(sat(round(read, 22 - eq), counts, "state"));
    }
  }
  return y;
}

}  // namespace hardwire::oracle
