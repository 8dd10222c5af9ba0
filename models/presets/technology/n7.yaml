# Grades: V stated by the vendor, P a paper, M a third party's measurement, D derived from those, A an assumption,
# S this project's RTL, synthesised on ASAP7 by tools/synthesize.
# An asterisk marks a figure read second-hand, not in the source named. A range is a judgement of what is plausible.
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
  source: What the RTL's pipelines aim at. Several miss it on ASAP7's slow corner, as docs/rtl.md shows
register_bit_gates:
  value: 7
  range: [4, 10]
  grade: D
  source: An ASAP7 flip-flop has the area of 5 NAND2 gates, and its share of the multiplexers 2
product_bank_gates:
  value: 171136
  range: [85000, 210000]
  grade: S
  source: product_bank, for 8 levels
lane_gates:
  value: 477
  range: [180, 570]
  grade: S
  source: select_add_lanes and tile_accumulators
multiplier_gates:
  value: 2083
  range: [1000, 2800]
  grade: S
  source: kv_multipliers, with their operand, product and sum registers
vector_lane_gates:
  value: 67760
  range: [30000, 90000]
  grade: S
  source: The vector unit's operations, reader and writer
sorter_entry_gates:
  value: 991
  range: [500, 1200]
  grade: S
  source: insertion_sorter
pcie_lane_mm2:
  value: 0.5
  range: [0.25, 1]
  grade: A
  source: No public figure for this node
