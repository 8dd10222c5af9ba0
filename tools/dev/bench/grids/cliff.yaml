# As small, and a design past the limit on area gives no figures to learn from.
model: llama-3.1-8b
vary:
  die.max_area_mm2: 800
  fabric.lanes: {from: 65536, to: 655360, step: 65536}
  vector.width: [128, 256, 512, 1024]
  clock_mhz: {from: 600, to: 1000, step: 100}
require: power.card_w <= 250
maximize: performance.tokens_per_s_per_user
