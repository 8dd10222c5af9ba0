# The most sessions, and so the cheapest tokens, from ten of the cards that agents-card.yaml finds.
model: qwen3-8b
arch: hc1
workload: {arrivals: 450, turns: 8, context_tokens: 22528, input_tokens: 1024, output_tokens: 256, tool_ms: 1000}
serving:
  budget: {ttft_ms: 5000, token_ms: 20, reply_ms: 10000}
  router: {prefix_weight: 8}
cards: 10
vary:
  power.cap_w: 200
  kv.memory: hbm
  kv.tokens: 524288
  kv.max_context: 32768
  kv.hot_tokens: 0
  hbm.gbytes_per_s: 1600
  clock_mhz: 600
  fabric.lanes: 524288
  fabric.wave_tokens: 64
  kv.banks: 128
  vector.width: 256
  workload.rate: [1.7, 1.8, 1.9, 2]  # Sessions a second.
require: [server.power_w <= 2500]
minimize: [cost.usd_per_million_tokens]
timeout_s: 3600
