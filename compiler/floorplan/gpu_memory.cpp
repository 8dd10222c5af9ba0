#include "compiler/floorplan/gpu_memory.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "models/settings/settings.h"
#include "models/support/error.h"
#include "models/support/integers.h"
#include "models/timing/gpu_kernels.h"

namespace hardwire {
namespace {

// Assumed: where recurrent states and the KV cache compete for the memory, each request gets room for so many tokens.
constexpr int kTokensPerState = 4096;

// What one GPU of a group holds.
struct Holdings {
  std::vector<int> stages;
  double weight_bytes = 0, slot_bytes = 0;
  std::map<int, double> position_bytes;  // By window.

  // A sliding or chunked layer frees the pages that its window has left. Sparse attention keeps all.
  double bytes(const Design& design, int slots, int64_t pages) const {
    const int64_t page = design.kv.page_tokens;
    double sum = design.arch.gpu.reserved_gbytes * 1e9 + weight_bytes + slots * slot_bytes;
    for (const auto& [window, each] : position_bytes) {
      const int64_t in_windows = window == 0 ? pages : slots * (ceil_div(window, page) + 1);
      sum += each * static_cast<double>(std::min(pages, in_windows) * page);
    }
    return sum;
  }
};

// By the group's first die.
std::map<int, Holdings> holdings_of(const Design& design) {
  std::map<int, Holdings> groups;
  for (int stage = 0; stage < std::ssize(design.stages); ++stage) {
    Holdings& held = groups[design.stages[stage].die];
    held.stages.push_back(stage);
    for (const auto& [kernel, count] : gpu_kernels(design, stage)) {
      held.weight_bytes += count * kernel.held_bytes;
      const int sharing = kernel.by_user ? design.arch.die.group : 1;
      held.position_bytes[kernel.span.window] += count * kernel.position_bytes / sharing;
      held.slot_bytes += count * kernel.request_bytes / sharing;
    }
  }
  return groups;
}

bool fits(const Design& design, const std::map<int, Holdings>& groups, int slots, int64_t pages) {
  return std::ranges::all_of(groups, [&](const auto& group) {
    return group.second.bytes(design, slots, pages) <= design.arch.hbm.gbytes * 1e9;
  });
}

// The largest count up to `most` that is allowed, or 1.
int largest(int most, const std::function<bool(int)>& is_allowed) {
  int allowed = 1;
  for (int too_many = most + 1; too_many - allowed > 1;) {
    const int count = (allowed + too_many) / 2;
    (is_allowed(count) ? allowed : too_many) = count;
  }
  return allowed;
}

int most_pages(const Design& design, const std::map<int, Holdings>& groups) {
  return largest(static_cast<int>(find_setting("kv.tokens")->max) / design.kv.page_tokens,
                 [&](int pages) { return fits(design, groups, design.arch.host.slots, pages); });
}

// The states leave room for kv.tokens. If that is `auto`, they leave each request its share of the cache, and one
// request the model's whole context, if that can be had at all.
int most_slots(const Design& design, const std::map<int, Holdings>& groups) {
  const bool is_auto = design.arch.kv.tokens == kAuto;
  const int64_t context = design.kv.pages_for(design.model.max_positions, 0);
  const int64_t each = is_auto ? std::min<int64_t>(design.kv.pages_for(kTokensPerState, 0), context) : 0;
  const int64_t least = is_auto && fits(design, groups, 1, context) ? context : design.kv.pages;
  return largest(design.arch.host.slots,
                 [&](int slots) { return fits(design, groups, slots, std::max(least, slots * each)); });
}

// A square with a strip for each stage.
Layout layout_of(const Design& design, const Holdings& held, int dies) {
  const double side_mm = std::sqrt(design.arch.gpu.die_mm2);
  const double strip_mm = side_mm / static_cast<double>(held.stages.size());
  Layout layout{.width_mm = side_mm, .height_mm = side_mm, .dies = dies, .rom_patterns = 0};
  for (const int stage : held.stages) {
    const Rect rect{strip_mm * static_cast<double>(layout.parts.size()), 0, strip_mm, side_mm};
    layout.parts.push_back({.stage = stage, .contents = {.logic_mm2 = rect.area_mm2()}, .rect = rect});
  }
  layout.parts.front().contents.hbm_bits =
      8 * static_cast<int64_t>(held.bytes(design, design.arch.host.slots, design.kv.pages));
  return layout;
}

bool holds_enough(const Design& design, bool fills_memory) {
  const auto has_room = [&](const Layout& layout) {
    return static_cast<double>(layout.contents().hbm_bits) <= design.arch.hbm.gbytes * 8e9;
  };
  return std::ranges::all_of(design.layouts, has_room) &&
         (!fills_memory || design.arch.kv.tokens >= design.model.max_positions);
}

}  // namespace

void fill_gpu_memory(Design& design) {
  const std::map<int, Holdings> groups = holdings_of(design);
  if (std::ranges::any_of(groups, [](const auto& group) { return group.second.slot_bytes > 0; }))
    design.arch.host.slots = most_slots(design, groups);
  if (design.arch.kv.tokens == kAuto) {
    design.kv.pages = most_pages(design, groups);
    design.arch.kv.tokens = design.kv.pages * design.kv.page_tokens;
  }
  design.layouts.clear();
  for (const auto& [die, held] : groups)
    design.layouts.push_back(layout_of(design, held, design.arch.die.count / static_cast<int>(groups.size())));
  for (Stage& stage : design.stages) {
    stage.tile_rows = stage.tile_columns = 1;
    stage.send_cycles_per_token = stage.send_wire_cycles = 0;
  }
}

Design design_for_gpus(const Architecture& arch, const std::function<Design(const Architecture&)>& compile) {
  if (arch.kv.separate_dies)
    throw InputError("kv.separate_dies is true, but a GPU keeps its KV in its own HBM", "--set kv.separate_dies=false");
  const int pipelines = arch.die.separate_prefill ? 2 : 1;
  const auto most = static_cast<int>(find_setting("die.group")->max);
  const auto on = [&](int count) {
    Architecture with = arch;
    with.die.count = count;
    if (arch.die.group == kAuto) with.die.group = std::clamp(count / pipelines, 1, most);
    Design design = compile(with);
    fill_gpu_memory(design);
    return design;
  };
  if (arch.die.count != kAuto) return on(arch.die.count);

  // One group doubles, as heads divide evenly by two. Groups of a given size are added one by one.
  const int step = pipelines * std::max(arch.die.group, 1);
  for (int count = step;; count += arch.die.group == kAuto ? count : step) {
    Design design = on(count);
    const bool is_last = arch.die.group == kAuto ? design.arch.die.group >= most
                                                 : count / step >= design.program.layers() / arch.fabric.stages;
    if (is_last || holds_enough(design, arch.kv.tokens == kAuto)) return design;
  }
}

}  // namespace hardwire
