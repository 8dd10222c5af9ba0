// The settings that describe a chip. design_settings.cpp declares each one's key, range and meaning.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "models/isa/format.h"
#include "models/isa/memory.h"
#include "models/settings/technology.h"

namespace hardwire {

inline constexpr int kAuto = 0;      // A count that the compiler chooses. A compiled design has only real counts.
inline constexpr int kNoBudget = 1;  // weights.budget_bits=none

enum class CoolingKind { kAir, kLiquid };
enum class WeightMemory { kRom, kHbm };
enum class KvMemory { kSram, kStacked, kHbm, kLpddr };
enum class Speculation { kNone, kNgram, kDraft };
enum class ExpertSplit { kByTensor, kByExpert };
enum class AttentionSplit { kByHead, kByUser };
enum class Topology { kChain, kMesh2d, kMesh3d, kSwitch };
enum class Objective { kCost, kSpeed, kFewest };
enum class DieBase { kCheapest, kShared, kSeparate };
enum class PackageKind { kCheapest, kBoard, kSubstrate, kInterposer };

// What joins the dies. Figures are for one link and one direction.
struct LinkSettings {
  std::string kind;  // The preset that gave the defaults.
  Topology topology = Topology::kChain;
  double latency_ns = 0, gbytes_per_s = 0;
  int packet_bytes = 0, overhead_bytes = 0, credits = 0;
  double bit_error_rate = 0, retry_ns = 0;
  int sum_bits = 0;
  double pj_per_bit = 0, port_mm2 = 0;
  double port_edge_mm = 0, port_gbytes_per_s = 0, reach_mm = 0;
  int switch_ports = 0;
  double switch_ns = 0, switch_pj_per_bit = 0;
};

// One kind of memory beside a die. A device is a stack of HBM, a package of LPDDR, or a bonded die of SRAM.
struct MemorySettings {
  double gbytes = 0, gbytes_per_s = 0;  // For each die.
  double device_gbytes = 0, device_gbytes_per_s = 0;
  double latency_ns = 0, pj_per_bit = 0, usd_per_gbyte = 0;
  double idle_w = 0, phy_mm2 = 0, edge_mm = 0, footprint_mm2 = 0;  // Of one device.
};

// How well a setting's value is known.
struct Evidence {
  std::string unit;
  double low = 0, high = 0;  // The plausible range, which contains the value and may be a single point.
  std::string grade, source;
};

inline constexpr const char* kKvMemoryNames[] = {"sram", "stacked", "hbm", "lpddr"};

struct Architecture {
  std::string name;  // The preset or file that the settings came from.
  double clock_mhz = 0;
  Technology technology;
  struct {
    int lanes = 0, stages = 0, wave_tokens = 0;
  } fabric;
  struct {
    int outputs = 0;
  } tile;
  struct {
    int bits = 0, high_bits = 0, code_bits = 0;
    double high_share = 0;
    double budget_bits = kAuto;  // Or kNoBudget.
    bool trellis = false;
    WeightMemory memory = WeightMemory::kRom;
  } weights;
  struct {
    int width = 0;
  } vector;
  struct {
    int tokens = 0, bits = 0, banks = 0, multipliers = 0;
    bool separate_dies = false, window_rings = false, rotate_keys = false;
    KvMemory memory = KvMemory::kSram;
    int hot_tokens = 0, max_context = 0;
    bool prefix_cache = false;
    double host_gbytes = 0;
  } kv;
  struct {
    int rank = 0, adapters = 0, lanes = 0;
  } lora;
  struct {
    Speculation method = Speculation::kNone;
    int tokens = 0, ngram = 0;
    double acceptance = 0;
  } speculation;
  struct {
    int candidates = 0, width = 0;
  } sampler;
  struct {
    double max_area_mm2 = 0;
    int count = 0, group = 0;
    ExpertSplit experts = ExpertSplit::kByTensor;
    bool separate_prefill = false;
    Objective objective = Objective::kCost;
    DieBase base = DieBase::kCheapest;
  } die;
  struct {
    PackageKind kind = PackageKind::kCheapest;
  } package;
  LinkSettings link;
  struct : MemorySettings {
    double launch_ns = 0, module_w = 0, module_usd = 0;
    double sustained_share = 0;
  } hbm;
  MemorySettings lpddr, stacked;
  struct {
    double bf16_tflops = 0, fp8_tflops = 0, fp4_tflops = 0;  // 0 where the tensor cores lack the format.
    double matmul_share = 0, expert_share = 0, attention_share = 0, link_share = 0;
    double user_ns = 0;
    double reserved_gbytes = 0, idle_w = 0, die_mm2 = 0;
    AttentionSplit attention = AttentionSplit::kByHead;
  } gpu;
  struct {
    double skew = 0;
  } routing;
  int seed = 0;  // Of routing and link errors.
  struct {
    int generation = 0, lanes = 0, max_payload_bytes = 0, header_credits = 0, data_credits = 0;
    double latency_ns = 0;  // One way, from the sender's transaction layer to the receiver's.
  } pcie;
  struct {
    int slots = 0;  // Requests that the card holds at once.
    double memory_latency_ns = 0, interrupt_latency_ns = 0;
  } host;
  struct {
    double cap_w = 0;  // Of all the design's dies together, or 0 for none.
    double temperature_c = 0, regulator_efficiency = 0, board_w = 0;
    double max_current_a = 0;
    bool gating = false;
  } power;
  struct {
    CoolingKind kind = CoolingKind::kAir;
    double inlet_c = 0, target_c = 0;
    double air_c_per_w = 0, liquid_c_per_w = 0;
    double interface_c_mm2_per_w = 0, lid_mm = 0;
  } cooling;
  struct {
    int volume = 0, spare_tiles = 0, cards_per_host = 0;
    double lifetime_years = 0, utilization = 0;
    double board_usd_per_w = 0, regulator_usd_per_a = 0, air_cooler_usd_per_w = 0, liquid_cooler_usd_per_w = 0;
    double usd_per_kwh = 0, pue = 0;
    double cable_usd_per_gbytes_per_s = 0, switch_usd_per_gbytes_per_s = 0;
    double package_usd_per_mm2 = 0, board_usd = 0, host_usd = 0, host_w = 0, slot_w = 0;
    double host_usd_per_gbyte = 0;
  } cost;
  std::map<std::string, Evidence> evidence;  // By key, for the settings that have any.

