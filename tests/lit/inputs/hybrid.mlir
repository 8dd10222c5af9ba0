// Two cut-down layers that have the ops of hybrid and sparse models between them.
module attributes {hardwire.arch = {fabric.lanes = 1024, tile.outputs = 8, vector.width = 32, kv.tokens = 100,
                                    kv.banks = 2, sampler.width = 8}} {
  llm.model "hybrid" {parameters = 0, macs_per_token = 0, vocabulary = 48 : i32, max_positions = 0 : i32,
                      stop_ids = array<i32>}
  llm.matrix @embed 48 by 64 from "embed"
  llm.matrix @layers.0.q 16 by 64 from "q"
  llm.matrix @layers.0.k 16 by 64 from "k"
  llm.matrix @layers.0.v 64 by 64 from "v"
  llm.matrix @layers.0.step 4 by 64 from "step"
  llm.matrix @layers.0.strength 4 by 64 from "strength"
  llm.matrix @layers.0.gate 64 by 64 from "gate"
  llm.gain @layers.0.taps 256 from "taps"
  llm.gain @layers.0.rates 4 from "rates" {transform = "exp"}
  llm.matrix @layers.0.o 64 by 64 from "o"
  llm.matrix @layers.0.up 64 by 64 from "up"
  llm.matrix @layers.0.down 64 by 64 from "down"
  llm.matrix @layers.1.q 64 by 64 from "q1"
  llm.matrix @layers.1.q_rope 16 by 64 from "q_rope"
  llm.matrix @layers.1.latent 16 by 64 from "latent"
  llm.matrix @layers.1.k_rope 4 by 64 from "k_rope"
  llm.matrix @layers.1.o 64 by 64 from "o1"
  llm.matrix @head 48 by 64 from "embed"
  llm.network {
    %x = llm.embed @embed : tensor<64xf32>
    %q = llm.linear %x by @layers.0.q {layer = 0 : i32} : tensor<64xf32> -> tensor<16xf32>
    %k = llm.linear %x by @layers.0.k {layer = 0 : i32} : tensor<64xf32> -> tensor<16xf32>
    %v = llm.linear %x by @layers.0.v {layer = 0 : i32} : tensor<64xf32> -> tensor<64xf32>
    %a = llm.linear %x by @layers.0.step {layer = 0 : i32} : tensor<64xf32> -> tensor<4xf32>
    %b = llm.linear %x by @layers.0.strength {layer = 0 : i32} : tensor<64xf32> -> tensor<4xf32>
    %g = llm.linear %x by @layers.0.gate {layer = 0 : i32} : tensor<64xf32> -> tensor<64xf32>
    %c = llm.convolve(%v) {gain = @layers.0.taps, layer = 0 : i32, taps = 4 : i32} : (tensor<64xf32>) -> tensor<64xf32>
    %d = llm.gated_delta(%q, %k, %c, %a, %b) {gain = @layers.0.rates, head_dim = 8 : i32, layer = 0 : i32} : (tensor<16xf32>, tensor<16xf32>, tensor<64xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<64xf32>
    %m = llm.state_space(%q, %k, %d, %a) {gain = @layers.0.rates, head_dim = 8 : i32, layer = 0 : i32} : (tensor<16xf32>, tensor<16xf32>, tensor<64xf32>, tensor<4xf32>) -> tensor<64xf32>
    %h = llm.glu(%g, %m) {layer = 0 : i32} : (tensor<64xf32>, tensor<64xf32>) -> tensor<64xf32>
    %o = llm.linear %h by @layers.0.o {layer = 0 : i32} : tensor<64xf32> -> tensor<64xf32>
    %r = llm.squared_relu(%o) {layer = 0 : i32} : (tensor<64xf32>) -> tensor<64xf32>
    %u = llm.linear %r by @layers.0.up {layer = 0 : i32} : tensor<64xf32> -> tensor<64xf32>
    %e = llm.geglu %u, %u {layer = 0 : i32} : tensor<64xf32>
    %w = llm.linear %e by @layers.0.down {layer = 0 : i32} : tensor<64xf32> -> tensor<64xf32>
    %y = llm.add %x, %w {layer = 0 : i32} : tensor<64xf32>
    %q1 = llm.linear %y by @layers.1.q {layer = 1 : i32} : tensor<64xf32> -> tensor<64xf32>
    %qr = llm.linear %y by @layers.1.q_rope {layer = 1 : i32} : tensor<64xf32> -> tensor<16xf32>
    %l = llm.linear %y by @layers.1.latent {layer = 1 : i32} : tensor<64xf32> -> tensor<16xf32>
    %kr = llm.linear %y by @layers.1.k_rope {layer = 1 : i32} : tensor<64xf32> -> tensor<4xf32>
    %s = llm.select_positions(%y, %l, %kr) {layer = 1 : i32} : (tensor<64xf32>, tensor<16xf32>, tensor<4xf32>) -> tensor<1xf32>
    %t = llm.latent_attention(%q1, %qr, %l, %kr, %s) {layer = 1 : i32, top_positions = 8 : i32} : (tensor<64xf32>, tensor<16xf32>, tensor<16xf32>, tensor<4xf32>, tensor<1xf32>) -> tensor<64xf32>
    %p = llm.clamped_swiglu %t, %y {layer = 1 : i32, limit = 7.0 : f64} : tensor<64xf32>
    %z = llm.linear %p by @layers.1.o {layer = 1 : i32} : tensor<64xf32> -> tensor<64xf32>
    %logits = llm.linear %z by @head : tensor<64xf32> -> tensor<48xf32>
    llm.sample %logits : tensor<48xf32>
  }
}
