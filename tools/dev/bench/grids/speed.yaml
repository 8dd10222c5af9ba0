# The best point lies against both limits.
model: llama-3.1-8b
vary:
  fabric.lanes: {from: 65536, to: 655360, step: 65536}
  vector.width: {from: 128, to: 2048, times: 2}
  clock_mhz: {from: 600, to: 1000, step: 100}
  kv.banks: [16, 32, 48, 96]
require: [chip.area_mm2 <= 815, power.card_w <= 250]
maximize: performance.tokens_per_s_per_user
