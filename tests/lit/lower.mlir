// RUN: hardwire-opt %S/inputs/two_layers.mlir --llm-fold --llm-to-fabric | FileCheck %s
// RUN: not hardwire-opt %S/inputs/two_layers.mlir --llm-to-fabric 2>&1 | FileCheck %s --check-prefix=ERROR

// A norm and a swiglu give blocks at once. Attention's result needs quantising.
// CHECK-NOT: llm.network
// CHECK: %[[N:.*]] = fabric.norm "layers.0.norm"{{.*}} -> !fabric.blocks<64>
// CHECK-NEXT: fabric.linear "layers.0.q"(%[[N]])
// CHECK: %[[A:.*]] = fabric.attention "layers.0.attention"{{.*}} window = 9
// CHECK-NEXT: %[[B:.*]] = fabric.quantize "layers.0.quantize"(%[[A]])
// CHECK-NEXT: fabric.linear "layers.0.o"(%[[B]])
// CHECK: %[[S:.*]] = fabric.swiglu
// CHECK-NEXT: fabric.linear "layers.1.down"(%[[S]])
// CHECK: fabric.head "head"{{.*}} -> !fabric.candidates<48>
// CHECK-NEXT: fabric.sample

// ERROR: llm-fold must run first
