// RUN: hardwire-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{must have 2 to 16 bits, in planes of 1 to 8}}
llm.matrix @m 4 by 4 from "m" planes [8, 8, 1]

// -----

llm.matrix @m 4 by 8 from "m"
llm.network {
  %x = llm.embed @m : tensor<8xf32>
  // expected-error @+1 {{needs 5 rows, but @m has 4}}
  %y = llm.linear %x by @m : tensor<8xf32> -> tensor<5xf32>
  llm.sample %y : tensor<5xf32>
}

// -----

llm.matrix @m 4 by 8 from "m"
llm.network {
  %x = llm.embed @m : tensor<8xf32>
  // expected-error @+1 {{@m is not an llm.gain}}
  %n = llm.norm %x by @m : tensor<8xf32>
  %y = llm.linear %n by @m : tensor<8xf32> -> tensor<4xf32>
  llm.sample %y : tensor<4xf32>
}

// -----

llm.matrix @m 4 by 8 from "m"
llm.network {
  %x = llm.embed @m : tensor<8xf32>
  // expected-error @+1 {{must be the only user of an llm.linear}}
  llm.sample %x : tensor<8xf32>
}

// -----

llm.matrix @m 3 by 8 from "m"
llm.network {
  %x = llm.embed @m : tensor<8xf32>
  %k = llm.linear %x by @m : tensor<8xf32> -> tensor<3xf32>
  // expected-error @+1 {{must have a whole number of query heads for each key}}
  %a = llm.attention %x, %k, %k {head_dim = 1 : i32} : tensor<8xf32>, tensor<3xf32>
  %y = llm.linear %a by @m : tensor<8xf32> -> tensor<3xf32>
  llm.sample %y : tensor<3xf32>
}

// -----

llm.matrix @m 4 by 8 from "m"
fabric.chip {
  fabric.stage {
    %x = fabric.embed "x"() {constant = @m} : () -> !fabric.wide<8>
    // expected-error @+1 {{must be 8-bit activations}}
    %y = fabric.linear "y"(%x) {constant = @m} : (!fabric.wide<8>) -> !fabric.wide<4>
    fabric.send
  }
}

// -----

llm.matrix @m 4 by 8 from "m"
fabric.chip {
  %s = fabric.stage -> !fabric.wide<8> {
    // expected-error @+1 {{must send what its stage gives}}
    fabric.send
  }
}

// -----

llm.matrix @m 4 by 8 from "m"
fabric.chip {
  %s = fabric.stage -> !fabric.wide<8> {
    %x = fabric.embed "x"() {constant = @m} : () -> !fabric.wide<8>
    fabric.send %x : !fabric.wide<8>
  }
  fabric.stage {
    fabric.send
  }
  fabric.stage {
    // expected-error @+1 {{reads a stream that skips a stage}}
    %y = fabric.quantize "y"(%s) : (!fabric.wide<8>) -> !fabric.blocks<8>
    fabric.send
  }
}

// -----

// expected-error @+1 {{cannot use more copies than it has}}
llm.matrix @m 4 by 4 from "m" {copies = 2 : i32, active = 3 : i32}

// -----

llm.matrix @m 4 by 8 from "m"
llm.network {
  %x = llm.embed @m : tensor<8xf32>
  %y = llm.linear %x by @m : tensor<8xf32> -> tensor<4xf32>
  // expected-error @+1 {{needs 4 columns, but @m has 8}}
  %z = llm.linear %y by @m : tensor<4xf32> -> tensor<4xf32>
  llm.sample %z : tensor<4xf32>
}

// -----

llm.matrix @m 4 by 8 from "m"
llm.gain @g 3 epsilon 1.0e-5
fabric.chip {
  fabric.stage {
    %x = fabric.embed "x"() {constant = @m} : () -> !fabric.wide<8>
    // expected-error @+1 {{has 8 channels, but @g has 3}}
    %y = fabric.head_norm "y"(%x) {constant = @g} : (!fabric.wide<8>) -> !fabric.wide<8>
    fabric.send
  }
}

// -----

fabric.chip {
  fabric.stage {
    // expected-error @+1 {{@m is not an llm.matrix}}
    %x = fabric.embed "x"() {constant = @m} : () -> !fabric.wide<8>
    fabric.send
  }
}

// -----

// expected-error @+1 {{must have a stage}}
fabric.chip {
^empty:
}

// -----

// expected-error @+1 {{must have a KV bank}}
fabric.chip attributes {kv = #fabric.kv<banks = 0, page_tokens = 16, pages = 1>} {
  fabric.stage {
    fabric.send
  }
}

// -----

fabric.chip {
  // expected-error @+1 {{must have a tile in its grid}}
  fabric.stage attributes {grid = #fabric.grid<rows = 0, columns = 2>} {
    fabric.send
  }
}

// -----

llm.matrix @m 4 by 8 from "m"
fabric.chip {
  fabric.stage {
    %x = fabric.embed "x"() {constant = @m} : () -> !fabric.wide<8>
    %b = fabric.quantize "b"(%x) : (!fabric.wide<8>) -> !fabric.blocks<8>
    // expected-error @+1 {{must have experts, and use from one to all of them}}
    %r = fabric.route "r"(%b, %x) : (!fabric.blocks<8>, !fabric.wide<8>) -> !fabric.blocks<8>
    fabric.send
  }
}

// -----

fabric.chip {
  fabric.stage {
    fabric.send
  }
  fabric.die attributes {count = 1 : i32, rom_patterns = 1 : i32} {
    // expected-error @+1 {{has the unknown kind fan}}
    fabric.part "fan"[0, 0] of stage 0 holds [0, 0, 0, 0] in [0.0, 0.0, 1.0]
  }
}

// -----

llm.rope_table @t [1.0, 0.1]
llm.matrix @m 4 by 8 from "m"
llm.network {
  %x = llm.embed @m : tensor<8xf32>
  // expected-error @+1 {{has a head_dim of 8, but @t rotates 4 channels}}
  %r = llm.rope %x by @t {head_dim = 8 : i32} : tensor<8xf32>
  %y = llm.linear %r by @m : tensor<8xf32> -> tensor<4xf32>
  llm.sample %y : tensor<4xf32>
}

// -----

llm.matrix @m 4 by 8 from "m"
fabric.chip {
  fabric.stage {
    %x = fabric.embed "x"() {constant = @m} : () -> !fabric.wide<8>
    // expected-error @+1 {{has a key of 8 channels, which are not a whole number of heads of 3}}
    %a = fabric.attention "a"(%x, %x, %x) {head_dim = 3 : i32} : (!fabric.wide<8>, !fabric.wide<8>, !fabric.wide<8>) -> !fabric.wide<8>
    fabric.send
  }
}

// -----

// expected-error @+1 {{a memory: rom, sram or off_die}}
llm.matrix @m 4 by 4 from "m" {memory = "tape"}