  // A GPU is bought, not built: its power and price are quoted for the whole module, and it launches each instruction
  // as a kernel. Where a design's data lies is another question, which each of its constants and states answers.
  bool is_gpu() const { return weights.memory == WeightMemory::kHbm; }
  // What the compiler gives a constant and a state.
  Memory constant_memory() const { return is_gpu() ? Memory::kOffDie : Memory::kRom; }
  Memory state_memory(bool is_per_position) const {
    return is_gpu() || (is_per_position && has_kv_memory()) ? Memory::kOffDie : Memory::kSram;
  }

  // Whether an etched chip keeps its KV pages in a memory beside the die.
  bool has_kv_memory() const { return !is_gpu() && kv.memory != KvMemory::kSram; }
  const MemorySettings& off_die_memory() const {
    if (kv.memory == KvMemory::kLpddr) return lpddr;
    return kv.memory == KvMemory::kStacked ? stacked : hbm;
  }
  // The most positions that one request can have.
  int longest_context() const { return has_kv_memory() && kv.max_context < kv.tokens ? kv.max_context : kv.tokens; }
  const char* context_setting() const { return longest_context() < kv.tokens ? "kv.max_context" : "kv.tokens"; }

  bool has_lora() const { return lora.rank > 0 && lora.adapters > 0; }
  // The most tokens that one step of a reply proposes, beside the token that it is sure of.
  int proposed_tokens() const { return speculation.method == Speculation::kNone ? 0 : speculation.tokens; }
  int tile_lanes() const { return kBlockSize * tile.outputs; }
};

inline constexpr const char* kDefaultArchitecture = "hc1";

// A preset or a YAML file, then each KEY=VALUE of `overrides`. Every setting is checked.
Architecture load_architecture(const std::string& name_or_file, const std::vector<std::string>& overrides = {});

// The same from the default preset, even if a file has its name.
Architecture default_architecture(const std::vector<std::string>& overrides = {});

}  // namespace hardwire
