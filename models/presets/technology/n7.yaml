# Grades: V stated by the vendor, P a paper, M a third party's measurement, D derived from those, A an assumption,
# F fitted to a published figure, S this project's RTL, synthesised on ASAP7 by tools/synthesize,
# R the same, routed by tools/route, U set by the user.
# An asterisk marks a figure read second-hand, not in the source named. A range is a judgement of what is plausible.
description: TSMC N7
logic_mtransistors_per_mm2:
  value: 65
  unit: M transistors/mm²
  range: [45, 91.2]
  grade: D*
  source: What whole N7 chips reach; the vendor's peak is 91.2
rom_mbit_per_mm2:
  value: 80
  unit: Mbit/mm²
  range: [57.8, 110]
  grade: F
  source: For HC1's die of 815 mm², at N6, which has N7's memory cells. ROMA's 8192 x 64 macro has 57.8
rom_periphery_share:
  value: 0.309
  unit: share
  range: [0.14, 0.4]
  grade: A
  source: The periphery of ROMA's SRAM macro, over the area of its ROM macro
sram_mbit_per_mm2:
  value: 25.7
  unit: Mbit/mm²
  range: [20, 30]
  grade: P*
  source: ROMA, an 8192 x 64 macro at 7 nm
sram_periphery_share:
  value: 0.1374
  unit: share
  range: [0.1, 0.2]
  grade: D*
  source: ROMA's 25.7 Mbit/mm² at 8,192 words and 13.1 at 1,024
sram_fill_share:
  value: 0.624
  unit: share
  range: [0.55, 0.8]
  grade: F
  source: For the 64 MiB in 36 mm² of AMD's V-Cache, with the overheads that have lines of their own
sram_port_share:
  value: 0.49
  unit: share
  range: [0.25, 0.7]
  grade: D*
  source: CACTI adds two wire pitches each way for a port, here 80 nm on a cell of 0.027 µm²
macro_row_share:
  value: 0.2
  unit: share
  range: [0.1, 0.3]
  grade: D*
  source: What the vendor's cell of 0.027 µm² leaves of ROMA's SRAM macro, less its periphery. A ROM's is taken to be the same
macro_access_ns:
  value: 1
  unit: ns
  range: [0.7, 1.1]
  grade: A
  source: Dense cells at the slow corner, with set-up and skew. ROMA's macros are only known to meet 2 ns
macro_min_access_ns:
  value: 0.25
  unit: ns
  range: [0.2, 0.4]
  grade: A
  source: 25 gate delays of 10 ps to decode, sense and register. The fastest 7 nm caches run at 4 to 5 GHz
clock_tree_share:
  value: 0.0149
  unit: share
  range: [0.0106, 0.0532]
  grade: R
  source: All the routed blocks together
scan_share:
  value: 0.12
  unit: share
  range: [0.1, 0.14]
  grade: M*
  source: Open place-and-route flows
bist_share:
  value: 0.01
  unit: share
  range: [0.005, 0.03]
  grade: A
  source: Multiplexers and comparators at each macro's pins, with controllers that many macros share
sram_repair_share:
  value: 0.036
  unit: share
  range: [0.015, 0.046]
  grade: D*
  source: Li, Yeh, Huang and Wu's self-repair with 2-D redundancy adds 4.6% to an 8K x 64 SRAM, self-test included
rom_ecc_share:
  value: 0.039
  unit: share
  range: [0.03, 0.125]
  grade: M*
  source: Another project's ROM, with rows patched from SRAM. The range reaches 8 check bits on 64
power_grid_share:
  value: 0.03
  unit: share
  range: [0.01, 0.08]
  grade: A
  source: The grid's wires lie above the devices, and a die that is mostly memory draws little current for its area
wire_ps_per_mm:
  value: 400
  unit: ps/mm
  range: [100, 400]
  grade: P
  source: Dally, CACM 2022; others assume 100 to 250
wire_tracks_per_um:
  value: 25
  unit: wires/µm
  range: [12, 75]
  grade: A
  source: Two layers at a pitch of 80 nm
rated_clock_mhz:
  value: 1000
  unit: MHz
  range: [1000, 1000]
  grade: A
  source: A design choice. What the RTL's pipelines are built for
