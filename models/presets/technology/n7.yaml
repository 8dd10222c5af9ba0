# Grades: V stated by the vendor, P a paper, M a third party's measurement, D derived from those, A an assumption.
# Ranges are the values that are plausible, and are judgements. An asterisk marks a figure read second-hand, not in the source named.
description: TSMC N7
logic_mtransistors_per_mm2:
  value: 65
  range: [45, 91.2]
  grade: D
  source: What whole N7 chips reach; the vendor's peak is 91.2
rom_mbit_per_mm2:
  value: 57.8
  range: [40, 85]
  grade: P*
  source: ROMA, an 8192 x 64 macro at 7 nm
rom_periphery_share:
  value: 0.309
  range: [0.14, 0.4]
  grade: A
  source: The SRAM macro's periphery area, which leaves a ROM cell at about a third of an SRAM cell, as ROMA has it
sram_mbit_per_mm2:
  value: 25.7
  range: [20, 30]
  grade: P*
  source: ROMA, an 8192 x 64 macro at 7 nm
sram_periphery_share:
  value: 0.1374
  range: [0.1, 0.2]
  grade: D
  source: ROMA's 25.7 Mbit/mm² at 8,192 words and 13.1 at 1,024
wire_ps_per_mm:
  value: 400
  range: [100, 400]
  grade: P
  source: Dally, CACM 2022; others assume 100 to 250
wire_tracks_per_um:
  value: 25
  range: [12, 75]
  grade: A
  source: Two layers at a pitch of 80 nm
rated_clock_mhz:
  value: 1000
  range: [500, 1500]
  grade: A
  source: The clock that the tile's pipeline is designed for
register_bit_gates:
  value: 7
  range: [4, 10]
  grade: D
  source: An ASAP7 flip-flop has the area of 5 NAND2 gates, and its share of the multiplexers 2
product_bank_gates:
  value: 7000
  range: [4000, 20000]
  grade: D
  source: Synthesised tiles of 32 x 2 and 32 x 64 lanes, at 292 and 185 gates a lane
lane_gates:
  value: 182
  range: [150, 400]
  grade: D
  source: The same two tiles
multiplier_gates:
  value: 600
  range: [400, 1200]
  grade: A
  source: An 8 x 16 array multiplier and its share of an adder tree
vector_lane_gates:
  value: 20000
  range: [10000, 50000]
  grade: A
  source: Three wide multipliers, a table and their registers
sorter_entry_gates:
  value: 600
  range: [400, 1200]
  grade: A
  source: A logit and an id in flip-flops, a comparator and a multiplexer
pcie_lane_mm2:
  value: 0.5
  range: [0.25, 1]
  grade: A
  source: No public figure for this node
