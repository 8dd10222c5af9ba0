// One cut-down layer with latent attention and eight experts, of which a token uses two.
module attributes {hardwire.arch = {fabric.lanes = 1024, tile.outputs = 8, vector.width = 32, kv.tokens = 100,
                                    kv.banks = 2, sampler.width = 8}} {
  llm.model "experts" {parameters = 0, macs_per_token = 0, vocabulary = 48 : i32, max_positions = 0 : i32,
                       stop_ids = array<i32>}
  llm.rope_table @rope [1.0, 0.1]
  llm.matrix @embed 48 by 64 from "embed"
  llm.gain @layers.0.attention_norm 64 from "gain0" epsilon 1.0e-5
  llm.matrix @layers.0.q 128 by 64 from "q"
  llm.matrix @layers.0.q_rope 16 by 64 from "q_rope"
  llm.matrix @layers.0.latent 32 by 64 from "latent"
  llm.matrix @layers.0.k_rope 4 by 64 from "k_rope"
  llm.matrix @layers.0.o 64 by 128 from "o"
  llm.gain @layers.0.ffn_norm 64 from "gain1" epsilon 1.0e-5
  llm.matrix @layers.0.router 8 by 64 from "router"
  llm.matrix @layers.0.expert_gate 64 by 64 from "gate" {active = 2 : i32, copies = 8 : i32}
  llm.matrix @layers.0.expert_up 64 by 64 from "up" {active = 2 : i32, copies = 8 : i32}
  llm.matrix @layers.0.expert_down 64 by 64 from "down" {active = 2 : i32, copies = 8 : i32}
  llm.gain @final_norm 64 from "gain2" epsilon 1.0e-5
  llm.matrix @head 48 by 64 from "embed"
  llm.network {
    %x = llm.embed @embed : tensor<64xf32>
    %n = llm.norm %x by @layers.0.attention_norm {layer = 0 : i32} : tensor<64xf32>
    %q = llm.linear %n by @layers.0.q {layer = 0 : i32} : tensor<64xf32> -> tensor<128xf32>
    %qp = llm.linear %n by @layers.0.q_rope {layer = 0 : i32} : tensor<64xf32> -> tensor<16xf32>
    %latent = llm.linear %n by @layers.0.latent {layer = 0 : i32} : tensor<64xf32> -> tensor<32xf32>
    %kp = llm.linear %n by @layers.0.k_rope {layer = 0 : i32} : tensor<64xf32> -> tensor<4xf32>
    %qr = llm.rope %qp by @rope {head_dim = 4 : i32, layer = 0 : i32} : tensor<16xf32>
    %kr = llm.rope %kp by @rope {head_dim = 4 : i32, layer = 0 : i32} : tensor<4xf32>
    %a = llm.latent_attention(%q, %qr, %latent, %kr) {layer = 0 : i32} : (tensor<128xf32>, tensor<16xf32>, tensor<32xf32>, tensor<4xf32>) -> tensor<128xf32>
    %o = llm.linear %a by @layers.0.o {layer = 0 : i32} : tensor<128xf32> -> tensor<64xf32>
    %y = llm.add %x, %o {layer = 0 : i32} : tensor<64xf32>
    %m = llm.norm %y by @layers.0.ffn_norm {layer = 0 : i32} : tensor<64xf32>
    %scores = llm.linear %m by @layers.0.router {layer = 0 : i32} : tensor<64xf32> -> tensor<8xf32>
    %r = llm.route %m to 2 of %scores {layer = 0 : i32} : tensor<64xf32>, tensor<8xf32>
    %g = llm.linear %r by @layers.0.expert_gate {layer = 0 : i32} : tensor<64xf32> -> tensor<128xf32>
    %u = llm.linear %r by @layers.0.expert_up {layer = 0 : i32} : tensor<64xf32> -> tensor<128xf32>
    %h = llm.swiglu %g, %u {layer = 0 : i32} : tensor<128xf32>
    %d = llm.linear %h by @layers.0.expert_down {layer = 0 : i32} : tensor<128xf32> -> tensor<128xf32>
    %c = llm.combine(%d, %scores) {layer = 0 : i32} : (tensor<128xf32>, tensor<8xf32>) -> tensor<64xf32>
    %z = llm.add %y, %c {layer = 0 : i32} : tensor<64xf32>
    %f = llm.norm %z by @final_norm : tensor<64xf32>
    %logits = llm.linear %f by @head : tensor<64xf32> -> tensor<48xf32>
    llm.sample %logits : tensor<48xf32>
  }
}
