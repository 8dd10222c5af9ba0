// Two cut-down layers: attention, then a feed-forward network.
module attributes {hardwire.arch = {fabric.lanes = 1024, fabric.stages = 2, tile.outputs = 8, vector.width = 32,
                                    kv.tokens = 100, kv.banks = 6, sampler.width = 8, weights.high_share = 0.2}} {
  llm.model "two" {parameters = 0, macs_per_token = 0, vocabulary = 48 : i32, max_positions = 0 : i32,
                   stop_ids = array<i32>}
  llm.rope_table @rope [1.0, 0.1]
  llm.matrix @embed 48 by 64 from "embed"
  llm.gain @layers.0.norm 64 from "gain0" epsilon 1.0e-5
  llm.matrix @layers.0.q 64 by 64 from "q0"
  llm.matrix @layers.0.k 16 by 64 from "k0"
  llm.matrix @layers.0.v 16 by 64 from "v0"
  llm.matrix @layers.0.o 64 by 64 from "o0"
  llm.gain @layers.1.norm 64 from "gain1" epsilon 1.0e-5
  llm.matrix @layers.1.gate 40 by 64 from "gate1"
  llm.matrix @layers.1.up 40 by 64 from "up1"
  llm.matrix @layers.1.down 64 by 40 from "down1"
  llm.gain @final_norm 64 from "gain2" epsilon 1.0e-5
  llm.matrix @head 48 by 64 from "embed"
  llm.network {
    %x = llm.embed @embed : tensor<64xf32>
    %n = llm.norm %x by @layers.0.norm {layer = 0 : i32} : tensor<64xf32>
    %q = llm.linear %n by @layers.0.q {layer = 0 : i32} : tensor<64xf32> -> tensor<64xf32>
    %k = llm.linear %n by @layers.0.k {layer = 0 : i32} : tensor<64xf32> -> tensor<16xf32>
    %v = llm.linear %n by @layers.0.v {layer = 0 : i32} : tensor<64xf32> -> tensor<16xf32>
    %r = llm.rope %q by @rope {head_dim = 4 : i32, layer = 0 : i32} : tensor<64xf32>
    %a = llm.attention %r, %k, %v {head_dim = 4 : i32, layer = 0 : i32, scale = 0.5, window = 9 : i32} : tensor<64xf32>, tensor<16xf32>
    %o = llm.linear %a by @layers.0.o {layer = 0 : i32} : tensor<64xf32> -> tensor<64xf32>
    %y = llm.add %x, %o {layer = 0 : i32} : tensor<64xf32>
    %m = llm.norm %y by @layers.1.norm {layer = 1 : i32} : tensor<64xf32>
    %g = llm.linear %m by @layers.1.gate {layer = 1 : i32} : tensor<64xf32> -> tensor<40xf32>
    %u = llm.linear %m by @layers.1.up {layer = 1 : i32} : tensor<64xf32> -> tensor<40xf32>
    %s = llm.swiglu %g, %u {layer = 1 : i32} : tensor<40xf32>
    %d = llm.linear %s by @layers.1.down {layer = 1 : i32} : tensor<40xf32> -> tensor<64xf32>
    %z = llm.add %y, %d {layer = 1 : i32} : tensor<64xf32>
    %f = llm.norm %z by @final_norm : tensor<64xf32>
    %logits = llm.linear %f by @head : tensor<64xf32> -> tensor<48xf32>
    llm.sample %logits : tensor<48xf32>
  }
}
