# Our kind of chip with ROMA's published figures (arXiv 2503.12988). It has none of ROMA's low-rank adapters, and what
# is not given here is assumed to be as in hc1.
description: A die like ROMA, for Llama 3 8B at 2 bits
clock_mhz: {value: 500, grade: P*, source: ROMA}
technology:
  node: n7  # quoted
fabric:
  lanes: {value: 1048576, grade: F, source: "The least power of two that comes within 5% of ROMA's rate with no context"}
  stages: {value: 1, grade: A, source: One array works on every layer}
weights:
  bits: {value: 2, grade: P*, source: ROMA}
  high_bits: {value: 2, grade: A, source: ROMA's 1.86 GB has no room for more}
vector:
  width: {value: 1024, grade: F, source: "The narrowest that comes within 5% of ROMA's rate with no context"}
kv:
  tokens: {value: 4608, grade: D*, source: "What ROMA's 304 MB of SRAM holds, at an assumed 8 bits"}
  banks: {value: 12, grade: F, source: "For the fall in ROMA's rate over the first 1,024 of context"}
