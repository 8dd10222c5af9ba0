description: A chip for models of under a million weights
fabric:
  lanes: 512
  wave_tokens: 2
tile:
  outputs: 4
vector:
  width: 32
kv:
  tokens: 512
  banks: 2
sampler:
  width: 2
pcie:
  lanes: 1
host:
  slots: 4
