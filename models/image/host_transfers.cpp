#include "models/image/host_transfers.h"

#include <algorithm>
#include <set>

#include "models/image/kv_ring.h"
#include "models/numerics/low_rank.h"

namespace hardwire {

bool caches_prefixes(const Design& design) { return design.arch.kv.prefix_cache && !has_slot_states(design); }

const char* why_no_prefix_cache(const Design& design) {
  if (caches_prefixes(design)) return "";
  if (!design.arch.kv.prefix_cache) return "kv.prefix_cache is false";
  return std::ranges::all_of(design.program.states, &State::is_per_position)
             ? "rings cannot be cached, unless kv.window_rings=false gives them pages"
             : "recurrent states cannot be cached";
}

int64_t own_page_words(const Design& design) {
  int64_t bits = 0;  // Of a position.
  for (const Instruction& instruction : design.program.instructions) {
    if (instruction.state < 0) continue;
    const State& state = design.program.states[instruction.state];
    const int64_t values = int64_t{state.width} * design.arch.kv.bits;
    if (state.kind == State::Kind::kLatent) bits += values + kExponentBits;
    if (state.kind == State::Kind::kKeyValue) bits += 2 * (values + state.width / instruction.head_dim * kExponentBits);
  }
  return ceil_div(bits * design.kv.page_tokens, 32);
}

int64_t page_words(const Design& design) {
  return own_page_words(design) + (design.draft ? own_page_words(*design.draft) : 0);
}

int host_pages(const Design& design) {
  if (design.arch.kv.host_gbytes == 0 || !caches_prefixes(design)) return 0;
  const double pages = design.arch.kv.host_gbytes * 1e9 / 4 / static_cast<double>(page_words(design));
  return static_cast<int>(std::min(pages, 1e9));
}

std::vector<int> adapted_matrices(const Design& design) {
  std::set<int> matrices;
  for (const Instruction& instruction : design.program.instructions) {
    if (design.arch.has_lora() && design.program.is_adapted(instruction)) matrices.insert(instruction.constant);
  }
  return {matrices.begin(), matrices.end()};
}

int64_t adapter_words(const Design& design) {
  int64_t words = 0;
  for (const int index : adapted_matrices(design)) {
    const Matrix& matrix = design.program.matrices[index];
    words += LowRankUpdate::words(design.arch.lora.rank, matrix.rows, matrix.columns);
  }
  return words;
}

}  // namespace hardwire
