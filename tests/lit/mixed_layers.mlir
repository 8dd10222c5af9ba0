// RUN: hardwire-opt %S/inputs/mixed_layers.mlir --hardwire-compile | FileCheck %s --check-prefixes=CHECK,ONE
// RUN: sed 's/kv.banks = 2/kv.banks = 2, die.count = 4, die.group = 4/' %S/inputs/mixed_layers.mlir \
// RUN:   | hardwire-opt --hardwire-compile | FileCheck %s --check-prefixes=CHECK,FOUR

// Each attention has its own head size, RoPE table and state. On four dies, each takes whole blocks and whole heads.
// CHECK: fabric.rope "layers.0.rope"{{.*}}constant = @local, head_dim = 4
// CHECK: fabric.attention "layers.0.attention"{{.*}}head_dim = 4{{.*}}state = 0
// FOUR: "layers.1.k"{{.*}}<of = "outputs", size = 8>
// CHECK: fabric.rope "layers.1.rope"{{.*}}constant = @global, head_dim = 8
// CHECK: fabric.attention "layers.1.attention"{{.*}}head_dim = 8{{.*}}state = 1
// CHECK-NOT: fabric.attention

// A norm that only matrices read quantises its result. The one that an add reads stays wide, and runs whole on each die.
// CHECK: fabric.norm "layers.2.norm"{{.*}} -> !fabric.blocks<64>
// ONE: %[[DOWN:.*]] = fabric.linear "layers.2.down"
// FOUR: %[[SUMS:.*]] = fabric.linear "layers.2.down"{{.*}}<of = "inputs", size = 32>
// FOUR-NEXT: %[[DOWN:.*]] = fabric.all_reduce "layers.2.down.all_reduce"(%[[SUMS]])
// CHECK-NEXT: %[[NORMED:.*]] = fabric.norm "layers.2.post_norm"(%[[DOWN]])
// CHECK-NOT: share
// CHECK-SAME: -> !fabric.wide<64>
// CHECK-NEXT: fabric.add "layers.2.add"(%{{.*}}, %[[NORMED]])
