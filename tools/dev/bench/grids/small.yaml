# So small that a tenth is 20 points.
model: llama-3.1-8b
vary:
  fabric.lanes: {from: 65536, to: 655360, step: 65536}
  vector.width: [128, 256, 512, 1024]
  clock_mhz: {from: 600, to: 1000, step: 100}
require: [chip.area_mm2 <= 815, power.card_w <= 250]
maximize: performance.tokens_per_s_per_user
