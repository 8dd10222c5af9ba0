# The cheapest tokens from a server of ten cards, for Qwen3-8B agents that reach 32k of context, within 2.5 kW.
model: qwen3-8b
arch: hc1
workload: {arrivals: 225, turns: 8, context_tokens: 22528, input_tokens: 1024, output_tokens: 256, tool_ms: 1000}
serving:
  budget: {ttft_ms: 5000, token_ms: 20, reply_ms: 10000}
  router: {prefix_weight: 8}
cards: 10
vary:
  power.cap_w: 200  # The host takes 500 W.
  fabric.wave_tokens: 64
  kv.memory: hbm
  kv.tokens: 262144
  kv.max_context: 32768
  kv.hot_tokens: 0
  hbm.gbytes_per_s: [800, 1600]
  workload.rate: [0.75, 1, 1.25]  # Sessions a second.
require: [server.power_w <= 2500]
minimize: [cost.usd_per_million_tokens]
timeout_s: 3600
