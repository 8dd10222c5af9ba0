# Grades: V stated by the vendor, P a paper, M a third party's measurement, D derived from those, A an assumption.
# An asterisk marks a figure read second-hand, not in the source named.
description: TSMC N7
logic_mtransistors_per_mm2:
  value: 65
  grade: D
  source: What whole N7 chips reach; the vendor's peak is 91.2
rom_mbit_per_mm2:
  value: 57.8
  grade: P*
  source: ROMA, an 8192 x 64 macro at 7 nm
rom_periphery_share:
  value: 0.309
  grade: A
  source: The SRAM macro's periphery area, which leaves a ROM cell at about a third of an SRAM cell, as ROMA has it
sram_mbit_per_mm2:
  value: 25.7
  grade: P*
  source: ROMA, an 8192 x 64 macro at 7 nm
sram_periphery_share:
  value: 0.1374
  grade: D
  source: ROMA's 25.7 Mbit/mm² at 8,192 words and 13.1 at 1,024
wire_ps_per_mm:
  value: 400
  grade: P
  source: Dally, CACM 2022; others assume 100 to 250
wire_tracks_per_um:
  value: 25
  grade: A
  source: Two layers at a pitch of 80 nm
lane_gates:
  value: 292
  grade: D
  source: An unpipelined 32 x 2 tile, synthesised by Yosys on ASAP7
multiplier_gates:
  value: 600
  grade: A
  source: An 8 x 16 array multiplier and its share of an adder tree
vector_lane_gates:
  value: 20000
  grade: A
  source: Three wide multipliers, a table and their registers
sorter_entry_gates:
  value: 600
  grade: A
  source: A logit and an id in flip-flops, a comparator and a multiplexer
pcie_lane_mm2:
  value: 0.5
  grade: A
  source: No public figure for this node
