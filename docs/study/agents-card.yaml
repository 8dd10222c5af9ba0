# The cheapest card for the work of an agent's session, taken as one request: a prompt of all its inputs, then all its replies.
model: qwen3-8b
arch: hc1
workload: {input_tokens: 30720, output_tokens: 2048, users: 3}
vary:
  power.cap_w: 200  # Ten cards, and 500 W for the host.
  kv.memory: hbm
  kv.tokens: 524288
  kv.max_context: 32768
  kv.hot_tokens: 0
  hbm.gbytes_per_s: [800, 1600, 2400]
  clock_mhz: {from: 500, to: 1000, step: 100}
  fabric.lanes: [196608, 393216, 524288, 786432]
  fabric.wave_tokens: [32, 64, 128]
  kv.banks: [48, 64, 96, 128]
  vector.width: [256, 512]
minimize: [cost.usd_per_million_tokens]
