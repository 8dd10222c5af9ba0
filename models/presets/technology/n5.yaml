description: TSMC N5
extends: n7
logic_mtransistors_per_mm2:
  value: 98.4
  range: [68, 138]
  grade: D
  source: N7's, times the vendor's peak densities, 138 over 91.2
rom_mbit_per_mm2:
  value: 74.3
  range: [51, 109]
  grade: A
  source: N7's, shrunk as the SRAM cell is
sram_mbit_per_mm2:
  value: 33.0
  range: [26, 39]
  grade: D
  source: N7's, times the vendor's cell areas, 0.027 over 0.021 µm²
