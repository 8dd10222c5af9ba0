// RUN: hardwire-opt %S/inputs/two_layers.mlir --llm-fold | FileCheck %s
// RUN: hardwire-opt %S/inputs/two_layers.mlir --llm-fold="gains=true rotate=true" | FileCheck %s --check-prefix=ALL
// RUN: not hardwire-opt %S/inputs/two_layers.mlir --llm-fold="rotate=true" 2>&1 | FileCheck %s --check-prefix=ERROR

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
