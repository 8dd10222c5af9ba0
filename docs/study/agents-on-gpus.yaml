# The cheapest GPU server for the load and the budgets of agents.yaml.
model: qwen3-8b
workload: {rate: 1.5, arrivals: 60, turns: 8, context_tokens: 22528, input_tokens: 1024, output_tokens: 256, tool_ms: 1000}
vary:
  serving.budget.ttft_ms: 5000
  serving.budget.reply_ms: 10000
  serving.budget.token_ms: 20
  cost.host_w: 500  # The cards' host, in place of one that is built for eight GPUs.
  cost.host_usd: 8000
  arch: [h100, h200, b200]
  weights.bits: [4, 8]
  cards: [1, 2, 3]
  fabric.wave_tokens: [256, 512, 2048, 8192]
  serving.router.prefix_weight: [1, 8]
require: [server.power_w <= 2500]
minimize: [cost.usd_per_million_tokens]
