# Many of these points do not fit, and the rest are uneven: stages must divide the layers and the tiles.
model: llama-3.1-8b
workload: {input_tokens: 256, output_tokens: 256, users: 8}
vary:
  fabric.lanes: {from: 65536, to: 1048576, times: 2}
  fabric.stages: [1, 2, 3, 4, 8]
  tile.outputs: [16, 64, 256]
  vector.width: [128, 256, 512, 1024]
  clock_mhz: [600, 800, 1000]
require: power.card_w <= 250
minimize: cost.usd_per_million_tokens