logic_speed_ratio:
  value: 1
  unit: ratio
  range: [0.8, 1.3]
  grade: A
  source: Blocks meet the rating when routed on ASAP7's slow corner, with no margin for variation; typical silicon is faster
register_ps:
  value: 185
  unit: ps
  range: [120, 250]
  grade: S
  source: From the periods of four modules at up to four times their depth, within 3%. A flip-flop alone takes about 120
loop_ps:
  value: 676.9
  unit: ps
  range: [503, 782]
  grade: R
  source: insertion_sorter
rank_gate_ratio:
  value: 0.371
  unit: ratio
  range: [0.19, 0.6]
  grade: S
  source: From the areas of the same four modules, within 19%. The range is from the cheapest to the dearest
rank_flip_flops_per_gate:
  value: 0.0443
  unit: flip-flops/gate
  range: [0.03, 0.09]
  grade: S
  source: From the flip-flops of the same four modules, within 36%
register_bit_gates:
  value: 7
  unit: NAND2 gates
  range: [4, 10]
  grade: D
  source: An ASAP7 flip-flop has the area of 5 NAND2 gates, and its share of the multiplexers 2
mux_bit_gates:
  value: 2
  unit: NAND2 gates
  range: [1, 3]
  grade: A
  source: An AND-OR input, with its share of the select's buffers
adder_bit_gates:
  value: 16
  unit: NAND2 gates
  range: [10, 22]
  grade: A
  source: A full adder of 8 gates, 3 for a fast carry, and a flip-flop of 5
product_bank_gates:
  value: 140400
  unit: NAND2 gates
  range: [68000, 168000]
  grade: R
  source: The tile's product banks, for 8 levels
lane_gates:
  value: 521.5
  unit: NAND2 gates
  range: [190, 602]
  grade: R
  source: The tile's select_add_lanes and tile_accumulators
lane_level_gates:
  value: 34
  unit: NAND2 gates
  range: [15, 45]
  grade: S
  source: select_add_lanes, from 3 code bits to 4
fanout_share:
  value: 0.022
  unit: share
  range: [0, 0.05]
  grade: A
  source: rom_tile with 64 outputs, mapped for speed, has 13% more gates than its parts with one. All is put down to fan-out
drain_lane_gates:
  value: 15830
  unit: NAND2 gates
  range: [10100, 26300]
  grade: R
  source: The row_scale of tile_drain
multiplier_gates:
  value: 2178
  unit: NAND2 gates
  range: [1040, 2920]
  grade: R
  source: kv_multipliers, with their operand, product and sum registers
kv_head_gates:
  value: 6523
  unit: NAND2 gates
  range: [3060, 9190]
  grade: R
  source: kv_bank, less kv_multipliers
attention_lane_gates:
  value: 11240
  unit: NAND2 gates
  range: [5830, 17500]
  grade: R
  source: attention_quantizer and attention_divider
vector_lane_gates:
  value: 82480
  unit: NAND2 gates
  range: [33900, 102000]
  grade: R
  source: The vector unit's operations, two readers and writer
sorter_entry_gates:
  value: 998.2
  unit: NAND2 gates
  range: [499, 1200]
  grade: R
  source: insertion_sorter
sequencer_gates:
  value: 16110
  unit: NAND2 gates
  range: [7630, 23800]
  grade: R
  source: sequencer
slot_gates:
  value: 9403
  unit: NAND2 gates
  range: [3140, 12500]
  grade: R
  source: front_end, over its slots
pcie_lane_mm2:
  value: 0.5
  unit: mm²
  range: [0.25, 1]
  grade: A
  source: No public figure for this node
pcie_generation_share:
  value: 0.7
  unit: share
  range: [0.5, 0.9]
  grade: A
  source: Each doubling of the rate doubles the controller's datapath, and adds equalisation
nominal_v:
  value: 0.75
  unit: V
  range: [0.7, 0.8]
  grade: V*
  source: The vendor's nominal supply
min_v:
  value: 0.517
  unit: V
  range: [0.45, 0.65]
  grade: M
  source: The lowest of the operating points measured on an ET-SoC-1 card
