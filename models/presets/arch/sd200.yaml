# Inspur publishes nothing of the accelerators but their number and their memory. What is not given here is assumed to
# be as in h200.
description: Inspur's SD200, 64 accelerators with HBM, fitted to its time for a token of DeepSeek R1
extends: h200
die:
  count: {value: 64, grade: V, source: Inspur}
  group: 32  # assumed: half prefill, and the other half all work on every layer
  experts: {value: by_expert, grade: A, source: 8 whole experts on each accelerator}
  separate_prefill: {value: true, grade: V, source: Inspur}
kv:
  tokens: {value: 786432, grade: A, source: Most of the memory that the weights leave}
link:
  topology: {value: mesh3d, grade: V, source: Inspur}
  latency_ns: {value: 300, range: [100, 900], grade: A, source: Inspur says some hundreds of nanoseconds}
  gbytes_per_s: {value: 64, range: [32, 128], grade: A, source: Unpublished; 16 lanes of PCIe 5}
  credits: {value: 4096, range: [4096, 4096], grade: A, source: Enough for a round trip of 10 µs}
hbm:
  gbytes: {value: 64, grade: V, source: Inspur gives up to 4 TB in all}
  gbytes_per_s: {value: 1150, grade: F, source: For the published time of a token. The chips' own is unpublished}
  launch_ns: {grade: A, source: As fitted for h200}
