# The cheapest server of ten cards for Qwen3-8B agents that reach 32k of context, within 2.5 kW.
model: qwen3-8b
arch: hc1
workload:
  rate: 1.5  # Sessions a second.
  arrivals: 60
  turns: 8
  context_tokens: 22528
  input_tokens: 1024
  output_tokens: 256
  tool_ms: 1000
vary:
  cards: 10
  serving.budget.ttft_ms: 5000
  serving.budget.reply_ms: 10000
  serving.budget.token_ms: 20
  power.cap_w: 200  # The host takes 500 W.
  kv.tokens: 262144
  kv.max_context: 32768
  kv.hot_tokens: 0
  kv.memory: [hbm, lpddr]
  hbm.gbytes_per_s: [800, 1600]
  fabric.wave_tokens: [16, 64]
  serving.router.prefix_weight: [1, 8]
require: [server.power_w <= 2500]
minimize: [cost.usd_per_million_tokens]
