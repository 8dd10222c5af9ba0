# Two objectives share the budget, and one axis has names.
model: llama-3.2-1b
vary:
  technology.node: [n7, n6, n5]
  fabric.lanes: {from: 32768, to: 1048576, times: 2}
  vector.width: [128, 256, 512, 1024]
  clock_mhz: {from: 400, to: 1000, step: 150}
  kv.banks: [12, 48, 192]
require: chip.area_mm2 <= 250
maximize: performance.tokens_per_s_per_user
minimize: power.joules_per_token
