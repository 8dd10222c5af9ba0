// The passes, in the order of pipeline.cpp. A test finds each example in what hardwire-opt prints.
include "mlir/Pass/PassBase.td"

def Fold : Pass<"llm-fold", "::mlir::ModuleOp"> {
  let summary = "Fold constant factors into the weights";
  let description = [{
    A factor inside a matrix costs no silicon. Attention's scale, times log₂ e, always goes into the query's matrix or
    gain, because the chip's softmax is in base 2 and has no scale. The pass only records the factors; the quantiser
    applies them as it reads each tensor. [Calibration](quantization.md#calibration) chooses both options. A gain stays
    where folding it would be wrong, such as on a norm that feeds an add; `rotate` is then an error that names the norm.

    ```mlir
    llm.matrix @layers.0.q 64 by 64 from "q0" {scale = 0.72134752044448169 : f64}
    ```
  }];
  let options = [
    Option<"gains", "gains", "bool", "false", "Fold each residual norm's gain into the matrices that follow it">,
    Option<"rotate", "rotate", "bool", "false", "Rotate the residual stream; needs the gains folded">,
  ];
}

def Quantize : Pass<"llm-quantize", "::mlir::ModuleOp"> {
  let summary = "Assign a bit width to each weight matrix";
  let description = [{
    A lane decodes `weights.code_bits` bits a cycle, so wider weights are split into planes: 8 bits on 3-bit lanes become
    `[3, 3, 2]`. The values are rounded later. The embedding and the head get `weights.high_bits`, and so does
    `weights.high_share` of the other weights. That share goes to the most sensitive matrices, skipping any that no longer
    fits. Without a measured list, the order is routers, every `v`, then `k`, `down`, `o`, `q`, `up`, `gate` and experts,
    each from the first layer on.

    With a [budget](quantization.md#bit-widths), every matrix starts at the narrowest width, and each further bit goes where it
    removes the most expected KL for its ROM.

    ```mlir
    llm.matrix @head 48 by 64 from "embed" planes [3, 3]
    ```
  }];
  let options = [
    ListOption<"most_sensitive", "most-sensitive", "std::string", "Matrices in order of their claim to the high width">,
    ListOption<"losses", "losses", "double", "For each of those matrices, the KL that it would add at 4 bits">,
    ListOption<"widths", "widths", "int", "For each of those matrices, the width to give it whatever the settings">,
    ListOption<"on_grid", "on-grid", "std::string", "Matrices that 4 bits hold exactly, so that more would gain nothing">,
  ];
}

def Lower : Pass<"llm-to-fabric", "::mlir::ModuleOp"> {
  let summary = "Lower the network to the instructions of a chip with one stage";
  let description = [{
    Each step becomes the instruction of the same name, with the operand kinds that the op table gives. A
    `fabric.quantize` is added where a matrix reads a wide vector. A rewrite pattern then fuses it into the norm or SwiGLU
    before it, unless another instruction needs the wide result. The pass also gives constants and states the memory that
    `weights.memory` implies. With `kv.rotate_keys`, attention on an etched chip gets its rotation and its keys' offsets.

    ```mlir
    %n = fabric.norm "final_norm"(%x) {constant = @final_norm} : (!fabric.wide<64>) -> !fabric.blocks<64>
    ```
  }];
  let dependentDialects = ["::hardwire::fabric::FabricDialect"];
}

def Partition : Pass<"fabric-partition", "::mlir::ModuleOp"> {
  let summary = "Divide the layers among dies and stages, and shard each layer over a group of dies";
  let description = [{
    Resolves `auto` in [`die.count` and `die.group`](dies.md). It asks each instruction how a group divides it, and adds
    the collectives, exchanges and sends that this takes. A stage starts at a layer, which exactly one wide vector must
    enter.

    ```mlir
    %o = fabric.linear "layers.0.o"(%a) {constant = @layers.0.o, layer = 0 : i32, share = #fabric.share<of = "inputs", size = 32>} ...
    %y = fabric.all_reduce "layers.0.o.all_reduce"(%o) ...
    ```
  }];
  let options = [
    ListOption<"ends", "ends", "int", "The layer before which each group of dies ends, if the last is the model's count">,
  ];
}

def Slice : Pass<"fabric-slice", "::mlir::ModuleOp"> {
  let summary = "Choose each stage's grid of tiles, and slice its matrices onto the grid";
  let description = [{
    Takes the quickest grid that the stage's lanes allow and, of equally quick grids, the smallest. A small model therefore
    leaves lanes unbuilt.

    ```mlir
    %q = fabric.linear "layers.0.q"(%n) {constant = @layers.0.q, layer = 0 : i32, slices = #fabric.slices<passes = 4, steps = 2>} ...
    ```
  }];
  let options = [ListOption<"grids", "grids", "int", "The rows and columns of each stage's grid, if a base has fixed them">];
}

def Allocate : Pass<"fabric-allocate", "::mlir::ModuleOp"> {
  let summary = "Allocate buffers, states and KV banks, and list the parts of each die";
  let description = [{
    A buffer is reused after its last reader. Each attention gets a state of its own, and a stage's banks hold all of the
    stage's states, whatever their head sizes. A constant that several instructions of a stage share is stored once.

    ```mlir
    %a = fabric.attention "layers.0.attention"(%q, %k, %v) {buffer = ..., state = 0 : i32, ...
    ```
  }];
}

def Place : Pass<"fabric-place", "::mlir::ModuleOp"> {
  let summary = "Floorplan each die";
  let description = [{
    Gives each die its size, in a reticle's proportions, and each part its coordinates. A stage has its vector unit in the
    middle, KV banks to the sides, and tiles above and below.

    ```mlir
    fabric.die attributes {count = 1 : i32, rom_patterns = 1 : i32, size_mm = array<f64: ...>} {
    ```
  }];
}

def Schedule : Pass<"fabric-schedule", "::mlir::ModuleOp"> {
  let summary = "Time each instruction, and mark those that may overlap";
  let description = [{
    Asks each instruction for its cycles, given the placed distances. An instruction overlaps those since the last wait if
    it shares no buffer with them, except to read it. For example, `k` follows `q` through the tiles without waiting.

    ```mlir
    %k = fabric.linear "layers.0.k"(%n) {..., overlaps, ..., timing = #fabric.timing<work = ...
    ```
  }];
}
