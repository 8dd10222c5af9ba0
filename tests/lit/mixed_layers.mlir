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

// A norm over all 32 of the key's channels cannot be split, so every die then holds the whole key.
// RUN: sed -e 's/kv.banks = 2/kv.banks = 2, die.count = 4, die.group = 4/; s/llm.rope %%k1/llm.rope %%kn1/' \
// RUN:     -e '/llm.matrix @layers.1.o/a llm.gain @layers.1.k_norm 32 epsilon 1.0e-5' \
// RUN:     -e '/%%qn1 = /a %%kn1 = llm.norm %%k1 by @layers.1.k_norm {layer = 1 : i32, per_head} : tensor<32xf32>' \
// RUN:     %S/inputs/mixed_layers.mlir | hardwire-opt --hardwire-compile | FileCheck %s --check-prefix=WHOLE
// WHOLE: fabric.head_norm "layers.1.k_norm"{{.*}}<of = "outputs", size = 32>

// An exchange stands for its vector only from there on, so an earlier reader of the query keeps the original.
// RUN: sed -e 's/kv.banks = 2/kv.banks = 2, die.count = 2, kv.separate_dies = true/' \
// RUN:     -e '/%%kr0 = /i %%twice = llm.add %%qr0, %%qr0 {layer = 0 : i32} : tensor<64xf32>' \
// RUN:     -e 's/%%qr0, %%kr0, %%v0 {\(.*\), scale = 0.5/%%qr0, %%kr0, %%v0 {\1/' \
// RUN:     %S/inputs/mixed_layers.mlir | hardwire-opt --hardwire-compile | FileCheck %s --check-prefix=EARLIER
// EARLIER: %[[QUERY:.*]] = fabric.rope
// EARLIER-NEXT: fabric.add "layers.0.add"(%[[QUERY]], %[[QUERY]])
