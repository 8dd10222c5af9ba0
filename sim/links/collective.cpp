#include "sim/links/collective.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace hardwire {
namespace {

using Words = Transport::Words;

constexpr int kEveryDie = -1;

// Values on a die. Dies are numbered within the group here. Sending moves a piece, or copies a piece that is for every
// die.
struct Piece {
  int origin = 0, target = kEveryDie;
  Words words;
};

// A step ends on every die before the next starts. The messages in flight own the run.
class CollectiveRun : public std::enable_shared_from_this<CollectiveRun> {
 public:
  CollectiveRun(Transport& transport, int first_die, std::vector<CollectivePhase> phases, LinkCounters& counters,
                std::function<void(std::vector<Words>)> done)
      : transport_(transport),
        first_die_(first_die),
        dies_(transport.interconnect().group()),
        phases_(std::move(phases)),
        counters_(counters),
        done_(std::move(done)) {}

  void start(std::vector<Words> values) {
    const bool in_shares = !phases_.empty() && phases_.front().kind == Collective::kAllToAll;
    held_.resize(values.size());
    for (int die = 0; die < std::ssize(values); ++die) {
      const auto share = [&](int target) { return values[die].begin() + std::ssize(values[die]) * target / dies_; };
      for (int target = 0; in_shares && target < dies_; ++target) {
        held_[die].push_back({die, target, Words(share(target), share(target + 1))});
      }
      if (!in_shares) held_[die].push_back({die, kEveryDie, std::move(values[die])});
    }
    if (phases_.empty()) {
      transport_.send(message_between(0, 0, 0, {}));  // So that even a group of one answers later.
    } else {
      start_step();
    }
  }

 private:
  bool has_switch() const { return transport_.interconnect().grid().has_switch(); }

  void start_step() {
    const CollectivePhase& phase = phases_[phase_];
    if (has_switch()) {
      exchange_directly(phase);
    } else if (phase.kind == Collective::kAllReduce) {
      sweep_lines(phase);
    } else {
      pass_to_neighbours(phase);
    }
  }

  void end_step() {
    if (phase_ < phases_.size()) {
      const CollectivePhase& phase = phases_[phase_];
      if (has_switch() || phase.kind == Collective::kAllReduce || ++step_ == phase.dies - 1) {
        if (phase.then_add) add_up();
        ++phase_;
        step_ = 0;
      }
    }
    if (phase_ < phases_.size()) {
      start_step();
    } else {
      done_(results());
    }
  }

  // Each die starts with the next die, so that no two dies send to the same die at once.
  void exchange_directly(const CollectivePhase& phase) {
    for (int ahead = 1; ahead < dies_; ++ahead) {
      for (int die = 0; die < dies_; ++die) {
        const int to = (die + ahead) % dies_;
        send_pieces(die, to, phase.piece_bytes,
                    [&](const Piece& piece) { return piece.target == kEveryDie || piece.target == to; });
      }
    }
  }

  // In step s each die forwards, in both directions, the pieces that started s places behind it and are wanted further
  // on.
  void pass_to_neighbours(const CollectivePhase& phase) {
    const auto place = [&](int die) { return die / phase.stride % phase.dies; };
    for (int die = 0; die < dies_; ++die) {
      for (const int way : {-1, 1}) {
        const int start = place(die) - way * step_, ahead = way > 0 ? phase.dies - 1 - place(die) : place(die);
        if (start < 0 || start >= phase.dies || ahead == 0) continue;
        const int pieces = phase.kind == Collective::kAllGather ? 1 : ahead;
        send_pieces(die, die + way * phase.stride, pieces * phase.piece_bytes, [&](const Piece& piece) {
          return place(piece.origin) == start &&
                 (piece.target == kEveryDie || (place(piece.target) - place(die)) * way > 0);
        });
      }
    }
  }

  // A running sum streams from each end of a line to the other. A die adds both sums to its result as they pass, and
  // adds its own vector to both sums.
  void sweep_lines(const CollectivePhase& phase) {
    addends_ = results();
    for (int die = 0; die < dies_; ++die) {
      const int place = die / phase.stride % phase.dies;
      if (place != 0 && place != phase.dies - 1) continue;
      const int other_end = die + (place == 0 ? 1 : -1) * (phase.dies - 1) * phase.stride;
      Transport::Message message = message_between(die, other_end, phase.piece_bytes, {});
      if (!held_.empty()) {
        message.words = addends_[die];
        message.passing = [this](int node, size_t first, std::span<int64_t> sums) {
          for (size_t i = 0; i < sums.size(); ++i) {
            held_[node - first_die_].front().words[first + i] += sums[i];
            sums[i] += addends_[node - first_die_][first + i];
          }
        };
      }
      transport_.send(std::move(message));
    }
  }

