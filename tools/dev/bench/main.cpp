// The two parts of the benchmarks that need native code: a seeded checkpoint, and the memory's read bandwidth.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>
#include <vector>

#include "compiler/import/seeded.h"
#include "models/support/parallel.h"
#include "models/support/progress.h"

namespace hardwire {
namespace {

constexpr int64_t kLineWords = 8;  // A cache line.

// Touches every cache line, in several interleaved streams: one alone may not keep the prefetchers busy.
uint64_t sum_of_lines(const uint64_t* words, int64_t count, int64_t streams) {
  const int64_t length = count / streams;
  uint64_t sum = 0;
  for (int64_t word = 0; word < length; word += kLineWords) {
    for (int64_t stream = 0; stream < streams; ++stream) sum += words[stream * length + word];
  }
  return sum;
}

// The best of several passes over 2 GiB, which no cache holds.
double read_bytes_per_s(int threads) {
  constexpr int64_t kChunkWords = int64_t{3} << 18, kChunks = 342;
  const std::vector<uint64_t> words(kChunks * kChunkWords, 1);
  ThreadPool pool(threads);
  double best = 0;
  for (int pass = 0; pass < 3; ++pass) {
    for (const int streams : {1, 2, 3, 4, 6}) {
      std::atomic<uint64_t> lines = 0;
      const Stopwatch watch;
      pool.parallel_for(
          kChunks, [&](int64_t chunk) { lines += sum_of_lines(&words[chunk * kChunkWords], kChunkWords, streams); });
      best = std::max(best, static_cast<double>(lines * kLineWords * sizeof(uint64_t)) / watch.seconds());
    }
  }
  return best;
}

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() == 2 && arguments[0] == "bandwidth") {
    fmt::print("{:.0f}\n", read_bytes_per_s(std::stoi(arguments[1])));
  } else if (arguments.size() == 3 && arguments[0] == "checkpoint") {
    write_seeded_checkpoint(arguments[1], arguments[2], {.dtype = "BF16"});
  } else {
    throw std::invalid_argument("usage: hardwire-bench bandwidth THREADS | checkpoint FOLDER CONFIG_TEXT");
  }
}

}  // namespace
}  // namespace hardwire

int main(int argc, char** argv) {
  try {
    hardwire::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 2;
  }
}
