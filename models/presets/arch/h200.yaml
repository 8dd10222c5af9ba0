# A stand-in for a GPU: our lanes, with weights streamed from HBM. For BF16, set weights.bits and kv.bits to 16.
description: An NVIDIA H200 in FP8, fitted to its rates with Llama 3.1 8B
clock_mhz: {value: 1000, grade: A, source: Only its product with the lanes matters much}
technology:
  node: n5  # assumed
fabric:
  lanes: {value: 1048576, grade: A, source: About 2 PFLOP/s in FP8}
  stages: {value: 1, grade: A, source: The whole GPU runs each kernel}
  wave_tokens: {value: 256, grade: A, source: The largest batch}
weights:
  memory: hbm
  bits: {value: 8, grade: V*, source: NVIDIA}
  high_bits: {value: 16, grade: A, source: The embedding and the head stay in BF16}
  high_share: {value: 0, grade: A, source: All layers are alike}
  code_bits: {value: 8, grade: A, source: BF16 runs at half the rate of FP8}
vector:
  width: {value: 8192, grade: A, source: About as many as its vector lanes}
kv:
  tokens: {value: 786432, grade: A, source: Most of the HBM that the 8B model leaves in BF16}
  bits: {value: 8, grade: A, source: As wide as the weights}
sampler:
  width: {value: 1024, grade: A, source: So that sampling hardly counts}
link:
  topology: {value: switch, grade: A, source: Several GPUs meet in a switch}
  sum_bits: {value: 16, grade: A, source: Sums cross in BF16}
hbm:
  gbytes: {value: 141, grade: V*, source: NVIDIA}
  gbytes_per_s: {value: 2450, grade: F, source: "With hbm.launch_ns, for both rates. The peak is 4,800"}
  launch_ns: {value: 2200, grade: F, source: "With hbm.gbytes_per_s, for both rates"}
  module_w: {value: 700, range: [400, 700], grade: A, source: "Its rated limit, which one user does not reach"}
  module_usd: {value: 30000, range: [25000, 40000], grade: A, source: There is no list price}
host:
  slots: {value: 256, grade: A, source: The largest batch}
