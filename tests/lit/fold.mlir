// RUN: hardwire-opt %S/inputs/two_layers.mlir --llm-fold | FileCheck %s
// RUN: hardwire-opt %S/inputs/two_layers.mlir --llm-fold="gains=true rotate=true" | FileCheck %s --check-prefix=ALL
// RUN: not hardwire-opt %S/inputs/two_layers.mlir --llm-fold="rotate=true" 2>&1 | FileCheck %s --check-prefix=ERROR
// RUN: hardwire-opt %S/inputs/mixed_layers.mlir --llm-fold="gains=true" | FileCheck %s --check-prefix=MIXED
// RUN: not hardwire-opt %S/inputs/mixed_layers.mlir --llm-fold="gains=true rotate=true" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=POST-NORM

// 0.5 x log2(e) passes through RoPE into the query's matrix.
// CHECK: llm.gain @layers.0.norm 64 from "gain0"
// CHECK: llm.matrix @layers.0.q 64 by 64 from "q0" {scale = 0.72134752{{[0-9]*}} : f64}
// CHECK: llm.attention {{.*}} {head_dim = 4 : i32, layer = 0 : i32, window = 9 : i32}

// ALL: llm.matrix @embed {{.*}} {rotate_inputs}
// ALL: llm.gain @layers.0.norm 64 epsilon
// ALL: llm.matrix @layers.0.k {{.*}} {input_gain = "gain0", rotate_inputs}
// ALL: llm.matrix @layers.0.o {{.*}} {rotate_outputs}
// ALL: llm.matrix @layers.1.down {{.*}} {rotate_outputs}
// ALL: llm.matrix @head {{.*}} {input_gain = "gain2", rotate_inputs}

// ERROR: rotated only with its gains folded

// A gain folds into slices, and into a matrix that reads its norm twice. A per-head gain takes the attention's scale, and
// the gain of a norm that feeds an add stays.
// MIXED: llm.matrix @layers.0.v {{.*}} {first_row = 16 : i32, input_gain = "gain0"}
// MIXED: llm.gain @layers.1.q_norm 8 from "q_gain1" {{.*}} {scale = 0.50494{{[0-9]*}} : f64}
// MIXED: llm.matrix @layers.2.up {{.*}} {input_gain = "gain2"}
// MIXED: llm.gain @layers.2.post_norm 64 from "post_gain2"

// POST-NORM: error: llm.norm: the residual stream cannot be rotated
// POST-NORM-NEXT: @layers.2.post_norm