max_v:
  value: 0.88
  unit: V
  range: [0.825, 1]
  grade: V
  source: The overdrive supply of AMD's 7 nm Versal, in data sheet DS958. The range starts at the nominal supply plus 10%
threshold_v:
  value: 0.3
  unit: V
  range: [0.25, 0.35]
  grade: F
  source: With the exponent, for an ET-SoC-1 card's 600, 700 and 800 MHz at 0.517, 0.568 and 0.618 V
speed_exponent:
  value: 1.3
  unit: exponent
  range: [1.2, 1.5]
  grade: F
  source: Of the alpha-power law. With the threshold, for an ET-SoC-1 card's three operating points
rom_pj_per_bit:
  value: 0.036
  unit: pJ/bit
  range: [0.01, 0.133]
  grade: A
  source: Not measured at 7 nm. The geometric mean of another project's guess and the SRAM figure, which bound it
sram_pj_per_bit:
  value: 0.133
  unit: pJ/bit
  range: [0.117, 0.219]
  grade: P*
  source: Jouppi et al., ISCA 2021, 8.5 pJ for 64 bits of 32 KB; the range is from 8 KB to 1 MB
lane_pj:
  value: 0.1421
  unit: pJ
  range: [0.0711, 0.365]
  grade: R
  source: The tile's select_add_lanes, on random codes
add_pj:
  value: 0.03
  unit: pJ
  range: [0.02, 0.045]
  grade: P*
  source: Jouppi et al., ISCA 2021
multiply_pj:
  value: 0.07
  unit: pJ
  range: [0.047, 0.105]
  grade: P*
  source: Jouppi et al., ISCA 2021
vector_pj:
  value: 2.68
  unit: pJ
  range: [0.893, 8.04]
  grade: R
  source: The mean of a norm's pass, RoPE, SwiGLU, an add, a requantisation and a row's scale
wire_fj_per_bit_mm:
  value: 30
  unit: fJ/bit/mm
  range: [15, 100]
  grade: P
  source: Dally, CACM 2022
flip_flop_fj:
  value: 6.7
  unit: fJ
  range: [3.4, 10]
  grade: D
  source: 3.2 fJ at 0.517 V on an ET-SoC-1 card, times the square of the voltage
flip_flops_per_gate:
  value: 0.03974
  unit: flip-flops/gate
  range: [0.0199, 0.0795]
  grade: R
  source: All the routed blocks together
ungated_clock_share:
  value: 0.1
  unit: share
  range: [0.03, 0.3]
  grade: A
  source: The trunk of the clock tree, above the gates
leakage_w_per_mm2:
  value: 0.041
  unit: W/mm²
  range: [0.014, 0.062]
  grade: M
  source: One ET-SoC-1 card, of logic and SRAM. The range reaches down to a third for a die that is mostly ROM
leakage_doubling_c:
  value: 25
  unit: °C
  range: [18, 35]
  grade: M
  source: The same card
leakage_voltage_exponent:
  value: 2
  unit: exponent
  range: [1, 3]
  grade: A
  source: A leakage current in proportion to the supply
max_junction_c:
  value: 105
  unit: °C
  range: [90, 125]
  grade: A
  source: A usual limit for a processor that must last for years
die_thickness_mm:
  value: 0.775
  unit: mm
  range: [0.3, 0.775]
  grade: A
  source: A 300 mm wafer that is not thinned
gated_leakage_share:
  value: 0.03
  unit: share
  range: [0.01, 0.15]
  grade: P
  source: NeuSim's setting for the gated logic of an NPU. ROM is assumed to be alike
retention_leakage_share:
  value: 0.25
  unit: share
  range: [0.15, 0.6]
  grade: P
  source: NeuSim's setting for drowsy SRAM
power_switch_share:
  value: 0.03
  unit: share
  range: [0.01, 0.08]
  grade: A
  source: Header switches that drop about 1% of the supply, and isolation cells
wake_ns:
  value: 1000
  unit: ns
  range: [100, 10000]
  grade: A
  source: Switches close in turn, so that the inrush stays far below the working current
rail_nf_per_mm2:
  value: 10
  unit: nF/mm²
  range: [3, 30]
  grade: P
  source: VoltSpot's example, with a tenth of the die as capacitors of 100 nF/mm²