  template <typename Wanted>
  void send_pieces(int from, int to, int64_t bytes, const Wanted& wanted) {
    std::vector<Piece> blanks;
    Words words;
    if (!held_.empty()) {
      for (const Piece& piece : held_[from]) {
        if (!wanted(piece)) continue;
        words.insert(words.end(), piece.words.begin(), piece.words.end());
        blanks.push_back({piece.origin, piece.target, Words(piece.words.size())});
      }
      std::erase_if(held_[from], [&](const Piece& piece) { return piece.target != kEveryDie && wanted(piece); });
    }
    Transport::Message message = message_between(from, to, bytes, std::move(blanks));
    message.words = std::move(words);
    transport_.send(std::move(message));
  }

  // A message of this step. The receiver fills `blanks` with the words that arrive, and keeps them.
  Transport::Message message_between(int from, int to, int64_t bytes, std::vector<Piece> blanks) {
    ++in_flight_;
    auto arrived = [run = shared_from_this(), to, blanks = std::move(blanks)](const Words& words) mutable {
      for (size_t taken = 0; Piece & piece : blanks) {
        for (int64_t& word : piece.words) word = words.at(taken++);
        run->held_[to].push_back(std::move(piece));
      }
      if (--run->in_flight_ == 0) run->end_step();
    };
    return {.from = first_die_ + from,
            .to = first_die_ + to,
            .bytes = bytes,
            .counters = &counters_,
            .arrived = std::move(arrived)};
  }

  void add_up() {
    for (int die = 0; die < std::ssize(held_); ++die) {
      Words sum(held_[die].front().words.size());
      for (const Piece& piece : held_[die]) std::ranges::transform(sum, piece.words, sum.begin(), std::plus());
      held_[die] = {{die, kEveryDie, std::move(sum)}};
    }
  }

  std::vector<Words> results() {
    std::vector<Words> all(held_.size());
    for (size_t die = 0; die < held_.size(); ++die) {
      std::ranges::sort(held_[die], {}, &Piece::origin);
      for (const Piece& piece : held_[die]) all[die].insert(all[die].end(), piece.words.begin(), piece.words.end());
    }
    return all;
  }

  Transport& transport_;
  int first_die_, dies_;
  std::vector<CollectivePhase> phases_;
  LinkCounters& counters_;
  std::function<void(std::vector<Words>)> done_;
  size_t phase_ = 0;
  int step_ = 0, in_flight_ = 0;
  std::vector<std::vector<Piece>> held_;  // For each die. Empty without values.
  std::vector<Words> addends_;            // What each die brought to this sweep.
};

}  // namespace

void start_collective(Transport& transport, Collective kind, int first_die, int64_t bytes, std::vector<Words> values,
                      LinkCounters& counters, std::function<void(std::vector<Words>)> done) {
  const Interconnect& interconnect = transport.interconnect();
  const auto differs = [&](const Words& words) { return words.size() != values.front().size(); };
  if (!values.empty() && std::ssize(values) != interconnect.group()) {
    throw std::invalid_argument("a collective needs a vector for each die of the group");
  }
  if (kind == Collective::kAllReduce && std::ranges::any_of(values, differs)) {
    throw std::invalid_argument("the vectors of an all-reduce must be equally long");
  }
  struct Chunks {
    std::vector<std::vector<Words>> results;
    int left;
    std::function<void(std::vector<Words>)> done;

    void join() const {
      std::vector<Words> all(results.front().size());
      for (const std::vector<Words>& chunk : results) {
        for (size_t die = 0; die < all.size(); ++die)
          all[die].insert(all[die].end(), chunk[die].begin(), chunk[die].end());
      }
      done(std::move(all));
    }
  };
  const int count = interconnect.chunks(kind);
  const auto chunks = std::make_shared<Chunks>(Chunks{std::vector<std::vector<Words>>(count), count, std::move(done)});
  std::vector<CollectivePhase> phases = interconnect.phases(kind, first_die, bytes);
  for (int chunk = 0; chunk < count; ++chunk) {
    if (chunk > 0) std::ranges::rotate(phases, phases.begin() + 1);
    std::vector<Words> parts(values.size());
    std::ranges::transform(values, parts.begin(), [&](const Words& words) {
      return Words(words.begin() + std::ssize(words) * chunk / count,
                   words.begin() + std::ssize(words) * (chunk + 1) / count);
    });
    std::make_shared<CollectiveRun>(transport, first_die, phases, counters,
                                    [chunks, chunk](std::vector<Words> results) {
                                      chunks->results[chunk] = std::move(results);
                                      if (--chunks->left == 0) chunks->join();
                                    })
        ->start(std::move(parts));
  }
}

}  // namespace hardwire
