// RUN: hardwire-opt %S/inputs/two_layers.mlir --hardwire-compile | hardwire-opt | FileCheck %s

// k and v follow q through the tiles without waiting. RoPE needs q, and waits.
// CHECK: "layers.0.q"
// CHECK-NOT: overlaps
// CHECK-SAME: #fabric.timing<work = 8, per_kv_row = 0, {{.*}} busy = 8>
// CHECK-NEXT: "layers.0.k"{{.*}} overlaps, {{.*}}work = 4,
// CHECK-NEXT: "layers.0.v"{{.*}} overlaps,
// CHECK-NEXT: fabric.rope
// CHECK-NOT: overlaps
// CHECK-NEXT: fabric.attention {{.*}} per_kv_row = 2,

// 64 values cross to the next stage 32 at a time.
// CHECK: fabric.send {{.*}}work = 2,
