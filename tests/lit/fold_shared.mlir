// RUN: hardwire-opt %s --split-input-file --verify-diagnostics --llm-fold="gains=true" | FileCheck %s

// Two layers share a query matrix. Their scale folds once, and neither norm's gain may fold into the shared matrix.
// CHECK: llm.gain @first 8 from "first"
// CHECK: llm.gain @second 8 from "second"
// CHECK: llm.matrix @q 8 by 8 from "q" {scale = 0.72134752{{[0-9]*}} : f64}
llm.matrix @table 4 by 8 from "table"
llm.gain @first 8 from "first" epsilon 1.0e-5
llm.gain @second 8 from "second" epsilon 1.0e-5
llm.matrix @q 8 by 8 from "q"
llm.network {
  %x = llm.embed @table : tensor<8xf32>
  %n = llm.norm %x by @first {layer = 0 : i32} : tensor<8xf32>
  %q = llm.linear %n by @q {layer = 0 : i32} : tensor<8xf32> -> tensor<8xf32>
  %a = llm.attention %q, %x, %x {head_dim = 4 : i32, layer = 0 : i32, scale = 0.5} : tensor<8xf32>, tensor<8xf32>
  %m = llm.norm %a by @second {layer = 1 : i32} : tensor<8xf32>
  %r = llm.linear %m by @q {layer = 1 : i32} : tensor<8xf32> -> tensor<8xf32>
  %b = llm.attention %r, %a, %a {head_dim = 4 : i32, layer = 1 : i32, scale = 0.5} : tensor<8xf32>, tensor<8xf32>
  %y = llm.linear %b by @table : tensor<8xf32> -> tensor<4xf32>
  llm.sample %y : tensor<4xf32>
}

// -----

llm.matrix @table 4 by 8 from "table"
llm.matrix @qk 8 by 8 from "qk"
llm.network {
  %x = llm.embed @table : tensor<8xf32>
  %q = llm.linear %x by @qk : tensor<8xf32> -> tensor<8xf32>
  %k = llm.linear %x by @qk : tensor<8xf32> -> tensor<8xf32>
  // expected-error @+2 {{llm.attention: the scale cannot fold into qk, because a step that needs another scale}}
  // expected-note @+1 {{}}
  %a = llm.attention %q, %k, %x {head_dim = 4 : i32, scale = 0.5} : tensor<8xf32>, tensor<8xf32>
  %y = llm.linear %a by @table : tensor<8xf32> -> tensor<4xf32>
  llm.sample %y : tensor<4xf32>
}
