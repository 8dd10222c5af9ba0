// No setting is for show: each has a design and a workload here in which it moves a result, and in the right direction.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "compiler/emit/compile.h"
#include "models/settings/settings.h"
#include "tools/choose/choose.h"
#include "tools/measure/measure.h"
#include "tools/measure/result_json.h"

namespace hardwire {
namespace {

struct Scene {
  std::vector<std::string> settings;
  Workload workload{24, 8};
  std::string model = "smollm2-135m";  // Cut to four layers.
};

enum Direction { kFalls = -1, kEither, kRises };

struct Effect {
  std::string change;
  const char* result;
  Direction direction;
  Scene scene = {};
};

constexpr const char* kTpot = "performance.tpot_us";
constexpr const char* kTtft = "performance.ttft_ms";
constexpr const char* kArea = "chip.area_mm2";
constexpr const char* kVolts = "power.voltage_v";
constexpr const char* kPrice = "cost.usd_per_million_tokens";
constexpr const char* kWaitForLinks = "performance.tpot_by_cause_us.links";

std::vector<Effect> effects() {
  const Scene long_prompt{{"pcie.lanes=1"}, {600, 2}}, crowd{{}, {200, 8, 8}}, slow{{"clock_mhz=800"}};
  const Scene deep{{"technology.rated_clock_mhz=1400"}};
  return {
      {"clock_mhz=500", kTpot, kRises},
      {"fabric.lanes=8192", kTpot, kRises},
      {"fabric.stages=2", "chip.area_by_block_mm2.vector", kRises},
      {"fabric.wave_tokens=1", kTtft, kRises},
      {"tile.outputs=8", "chip.area_by_block_mm2.lanes", kRises, {{"fabric.lanes=8192"}}},
      {"weights.bits=4", "chip.rom_bits", kRises},
      {"weights.high_bits=8", "chip.rom_bits", kRises},
      {"weights.high_share=1", "chip.rom_bits", kRises},
      {"weights.budget_bits=7", "chip.rom_bits", kRises},
      {"weights.trellis=true", "chip.area_by_block_mm2.lanes", kRises},
      {"weights.code_bits=4", kTpot, kFalls, {{"weights.bits=4", "fabric.lanes=8192"}}},
      {"vector.width=32", kTpot, kRises},
      {"kv.tokens=12288", "chip.area_by_block_mm2.kv_sram", kRises},
      {"kv.bits=4", "chip.area_by_block_mm2.kv_sram", kFalls},
      {"kv.banks=2", "performance.tpot_by_cause_us.attention", kRises},
      {"sampler.candidates=128", "chip.area_by_block_mm2.sampler", kRises},
      {"sampler.width=4", kTpot, kRises},
      {"pcie.generation=3", kTtft, kRises},
      {"pcie.lanes=1", kTtft, kRises},
      {"pcie.max_payload_bytes=128", kTtft, kRises, long_prompt},
      {"pcie.header_credits=1", kTtft, kRises, long_prompt},
      {"pcie.data_credits=8",
       "performance.tpot_by_cause_us.host",
       kRises,
       {{"pcie.max_payload_bytes=128", "pcie.latency_ns=50000"}, {1, 20, 8}}},
      {"pcie.latency_ns=1000", kTtft, kRises},
      {"host.slots=1", kTpot, kFalls, crowd},
      {"host.memory_latency_ns=1000", kTtft, kRises},
      {"host.interrupt_latency_ns=9000", kTtft, kRises},

      {"power.cap_w=25", kTpot, kRises},
      {"power.temperature_c=100", "power.by_block_w.leakage", kRises},
      {"power.regulator_efficiency=0.7", "power.by_block_w.regulator", kRises},
      {"power.board_w=20", "power.idle_w", kRises},
      {"cost.volume=100", "cost.one_off_usd_per_million_tokens", kRises},
      {"cost.lifetime_years=1", kPrice, kRises},
      {"cost.utilization=0.1", kPrice, kRises},
      {"cost.usd_per_kwh=0.3", kPrice, kRises},
      {"cost.pue=2", kPrice, kRises},
      {"cost.spare_tiles=1", "cost.yield", kRises},
      {"cost.package_usd_per_mm2=1", "cost.card_usd", kRises},
      {"cost.board_usd=900", "cost.card_usd", kRises},
      {"cost.cards_per_host=1", kPrice, kRises},
      {"cost.slot_w=5", kPrice, kRises},
      {"cost.host_usd=20000", kPrice, kRises},
      {"cost.host_w=900", kPrice, kRises},

      {"technology.node=n5", kArea, kFalls},
      {"technology.logic_mtransistors_per_mm2=50", "chip.area_by_block_mm2.lanes", kRises},
      {"technology.rom_mbit_per_mm2=40", "chip.area_by_block_mm2.embedding_rom", kRises},
      {"technology.rom_periphery_share=0.1", "chip.area_by_block_mm2.weight_rom", kFalls, {{"fabric.lanes=8192"}}},
      {"technology.sram_mbit_per_mm2=20", "chip.area_by_block_mm2.kv_sram", kRises},
      {"technology.sram_periphery_share=0.05", "chip.area_by_block_mm2.kv_sram", kFalls},
      {"technology.wire_ps_per_mm=2000", "performance.tpot_by_cause_us.wires", kRises},
      {"technology.wire_tracks_per_um=10", "chip.area_by_block_mm2.wiring", kRises},
      {"technology.rated_clock_mhz=1200", kVolts, kFalls},
      {"technology.register_bit_gates=10", "chip.area_by_block_mm2.vector", kRises},
      {"technology.product_bank_gates=300000", "chip.transistors", kRises},
      {"technology.lane_gates=600", "chip.area_by_block_mm2.lanes", kRises},
      {"technology.multiplier_gates=3000", "chip.area_by_block_mm2.attention", kRises},
      {"technology.vector_lane_gates=90000", "chip.area_by_block_mm2.vector", kRises},
      {"technology.sorter_entry_gates=2000", "chip.area_by_block_mm2.sampler", kRises},
      {"technology.pcie_lane_mm2=1", "chip.area_by_block_mm2.host_interface", kRises},
      {"technology.nominal_v=0.8", "power.by_block_w.leakage", kRises},
      {"technology.min_v=0.7", kVolts, kRises, slow},
      {"technology.threshold_v=0.4", kVolts, kRises, slow},
      {"technology.speed_exponent=2", kVolts, kRises, slow},
      {"technology.rom_pj_per_bit=0.1", "power.by_block_w.weight_rom", kRises},
      {"technology.sram_pj_per_bit=0.2", "power.by_block_w.kv_sram", kRises},
      {"technology.lane_pj=0.3", "power.by_block_w.lanes", kRises},
      {"technology.add_pj=0.05", "power.by_block_w.sampler", kRises},
      {"technology.multiply_pj=0.1", "power.by_block_w.attention", kRises},
      {"technology.vector_pj=5", "power.by_block_w.vector", kRises},
      {"technology.wire_fj_per_bit_mm=90", "power.by_block_w.wiring", kRises},
      {"technology.flip_flop_fj=10", "power.by_block_w.clock", kRises},
      {"technology.flip_flops_per_gate=0.1", "power.by_block_w.clock", kRises},
      {"technology.ungated_clock_share=0.3", "power.idle_w", kRises},
      {"technology.leakage_w_per_mm2=0.06", "power.idle_w", kRises},
      {"technology.leakage_doubling_c=35", "power.by_block_w.leakage", kFalls, {{"power.temperature_c=100"}}},
      {"technology.leakage_voltage_exponent=3", "power.by_block_w.leakage", kRises},
      {"technology.pcie_pj_per_bit=10", "power.by_block_w.host_interface", kRises},
      {"technology.phy_idle_share=0.2", "power.idle_w", kFalls},
      {"technology.wafer_diameter_mm=200", "cost.dies_per_wafer", kFalls},
      {"technology.wafer_usd=15000", "cost.die_usd", kRises},
      {"technology.defects_per_cm2=0.2", "cost.yield", kFalls},
      {"technology.mask_set_usd=3e7", "cost.one_off_usd", kRises},
      {"technology.custom_masks=10", "cost.respin_usd", kRises},
      {"technology.custom_mask_usd=2e5", "cost.respin_usd", kRises},
      {"technology.design_usd=6e7", "cost.one_off_usd", kRises},

      {"technology.scribe_mm=2", "cost.dies_per_wafer", kFalls},
      {"technology.wafer_edge_mm=15", "cost.dies_per_wafer", kFalls},
      {"technology.substrate_bond_yield=0.9", "cost.card_usd", kRises},
      {"technology.sram_fill_share=0.9", "chip.area_by_block_mm2.kv_sram", kFalls},
      {"technology.sram_port_share=0.1",
       "chip.area_by_block_mm2.vector",
       kFalls,
       {{"fabric.wave_tokens=64", "vector.width=32"}}},
      {"technology.macro_row_share=0", "chip.area_by_block_mm2.embedding_rom", kFalls},
      {"technology.macro_access_ns=2", "chip.area_by_block_mm2.embedding_rom", kRises},
      {"technology.macro_min_access_ns=0.5",
       "chip.area_by_block_mm2.embedding_rom",
       kRises,
       {{"technology.macro_access_ns=2"}}},
      {"technology.clock_tree_share=0.05", "chip.area_by_block_mm2.clock_tree", kRises},
      {"technology.scan_share=0.2", "chip.area_by_block_mm2.scan", kRises},
      {"technology.bist_share=0.03", "chip.area_by_block_mm2.bist", kRises},
      {"technology.sram_repair_share=0.1", "chip.area_by_block_mm2.sram_repair", kRises},
      {"technology.rom_ecc_share=0.1", "chip.area_by_block_mm2.rom_ecc", kRises},
      {"technology.power_grid_share=0.08", "chip.area_by_block_mm2.power_grid", kRises},
      {"technology.mux_bit_gates=3", "chip.area_by_block_mm2.vector", kRises},
      {"technology.adder_bit_gates=22", "chip.area_by_block_mm2.attention", kRises},
      {"technology.lane_level_gates=45", "chip.area_by_block_mm2.lanes", kRises, {{"weights.code_bits=4"}}},
      {"technology.fanout_share=0.05", "chip.area_by_block_mm2.lanes", kRises},
      {"technology.drain_lane_gates=26000", "chip.area_by_block_mm2.vector", kRises},
      {"technology.kv_head_gates=9000", "chip.area_by_block_mm2.attention", kRises},
      {"technology.attention_lane_gates=15000", "chip.area_by_block_mm2.vector", kRises},
      {"technology.sequencer_gates=250000", "chip.area_by_block_mm2.vector", kRises},
      {"technology.slot_gates=12000", "chip.area_by_block_mm2.host_interface", kRises},
      {"technology.pcie_generation_share=0.5",
       "chip.area_by_block_mm2.host_interface",
       kFalls,
       {{"pcie.generation=4"}}},
      {"technology.logic_speed_ratio=1.2", kVolts, kFalls},
      {"technology.register_ps=300", "performance.tpot_by_cause_us.pipelines", kRises, deep},
      {"technology.rank_gate_ratio=0.6", "chip.area_by_block_mm2.lanes", kRises, deep},
      {"technology.rank_flip_flops_per_gate=0.09", "power.by_block_w.clock", kRises, deep},
      {"power.gating=false", "power.idle_w", kRises},
      {"cooling.kind=liquid", "power.junction_c", kFalls, {{"cooling.target_c=40"}}},
      {"cooling.inlet_c=45", "power.junction_c", kRises},
      {"cooling.target_c=60", "cost.card_usd", kRises},
      {"cooling.air_c_per_w=0.12", "power.junction_c", kRises, {{"cooling.target_c=40"}}},
      {"cooling.liquid_c_per_w=0.02", "power.junction_c", kFalls, {{"cooling.target_c=40", "cooling.kind=liquid"}}},
      {"cooling.interface_c_mm2_per_w=10", "power.junction_c", kRises, {{"cooling.target_c=40"}}},
      {"cooling.lid_mm=3", "power.junction_c", kEither, {{"cooling.target_c=40"}}},
      {"cost.board_usd_per_w=0.4", "cost.card_usd", kRises},
      {"cost.regulator_usd_per_a=0.4", "cost.card_usd", kRises},
      {"cost.air_cooler_usd_per_w=0.2", "cost.card_usd", kRises},
      {"cost.liquid_cooler_usd_per_w=0.6", "cost.card_usd", kRises, {{"cooling.kind=liquid"}}},
      {"technology.max_junction_c=125", "power.design_w", kRises},
      {"technology.die_thickness_mm=0.3", "power.junction_c", kEither, {{"cooling.target_c=40"}}},
      {"technology.gated_leakage_share=0.15", "power.idle_w", kRises},
      {"technology.retention_leakage_share=0.6", "power.idle_w", kRises},
      {"technology.power_switch_share=0.08", kArea, kRises},
      {"technology.wake_ns=50000", kTtft, kRises},
      {"technology.rail_nf_per_mm2=30", "power.by_block_w.wakes", kRises},
      {"technology.phy_sleep_share=0.4", "power.idle_w", kRises},
      {"technology.phy_wake_ns=50000", kTtft, kRises},
  };
}

std::vector<Effect> effects_on_several_dies() {
  const Scene two{{"die.count=2", "die.group=2"}}, four{{"die.count=4", "die.group=4"}};
  const Scene lossy{{"die.count=2", "die.group=2", "link.bit_error_rate=1e-5"}};
  const Scene hbm{{"weights.memory=hbm", "die.count=auto"}};
  const std::vector<std::string> roomy = {"die.count=4", "die.group=4", "die.max_area_mm2=50000",
                                          "technology.reticle_mm2=50000"};
  std::vector<std::string> by_expert = roomy;
  by_expert.emplace_back("die.experts=by_expert");
  const Scene tensors{roomy, {4, 24}, "qwen3-30b-a3b"}, experts{by_expert, {4, 24}, "qwen3-30b-a3b"};
  const Scene boards{{"die.count=2", "die.group=2", "package.kind=board"}};
  const Scene substrate{{"die.count=2", "die.group=2", "package.kind=substrate"}};
  const Scene interposer{{"die.count=2", "die.group=2", "package.kind=interposer"}};
  const Scene switched{{"die.count=8", "die.group=8", "link.topology=switch"}};
  const Scene dear_cables{
      {"die.count=2", "die.group=2", "cost.cable_usd_per_gbytes_per_s=100", "technology.substrate_max_mm2=1"}};
  const Scene dear_substrate{{"die.count=2", "die.group=2", "technology.substrate_usd_per_mm2=100"}};
  const Scene gpu_prompt{{"weights.memory=hbm"}, {4000, 2}}, gpus{{"weights.memory=hbm", "die.count=2"}};
  const Scene gpu_bf16{{"weights.memory=hbm", "weights.bits=16"}, {4000, 2}},
      gpu_fp8{{"weights.memory=hbm", "weights.bits=8"}, {4000, 2}};
  const Scene gpu_experts{{"weights.memory=hbm"}, {4000, 2}, "qwen3-30b-a3b"};
  return {
      {"kv.multipliers=32", "performance.tpot_by_cause_us.attention", kRises},
      {"kv.rotate_keys=false", kTpot, kFalls},
      {"kv.window_rings=false",
       "chip.area_by_block_mm2.kv_sram",
       kRises,
       {{"die.count=4", "die.group=4"}, {2, 2}, "gpt-oss-120b"}},
      {"kv.separate_dies=true", "chip.dies", kRises, {{"die.count=auto", "die.objective=fewest"}}},
      {"die.max_area_mm2=300",
       "chip.dies",
       kRises,
       {{"die.count=auto", "die.objective=fewest", "weights.bits=8"}, {2, 2}, "llama-3.1-70b"}},
      {"die.count=2", "chip.area_by_block_mm2.kv_sram", kFalls},
      {"die.group=2", "activity.link_bytes", kRises, {{"die.count=2", "die.group=1"}}},
      {"die.experts=by_expert", "performance.tpot_by_cause_us.layer_lanes", kEither, tensors},
      {"die.separate_prefill=true", "chip.dies", kRises, {{"die.count=auto", "die.objective=fewest"}}},
      {"link.kind=ucie", kWaitForLinks, kFalls, two},
      {"link.topology=chain", kWaitForLinks, kRises, four},
      {"link.latency_ns=1000", kWaitForLinks, kRises, two},
      {"link.gbytes_per_s=10", kWaitForLinks, kRises, two},
      {"link.packet_bytes=16", "activity.link_bytes", kRises, two},
      {"link.overhead_bytes=200", "activity.link_bytes", kRises, two},
      {"link.credits=1", kWaitForLinks, kRises, two},
      {"link.bit_error_rate=1e-5", kWaitForLinks, kRises, two},
      {"link.retry_ns=5000", kWaitForLinks, kRises, lossy},
      {"link.sum_bits=64", "activity.link_bytes", kRises, two},
      {"link.pj_per_bit=20", "power.by_block_w.links", kRises, two},
      {"link.port_mm2=12", "chip.area_by_block_mm2.links", kRises, two},
      {"seed=2", kWaitForLinks, kEither, lossy},
      {"routing.skew=2", "performance.tpot_by_cause_us.layer_lanes", kEither, experts},
      {"weights.memory=hbm", "chip.rom_bits", kFalls},
      {"hbm.gbytes=0.02", "chip.dies", kRises, hbm},
      {"hbm.gbytes_per_s=100", kTpot, kRises, hbm},
      {"hbm.launch_ns=1000", kTpot, kRises, hbm},
      {"hbm.module_w=1000", "power.card_w", kRises, hbm},
      {"hbm.module_usd=50000", kPrice, kRises, hbm},
      {"die.objective=speed", kTpot, kFalls, {{"die.count=auto", "die.objective=fewest"}, {64, 64}, "llama-3.1-70b"}},
      {"technology.reticle_mm2=200",
       "chip.dies",
       kRises,
       {{"die.count=auto", "die.objective=fewest"}, {2, 2}, "llama-3.1-70b"}},
      {"die.base=separate", "cost.mask_sets", kRises, {{"die.count=2", "die.group=1"}}},
      {"package.kind=interposer", "cost.card_usd", kRises, substrate},
      {"technology.die_gap_mm=2", "cost.card_usd", kRises, substrate},
      {"technology.substrate_usd_per_mm2=0.1", "cost.card_usd", kRises, substrate},
      {"technology.interposer_wafer_usd=9000", "cost.card_usd", kRises, interposer},
      {"technology.interposer_defects_per_cm2=1", "cost.card_usd", kRises, interposer},
      {"technology.interposer_bond_yield=0.8", "cost.card_usd", kRises, interposer},
      {"technology.substrate_max_mm2=1", "cost.card_usd", kRises, two},
      {"technology.substrate_gbytes_per_s_per_mm=1", "cost.card_usd", kRises, two},
      {"technology.interposer_max_mm2=1", "cost.card_usd", kRises, dear_cables},
      {"technology.interposer_reach_mm=0.5", "cost.card_usd", kRises, dear_cables},
      {"technology.package_pitch_mm=3000", "cost.card_usd", kRises, dear_substrate},
      {"link.reach_mm=100", "cost.card_usd", kRises, dear_substrate},
      {"link.port_edge_mm=15", "cost.card_usd", kRises, two},
      {"link.port_gbytes_per_s=64", "chip.area_by_block_mm2.links", kRises, two},
      {"link.switch_ports=4", kWaitForLinks, kRises, switched},
      {"link.switch_ns=500", kWaitForLinks, kRises, switched},
      {"link.switch_pj_per_bit=50", "power.card_w", kRises, switched},
      {"cost.switch_usd_per_gbytes_per_s=8", "cost.card_usd", kRises, switched},
      {"cost.cable_usd_per_gbytes_per_s=2", "cost.card_usd", kRises, boards},
      {"hbm.sustained_share=0.1", kTpot, kRises, hbm},
      {"gpu.bf16_tflops=10", "performance.ttft_ms", kRises, gpu_bf16},
      {"gpu.fp8_tflops=10", "performance.ttft_ms", kRises, gpu_fp8},
      {"gpu.fp4_tflops=10", "performance.ttft_ms", kRises, gpu_prompt},
      {"gpu.matmul_share=0.01", "performance.ttft_ms", kRises, gpu_prompt},
      {"gpu.expert_share=0.01", "performance.ttft_ms", kRises, gpu_experts},
      {"gpu.attention_share=0.01", "performance.ttft_ms", kRises, gpu_prompt},
      {"gpu.link_share=0.01", kTpot, kRises, gpus},
      {"gpu.user_ns=100000", kTpot, kRises, hbm},
      {"gpu.attention=by_user", "performance.tpot_by_cause_us.links", kFalls, gpus},
      {"gpu.reserved_gbytes=140.98", "chip.dies", kRises, hbm},
      {"gpu.idle_w=200", "power.idle_w", kRises, hbm},
      {"gpu.die_mm2=1600", "chip.area_mm2", kRises, hbm},
  };
}

std::vector<Effect> effects_on_long_contexts() {
  const Scene lpddr{{"kv.memory=lpddr", "lpddr.gbytes_per_s=50"}}, lora{{"lora.rank=8"}};
  const Scene hbm{{"kv.memory=hbm", "hbm.gbytes_per_s=50"}}, ngram{{"speculation.method=ngram"}, {24, 64}};
  std::vector<Effect> rows = {
      {"kv.memory=lpddr", "chip.area_by_block_mm2.kv_sram", kFalls, {{"kv.tokens=65536"}}},
      {"kv.hot_tokens=0", kTpot, kRises, lpddr},
      {"kv.max_context=512", "chip.area_by_block_mm2.kv_sram", kFalls, lpddr},
      {"kv.host_gbytes=100", kPrice, kRises},
      {"cost.host_usd_per_gbyte=12", kPrice, kRises, {{"kv.host_gbytes=100"}}},
      {"lora.rank=16", "chip.area_by_block_mm2.adapters", kRises, lora},
      {"lora.adapters=4", "chip.area_by_block_mm2.adapters", kRises, lora},
      {"lora.lanes=32", kTpot, kRises, lora},
      {"speculation.method=ngram", "chip.area_by_block_mm2.host_interface", kRises},
      {"speculation.tokens=1", "speculation.tokens_per_step", kFalls, ngram},
      {"speculation.ngram=8", "chip.area_by_block_mm2.host_interface", kRises, ngram},
      {"speculation.acceptance=0.1", kTpot, kRises, ngram},
      {"stacked.footprint_mm2=60", kArea, kRises, {{"kv.memory=stacked"}}},
      {"lpddr.edge_mm=60", kArea, kRises, lpddr},
      {"hbm.edge_mm=60", kArea, kRises, hbm},
      {"hbm.footprint_mm2=300", "cost.card_usd", kRises, hbm},
  };
  for (const std::string kind : {"stacked", "lpddr", "hbm"}) {
    const Scene cold{{"kv.memory=" + kind, "kv.hot_tokens=0", kind + ".gbytes_per_s=50"}};
    rows.insert(rows.end(), {{kind + ".gbytes=0.006",
                              "chip.dies",
                              kRises,
                              {{"kv.memory=" + kind, "die.count=auto", "die.objective=fewest"}}},
                             {kind + ".gbytes_per_s=1", kTpot, kRises, cold},
                             {kind + ".device_gbytes=50", "cost.card_usd", kRises, cold},
                             {kind + ".device_gbytes_per_s=20", "chip.kv_memory.devices", kRises, cold},
                             {kind + ".latency_ns=5000", kTpot, kRises, cold},
                             {kind + ".pj_per_bit=100", "power.by_block_w.kv_memory", kRises, cold},
                             {kind + ".usd_per_gbyte=1000", "cost.card_usd", kRises, cold},
                             {kind + ".idle_w=10", "power.idle_w", kRises, cold},
                             {kind + ".phy_mm2=60", kArea, kRises, cold}});
  }
  return rows;
}

std::vector<Effect> all_effects() {
  std::vector<Effect> all = effects();
  std::ranges::move(effects_on_several_dies(), std::back_inserter(all));
  std::ranges::move(effects_on_long_contexts(), std::back_inserter(all));
  return all;
}

const Json& result_of(const Scene& scene) {
  static std::map<Json, Json> known;
  const int input = scene.workload.input_tokens, output = scene.workload.output_tokens, users = scene.workload.users;
  Json& result = known[Json::array({scene.settings, scene.model, input, output, users})];
  if (!result.is_null()) return result;
  Model model = open_model(scene.model);
  model.shape.layers = 4;
  if (!model.shape.windows.empty()) model.shape.windows.resize(4);
  const Image image{.design = lower(model, resolve_autos(model, default_architecture(scene.settings)))};
  return result = measure(image, scene.workload, Fidelity::kCycle).json();
}

double value_of(const Scene& scene, const std::string& key) { return value_at(result_of(scene), key); }

TEST(Settings, EachHasARowOfEffects) {
  std::vector<std::string> keys = {kNodeKey, kLinkKindKey};
  for (const Setting& setting : settings()) keys.push_back(setting.key);
  // These only refuse a design, and move no figure of one that fits. The tests of clocks and boards hold them.
  for (const char* limit : {"technology.max_v", "technology.loop_ps", "power.max_current_a"}) std::erase(keys, limit);
  std::erase(keys, "kv.prefix_cache");  // It needs prompts that repeat, which the tests of sessions have.
  const std::vector<Effect> rows = all_effects();
  for (const std::string& key : keys) {
    const auto changes_it = [&](const Effect& row) { return row.change.starts_with(key + "="); };
    EXPECT_TRUE(std::ranges::any_of(rows, changes_it)) << key << " has no row";
  }
}

TEST(Settings, EachMovesItsResult) {
  for (const Effect& row : all_effects()) {
    SCOPED_TRACE(row.change + " and " + row.result);
    Scene changed = row.scene;
    changed.settings.emplace_back(row.change);
    double before = 0, after = 0;
    EXPECT_NO_THROW(before = value_of(row.scene, row.result); after = value_of(changed, row.result));
    const double rise =
        row.direction == kEither ? std::abs(after - before) : static_cast<int>(row.direction) * (after - before);
    EXPECT_GT(rise, 1e-5 * std::abs(before)) << before << " became " << after;
  }
}

TEST(Result, FiguresOfAnySizeArePrinted) {
  for (const auto& [value, text] : {std::pair(16960.4, "16,960"),
                                    {59.04, "59.0"},
                                    {0.1234, "0.123"},
                                    {0, "0"},
                                    {1e19, "1e+19"},
                                    {HUGE_VAL, "inf"},
                                    {std::nan(""), "nan"}}) {
    EXPECT_EQ(figure(value), text);
  }
}

TEST(Result, PartsSumToTotals) {
  for (const Effect& row : all_effects()) {
    SCOPED_TRACE(row.change);
    const Json& result = result_of(row.scene);
    for (const auto& [section, parts, total] : {std::tuple("chip", "area_by_block_mm2", "area_mm2"),
                                                {"performance", "tpot_by_cause_us", "tpot_us"},
                                                {"power", "by_block_w", "card_w"},
                                                {"cost", "by_item_usd_per_million_tokens", "usd_per_million_tokens"}}) {
      double sum = 0;
      for (const Json& part : result.at(section).at(parts)) sum += part.get<double>();
      EXPECT_NEAR(sum / result[section][total].get<double>(), 1, 1e-9) << parts;
    }
    const double watts = result["power"]["card_w"], tokens_per_s = result["performance"]["tokens_per_s_total"];
    EXPECT_NEAR(result["power"]["joules_per_token"].get<double>() * tokens_per_s / watts, 1, 1e-9);
  }
}

}  // namespace
}  // namespace hardwire
