# The cheapest tokens from GPUs, for the sessions and the budgets of agents.yaml.
model: qwen3-8b
workload: {arrivals: 450, turns: 8, context_tokens: 22528, input_tokens: 1024, output_tokens: 256, tool_ms: 1000}
serving:
  budget: {ttft_ms: 5000, token_ms: 20, reply_ms: 10000}
  router: {prefix_weight: 8}
vary:
  cost.host_w: 500  # The cards' host, in place of one that is built for eight GPUs.
  cost.host_usd: 8000
  arch: [h100, h200, b200]
  weights.bits: [4, 8]
  cards: [2, 3]
  fabric.wave_tokens: [256, 384, 512, 1024]
  workload.rate: [1, 1.5, 1.6, 1.7]
require: [server.power_w <= 2500]
minimize: [cost.usd_per_million_tokens]
