model: smollm2-135m
workload: {input_tokens: 4, output_tokens: 4}
vary: {kv.bits: [4, 8], fabric.lanes: [64, 8192]}
minimize: chip.area_mm2
