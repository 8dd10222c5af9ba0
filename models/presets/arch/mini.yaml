description: A chip for models of under a million weights
fabric:
  lanes: {value: 512, grade: A, source: Four tiles}
  wave_tokens: 2
tile:
  outputs: 4
vector:
  width: {value: 32, grade: A, source: One block a cycle}
kv:
  tokens: {value: 512, grade: A, source: A short context}
  banks: 2
sampler:
  width: 2
pcie:
  lanes: 1
host:
  slots: 4
