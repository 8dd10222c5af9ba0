description: TSMC N5
extends: n7
logic_mtransistors_per_mm2:
  value: 98.4
  unit: M transistors/mm²
  range: [68, 138]
  grade: D*
  source: N7's, times the vendor's peak densities, 138 over 91.2
rom_mbit_per_mm2:
  value: 102.8
  unit: Mbit/mm²
  range: [74.3, 141]
  grade: A
  source: N7's, which is fitted to HC1, shrunk as the SRAM cell is
sram_mbit_per_mm2:
  value: 33.0
  unit: Mbit/mm²
  range: [26, 39]
  grade: D*
  source: N7's, times the vendor's cell areas, 0.027 over 0.021 µm²
rom_pj_per_bit:
  value: 0.0252
  unit: pJ/bit
  range: [0.007, 0.0931]
  grade: A
  source: N7's, times the vendor's 0.70 of the power at equal speed
sram_pj_per_bit:
  value: 0.0931
  unit: pJ/bit
  range: [0.0819, 0.153]
  grade: D*
  source: N7's, times the vendor's 0.70 of the power at equal speed
lane_pj:
  value: 0.09947
  unit: pJ
  range: [0.0497, 0.255]
  grade: A
  source: N7's, times the vendor's 0.70 of the power at equal speed
add_pj:
  value: 0.021
  unit: pJ
  range: [0.014, 0.0315]
  grade: D*
  source: N7's, times the vendor's 0.70 of the power at equal speed
multiply_pj:
  value: 0.049
  unit: pJ
  range: [0.0329, 0.0735]
  grade: D*
  source: N7's, times the vendor's 0.70 of the power at equal speed
vector_pj:
  value: 1.876
  unit: pJ
  range: [0.625, 5.63]
  grade: A
  source: N7's, times the vendor's 0.70 of the power at equal speed
flip_flop_fj:
  value: 4.69
  unit: fJ
  range: [2.38, 7]
  grade: D*
  source: N7's, times the vendor's 0.70 of the power at equal speed
wafer_usd:
  value: 16988
  unit: USD
  range: [13000, 21000]
  grade: M
  source: chiplet-actuary, for 2020
defects_per_cm2:
  value: 0.11
  unit: defects/cm²
  range: [0.06, 0.15]
  grade: M
  source: chiplet-actuary, for 2020
mask_set_usd:
  value: 22500000
  unit: USD
  range: [6000000, 30000000]
  grade: P
  source: HNLPU, the middle of $15M to $30M; others say $6M to $12M
custom_mask_usd:
  value: 173000
  unit: USD
  range: [115000, 231000]
  grade: P
  source: HNLPU, a tenth of $1.15M to $2.31M for ten
design_usd:
  value: 43000000
  unit: USD
  range: [27000000, 59000000]
  grade: P
  source: HNLPU, the middle of its range
