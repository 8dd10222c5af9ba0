// RUN: hardwire-opt %S/inputs/two_layers.mlir --llm-fold --llm-quantize --llm-to-fabric --fabric-partition \
// RUN:   --fabric-slice --fabric-allocate | FileCheck %s

// Three banks a stage make a page of 18 tokens.
// CHECK: #fabric.kv<banks = 3, page_tokens = 18, pages = 6>

// The residual stream keeps buffer 0 until the add. The query's buffer is free again once RoPE has read it.
// CHECK: fabric.embed {{.*}}buffer = 0
// CHECK: "layers.0.q"{{.*}}buffer = 2
// CHECK: fabric.rope {{.*}}buffer = 5
// CHECK: fabric.attention {{.*}}buffer = 2{{.*}}state = 0

// A tile of the first stage holds half of q and o at 3 bits, and of k and v at 6: 4,096 x 3 + 1,024 x 6 bits, and a
// scale of 6 bits for each 32 weights.
// CHECK: fabric.part "tile"[0, 0] of stage 0 holds [19392, 0,
// CHECK-COUNT-3: fabric.part "kv_bank"{{.*}} of stage 0
// CHECK: fabric.part "sampler"{{.*}} of stage 1
