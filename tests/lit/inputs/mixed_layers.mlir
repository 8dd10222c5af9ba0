// Three unlike layers. The first two differ in head size and RoPE table, and take their keys and values as slices of one
// tensor. The third has no attention, norms its output before the add, and uses one matrix twice.
module attributes {hardwire.arch = {fabric.lanes = 1024, tile.outputs = 8, vector.width = 32, kv.tokens = 100,
                                    kv.banks = 2, sampler.width = 8, weights.high_share = 0.0}} {
  llm.model "mixed" {parameters = 0, macs_per_token = 0, vocabulary = 48 : i32, max_positions = 0 : i32,
                     stop_ids = array<i32>}
  llm.rope_table @local [1.0, 0.1]
  llm.rope_table @global [1.0, 0.1, 0.01, 0.001]
  llm.matrix @embed 48 by 64 from "embed"
  llm.gain @layers.0.norm 64 from "gain0" epsilon 1.0e-5
  llm.matrix @layers.0.q 64 by 64 from "q0"
  llm.matrix @layers.0.k 16 by 64 from "kv0"
  llm.matrix @layers.0.v 16 by 64 from "kv0" {first_row = 16 : i32}
  llm.matrix @layers.0.o 64 by 64 from "o0"
  llm.gain @layers.1.norm 64 from "gain1" epsilon 1.0e-5
  llm.matrix @layers.1.q 128 by 64 from "q1"
  llm.matrix @layers.1.k 32 by 64 from "kv1"
  llm.matrix @layers.1.v 32 by 64 from "kv1" {first_row = 32 : i32}
  llm.gain @layers.1.q_norm 8 from "q_gain1" epsilon 1.0e-5
  llm.matrix @layers.1.o 64 by 128 from "o1"
  llm.gain @layers.2.norm 64 from "gain2" epsilon 1.0e-5
  llm.matrix @layers.2.up 128 by 64 from "up2"
  llm.matrix @layers.2.down 64 by 128 from "down2"
  llm.gain @layers.2.post_norm 64 from "post_gain2" epsilon 1.0e-5
  llm.gain @final_norm 64 from "gain3" epsilon 1.0e-5
  llm.matrix @head 48 by 64 from "embed"
  llm.network {
    %x0 = llm.embed @embed : tensor<64xf32>

    %n0 = llm.norm %x0 by @layers.0.norm {layer = 0 : i32} : tensor<64xf32>
    %q0 = llm.linear %n0 by @layers.0.q {layer = 0 : i32} : tensor<64xf32> -> tensor<64xf32>
    %k0 = llm.linear %n0 by @layers.0.k {layer = 0 : i32} : tensor<64xf32> -> tensor<16xf32>
    %v0 = llm.linear %n0 by @layers.0.v {layer = 0 : i32} : tensor<64xf32> -> tensor<16xf32>
    %qr0 = llm.rope %q0 by @local {head_dim = 4 : i32, layer = 0 : i32} : tensor<64xf32>
    %kr0 = llm.rope %k0 by @local {head_dim = 4 : i32, layer = 0 : i32} : tensor<16xf32>
    %a0 = llm.attention %qr0, %kr0, %v0 {head_dim = 4 : i32, layer = 0 : i32, scale = 0.5, window = 9 : i32} : tensor<64xf32>, tensor<16xf32>
    %o0 = llm.linear %a0 by @layers.0.o {layer = 0 : i32} : tensor<64xf32> -> tensor<64xf32>
    %x1 = llm.add %x0, %o0 {layer = 0 : i32} : tensor<64xf32>

    %n1 = llm.norm %x1 by @layers.1.norm {layer = 1 : i32} : tensor<64xf32>
    %q1 = llm.linear %n1 by @layers.1.q {layer = 1 : i32} : tensor<64xf32> -> tensor<128xf32>
    %k1 = llm.linear %n1 by @layers.1.k {layer = 1 : i32} : tensor<64xf32> -> tensor<32xf32>
    %v1 = llm.linear %n1 by @layers.1.v {layer = 1 : i32} : tensor<64xf32> -> tensor<32xf32>
    %qn1 = llm.norm %q1 by @layers.1.q_norm {layer = 1 : i32, per_head} : tensor<128xf32>
    %qr1 = llm.rope %qn1 by @global {head_dim = 8 : i32, layer = 1 : i32} : tensor<128xf32>
    %kr1 = llm.rope %k1 by @global {head_dim = 8 : i32, layer = 1 : i32} : tensor<32xf32>
    %a1 = llm.attention %qr1, %kr1, %v1 {head_dim = 8 : i32, layer = 1 : i32, scale = 0.35} : tensor<128xf32>, tensor<32xf32>
    %o1 = llm.linear %a1 by @layers.1.o {layer = 1 : i32} : tensor<128xf32> -> tensor<64xf32>
    %x2 = llm.add %x1, %o1 {layer = 1 : i32} : tensor<64xf32>

    %n2 = llm.norm %x2 by @layers.2.norm {layer = 2 : i32} : tensor<64xf32>
    %g2 = llm.linear %n2 by @layers.2.up {layer = 2 : i32} : tensor<64xf32> -> tensor<128xf32>
    %u2 = llm.linear %n2 by @layers.2.up {layer = 2 : i32} : tensor<64xf32> -> tensor<128xf32>
    %h2 = llm.swiglu %g2, %u2 {layer = 2 : i32} : tensor<128xf32>
    %d2 = llm.linear %h2 by @layers.2.down {layer = 2 : i32} : tensor<128xf32> -> tensor<64xf32>
    %p2 = llm.norm %d2 by @layers.2.post_norm {layer = 2 : i32} : tensor<64xf32>
    %x3 = llm.add %x2, %p2 {layer = 2 : i32} : tensor<64xf32>

    %f = llm.norm %x3 by @final_norm : tensor<64xf32>
    %logits = llm.linear %f by @head : tensor<64xf32> -> tensor<48xf32>
    llm.sample %logits : tensor<48xf32>
  }
}
