model: smollm2-135m
workload: {input_tokens: 24, output_tokens: 24, users: 4}
vary: {kv.tokens: [48, 192]}
maximize: performance.tokens_per_s_per_user