phy_sleep_share:
  value: 0.1
  unit: share
  range: [0.01, 0.4]
  grade: A
  source: As in PCIe's L1, where the drivers stop and the clocks run
phy_wake_ns:
  value: 16000
  unit: ns
  range: [2000, 100000]
  grade: A
  source: PCIe's L1 takes from 2 to 100 µs to leave
pcie_pj_per_bit:
  value: 5
  unit: pJ/bit
  range: [3, 12]
  grade: P
  source: Dally, CACM 2022, for a bit off chip
phy_idle_share:
  value: 0.7
  unit: share
  range: [0.2, 1]
  grade: A
  source: A serial link keeps sending while it has no data
wafer_diameter_mm:
  value: 300
  unit: mm
  range: [300, 300]
  grade: V*
  source: The standard wafer
wafer_usd:
  value: 9346
  unit: USD
  range: [7000, 12500]
  grade: M
  source: chiplet-actuary, for 2020
defects_per_cm2:
  value: 0.09
  unit: defects/cm²
  range: [0.05, 0.13]
  grade: M
  source: chiplet-actuary, for 2020
reticle_mm2:
  value: 858
  unit: mm²
  range: [858, 858]
  grade: V*
  source: A field of 26 x 33 mm
scribe_mm:
  value: 0.2
  unit: mm
  range: [0.06, 0.2]
  grade: P
  source: chiplet-actuary
wafer_edge_mm:
  value: 5
  unit: mm
  range: [2, 5]
  grade: P
  source: chiplet-actuary
die_gap_mm:
  value: 1
  unit: mm
  range: [0.1, 2]
  grade: A
  source: Makes an interposer 7% larger than dies of a reticle; chiplet-actuary allows 10%
package_pitch_mm:
  value: 150
  unit: mm
  range: [80, 300]
  grade: A
  source: The width of a board with its cooler, and the way to its connectors
substrate_max_mm2:
  value: 3600
  unit: mm²
  range: [2500, 5000]
  grade: D*
  source: The 120 x 120 mm of TSMC's largest announced package, over chiplet-actuary's 4 mm² of substrate for each of die
substrate_usd_per_mm2:
  value: 0.02
  unit: USD/mm²
  range: [0.01, 0.1]
  grade: D
  source: chiplet-actuary doubles a substrate's $0.005 a mm² for several dies, with 4 mm² of substrate for each of die
substrate_bond_yield:
  value: 0.99
  unit: share
  range: [0.98, 0.999]
  grade: P
  source: chiplet-actuary
substrate_gbytes_per_s_per_mm:
  value: 112
  unit: GB/s/mm
  range: [56, 224]
  grade: D*
  source: Half of the 224 that UCIe gives a standard package, taken as both directions together
interposer_max_mm2:
  value: 2831
  unit: mm²
  range: [2500, 4719]
  grade: V*
  source: TSMC's CoWoS-S, 3.3 reticles; 5.5 are announced with bridges
interposer_wafer_usd:
  value: 1937
  unit: USD
  range: [1200, 10000]
  grade: P
  source: chiplet-actuary, a 55 nm wafer. The range allows for thinning, through vias and scarce capacity
interposer_defects_per_cm2:
  value: 0.06
  unit: defects/cm²
  range: [0.01, 0.08]
  grade: P
  source: chiplet-actuary
interposer_bond_yield:
  value: 0.95
  unit: share
  range: [0.93, 0.995]
  grade: P
  source: chiplet-actuary
interposer_reach_mm:
  value: 2
  unit: mm
  range: [2, 6]
  grade: V*
  source: UCIe's advanced package
mask_set_usd:
  value: 12400000
  unit: USD
  range: [3300000, 16500000]
  grade: A
  source: N5's, scaled as the wafer's price is
custom_masks:
  value: 2
  unit: masks
  range: [2, 2]
  grade: V*
  source: Taalas, for a new model on HC1
custom_mask_usd:
  value: 95000
  unit: USD
  range: [63000, 127000]
  grade: A
  source: N5's, scaled as the wafer's price is
design_usd:
  value: 23700000
  unit: USD
  range: [14900000, 59000000]
  grade: A
  source: N5's, scaled as the wafer's price is, and at most N5's
