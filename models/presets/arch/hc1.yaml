# Every architecture starts from this one. HC1's insides are unpublished: grade F marks a choice made to meet a
# published figure, and settings without a grade are assumed.
description: An HC1-class die, sized for Llama 3.1 8B
clock_mhz: 1000
technology:
  node: n6  # quoted
fabric:
  lanes: {value: 196608, grade: F, source: "96 tiles, for HC1's prefill rate"}
  stages: {value: 1, grade: F, source: HC1 prefills under twice as fast as it decodes}
  wave_tokens: 8
tile:
  outputs: 64
weights:
  bits: {value: 3, grade: V*, source: Taalas}
  high_bits: {value: 6, grade: V*, source: Taalas}
  high_share: 0.05
  budget_bits: auto
  trellis: false
  code_bits: 3
  memory: rom
vector:
  width: {value: 512, grade: F, source: For HC1's decode rate}
kv:
  tokens: {value: 6144, grade: M, source: The context of HC1's public demo}
  bits: 8
  banks: 48
  multipliers: 16384
  rotate_keys: true
  window_rings: true
  separate_dies: false
  memory: sram
  hot_tokens: 1024
  max_context: 131072
  prefix_cache: true
  host_gbytes: 0
lora:  # HC1 has adapters in SRAM, of a size that is unpublished.
  rank: 0
  adapters: 1
  lanes: 4096
speculation:
  method: none
  tokens: 3
  ngram: 3
  acceptance: 0.7
sampler:
  candidates: 64
  width: 32
die:
  max_area_mm2: 858  # a reticle, 26 x 33 mm
  count: 1
  group: auto
  experts: by_tensor
  separate_prefill: false
  objective: cost
  base: auto
package:
  kind: auto
link:
  kind: cxl
  topology: mesh2d
  switch_ports:
    value: 16
    unit: ports
    range: [9, 64]
    grade: V*
    source: XConn's XC50256 has 256 lanes; Broadcom's PEX89144 has 144
  switch_ns:
    value: 115
    unit: ns
    range: [100, 250]
    grade: V*
    source: Broadcom's PEX89144
  switch_pj_per_bit:
    value: 24
    unit: pJ/bit
    range: [8, 30]
    grade: D*
    source: Broadcom's PEX88096 takes 36 W for 96 lanes at 16 GT/s (Linley Newsletter, 2019). Newer switches take less
  bit_error_rate: 0
  sum_bits: auto
stacked:  # SRAM bonded on the die, in dies like AMD's V-Cache. Read only if kv.memory is stacked.
  gbytes: 1.4
  gbytes_per_s: 20000
  device_gbytes: {value: 0.0671, grade: V*, source: "V-Cache holds 64 MiB"}
  device_gbytes_per_s: {value: 2500, grade: V*, source: "V-Cache"}
  latency_ns:
    value: 3
    unit: ns
    range: [1, 12]
    grade: A
    source: A few cycles more than SRAM on the die
  pj_per_bit:
    value: 0.37
    unit: pJ/bit
    range: [0.2, 1]
    grade: A
    source: The figure that a vendor gives for DRAM bonded on a die
  usd_per_gbyte:
    value: 250
    unit: USD/GB
    range: [120, 500]
    grade: A
    source: About $7 for a good N7 die of 38 mm², and $10 to thin, bond and test it
  idle_w: {value: 0.8, grade: A, source: "The leakage of 38 mm² of SRAM"}
  phy_mm2:
    value: 1
    unit: mm²
    range: [0.5, 3]
    grade: A
    source: Through-silicon vias, with their drivers
  footprint_mm2: {value: 38, grade: V*, source: "V-Cache dies are 36 to 41 mm²"}
lpddr:  # LPDDR5X in 64-bit packages on the board. Read only if kv.memory is lpddr.
  gbytes: 128
  gbytes_per_s: {value: 400, grade: V*, source: "A set of LPDDR5X packages"}
  device_gbytes: {value: 16, grade: A, source: "A usual package"}
  device_gbytes_per_s: {value: 68, grade: D, source: "64 bits at 8,533 MT/s"}
  latency_ns:
    value: 130
    unit: ns
    range: [90, 200]
    grade: A
    source: A read through the controller
  pj_per_bit:
    value: 4.8
    unit: pJ/bit
    range: [3.5, 6.1]
    grade: P*
    source: Published figures for LPDDR5X
  usd_per_gbyte:
    value: 6
    unit: USD/GB
    range: [3, 15]
    grade: A
    source: A contract price, which moves widely
  idle_w: {value: 0.3, grade: A, source: "Refresh and an idle PHY"}
  phy_mm2:
    value: 5
    unit: mm²
    range: [3, 8]
    grade: A
    source: Four channels of 16 bits
  edge_mm: {value: 7, grade: A, source: "Four channels of 16 bits"}
hbm:  # Read only if weights.memory or kv.memory is hbm. The first two are an H200's, whose preset gives their sources.
  gbytes: 141
  gbytes_per_s: 4800
  device_gbytes: {value: 24, grade: A, source: "An HBM3E stack of eight dies"}
  device_gbytes_per_s: {value: 800, grade: V*, source: "The low end of the 0.8 to 1.2 TB/s of HBM3 and HBM3E"}
  latency_ns:
    value: 120
    unit: ns
    range: [80, 250]
    grade: A
    source: A read through the controller
  pj_per_bit:
    value: 11.7
    unit: pJ/bit
    range: [3.9, 13.6]
    grade: P*
    source: 11.7 to 13.6 for HBM3 and HBM3E; Jouppi et al. give 3.9 to 7 for HBM2
  usd_per_gbyte:
    value: 15.5
    unit: USD/GB
    range: [14, 17]
    grade: P*
    source: Published prices of HBM3 and HBM3E
  idle_w: {value: 3, grade: A, source: "Refresh and an idle PHY"}
  phy_mm2:
    value: 10
    unit: mm²
    range: [6.5, 15]
    grade: A
    source: HNLPU gives 52 mm² to all the HBM PHYs of a die
  edge_mm: {value: 11, grade: A, source: "The side of a stack"}
  footprint_mm2: {value: 121, grade: A, source: "11 x 11 mm"}
  sustained_share: 1
  launch_ns: 0
  module_w: 700
  module_usd: 30000
gpu:  # Likewise. These are an H200's peaks with no losses, which the h200 preset adds.
  bf16_tflops: 989
  fp8_tflops: 1979
  fp4_tflops: 0
  matmul_share: 1
  expert_share: 1
  attention_share: 1
  link_share: 1
  user_ns: 0
  attention: by_head
  reserved_gbytes: 0
  idle_w: 80
  die_mm2: 814
routing:
  skew: 0
seed: 1
pcie:
  generation: 5
  lanes: 16
  max_payload_bytes: 256
  header_credits: 128
  data_credits: 2048
  latency_ns: {value: 225, grade: F, source: "With host.memory_latency_ns, for the 547 ns that pcie-bench measured for a read"}
host:
  slots: 32
  memory_latency_ns: {value: 85, grade: F, source: "With pcie.latency_ns, for pcie-bench's read. The split between them is assumed"}
  interrupt_latency_ns: 2000
power:
  cap_w: none
  temperature_c: 0  # no floor
  gating: true
  regulator_efficiency:
    value: 0.88
    unit: share
    range: [0.8, 0.93]
    grade: A
    source: A multi-phase regulator from 12 V to under 1 V
  board_w:
    value: 5
    unit: W
    range: [2, 15]
    grade: A
    source: Clock source, management controller and flash. Fans are counted with the host
  max_current_a:
    value: 2000
    unit: A
    range: [1000, 5000]
    grade: V*
    source: The low end of the 2,000 to 5,000 A that TDK gives for the newest AI processors (Power Electronic Tips, 2026)
cooling:
  kind: air
  inlet_c:
    value: 35
    unit: °C
    range: [25, 40]
    grade: A
    source: A warm aisle, or warm water. It belongs to the site, like cost.pue, which a colder inlet would raise
  target_c: 85
  air_c_per_w:
    value: 0.0785
    unit: °C/W
    range: [0.05, 0.12]
    grade: D*
    source: About 700 W on a reticle in air, taken as 70 °C above the inlet, less the drop through die and lid
  liquid_c_per_w:
    value: 0.0476
    unit: °C/W
    range: [0.02, 0.06]
    grade: D*
    source: 1,200 W on two reticles with liquid, taken in the same way
  interface_c_mm2_per_w:
    value: 5
    unit: °C mm²/W
    range: [2.5, 12]
    grade: P
    source: HotSpot's example package, 20 µm at 4 W/(m K)
  lid_mm:
    value: 1
    unit: mm
    range: [1, 3]
    grade: P
    source: HotSpot's example package
cost:
  volume: 10000
  lifetime_years: 3  # as HNLPU assumes
  utilization: 0.5
  spare_tiles: 0
  cards_per_host: {value: 10, grade: V*, source: Taalas's server}
  slot_w:
    value: 400
    unit: W
    range: [300, 600]
    grade: A
    source: Taalas's slots take cards of 200 to 250 W in use, and the largest PCIe cards are rated for 600 W
  cable_usd_per_gbytes_per_s:
    value: 0.5
    unit: USD/GB/s
    range: [0.15, 2]
    grade: A
    source: $64 for a cable of 16 lanes with its two connectors
  switch_usd_per_gbytes_per_s:
    value: 4
    unit: USD/GB/s
    range: [1, 8]
    grade: A
    source: About $4,000 for a switch of 256 lanes of PCIe 5, with its board
  usd_per_kwh:
    value: 0.095
    unit: USD/kWh
    range: [0.05, 0.2]
    grade: P
    source: HNLPU
  board_usd_per_w:
    value: 0.15
    unit: USD/W
    range: [0.05, 0.4]
    grade: A
    source: A redundant 3 kW server supply at about $400, and heavier copper
  regulator_usd_per_a:
    value: 0.15
    unit: USD/A
    range: [0.07, 0.4]
    grade: A
    source: A phase of 50 A, with its inductor and capacitors, at about $7
  air_cooler_usd_per_w:
    value: 0.1
    unit: USD/W
    range: [0.05, 0.2]
    grade: A
    source: About $65 for the largest heat sink, with a vapour chamber
  liquid_cooler_usd_per_w:
    value: 0.365
    unit: USD/W
    range: [0.2, 0.6]
    grade: M*
    source: Morgan Stanley's $2,260 of cooling parts for a 6.2 kW tray of the GB300 NVL72
  pue:
    value: 1.4
    unit: ratio
    range: [1.1, 1.6]
    grade: P
    source: HNLPU
  package_usd_per_mm2:
    value: 0.179
    unit: USD/mm²
    range: [0.134, 0.224]
    grade: D
    source: HNLPU, $111 to $185 for 827 mm²
  board_usd:
    value: 300
    unit: USD
    range: [150, 600]
    grade: A
    source: A PCIe board with no memory on it
  host_usd:
    value: 8000
    unit: USD
    range: [4000, 16000]
    grade: A
    source: A 2U server with two processors
  host_usd_per_gbyte:
    value: 6
    unit: USD/GB
    range: [3, 15]
    grade: A
    source: Registered DDR5
  host_w:
    value: 500
    unit: W
    range: [250, 800]
    grade: D*
    source: Taalas's 2.5 kW server, less its ten cards at 200 W
