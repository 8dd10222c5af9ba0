// RUN: hardwire-opt %S/inputs/two_layers.mlir --llm-fold --llm-quantize --llm-to-fabric --fabric-partition \
// RUN:   --fabric-slice | FileCheck %s
// RUN: not hardwire-opt %S/inputs/two_layers.mlir --llm-fold --llm-to-fabric --fabric-slice 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ERROR

// Each stage has two tiles of 8 outputs. Side by side they take q's 8 groups in 4 passes of 2 blocks, and k's 2 groups
// in one pass of 2 blocks in 2 planes.
// CHECK: fabric.stage {{.*}} #fabric.grid<rows = 1, columns = 2>
// CHECK: "layers.0.q"{{.*}} #fabric.slices<passes = 4, steps = 2>
// CHECK: "layers.0.k"{{.*}} #fabric.slices<passes = 1, steps = 4>

// The gate's 5 groups leave one column idle in the last pass.
// CHECK: "layers.1.gate"{{.*}} #fabric.slices<passes = 3, steps = 2>

// ERROR: llm-quantize must run first
