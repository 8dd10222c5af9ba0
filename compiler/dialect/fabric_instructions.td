// An op for each row of the op table, rtl/spec/isa.toml. Timing is in fabric_timing.cpp, and sharding in
// fabric_sharding.cpp.

defvar UsesSymbols = DeclareOpInterfaceMethods<SymbolUserOpInterface>;
defvar Stateful = DeclareOpInterfaceMethods<Fabric_Stateful>;
defvar WideOrBlocks = AnyTypeOf<[Wide, Blocks]>;
defvar AnyBuffer = AnyTypeOf<[Wide, Blocks, Candidates]>;
defvar HeadDim = ConfinedAttr<I32Attr, [IntPositive]>;
class SameWidth<list<string> names> : AllMatchSameOperatorTrait<names, "width_of($_self)", "width">;

// `sharding` names the methods of ShardedOp that the op defines.
class Fabric_InstructionOp<string mnemonic, dag own, list<Trait> traits = [], list<string> sharding = []>
    : Fabric_Op<mnemonic, traits # [HasParent<"StageOp">, Fabric_Instruction, DeclareOpInterfaceMethods<Fabric_Timed>,
                                    DeclareOpInterfaceMethods<Fabric_Sharded, sharding>]> {
  let arguments = !con(own, (ins StrAttr:$label, OptionalAttr<I32Attr>:$layer, OptionalAttr<I32Attr>:$buffer,
                                 UnitAttr:$overlaps, OptionalAttr<Timing>:$timing, OptionalAttr<Experts>:$experts,
                                 OptionalAttr<Share>:$share, OptionalAttr<I32Attr>:$link_bytes));
  let assemblyFormat = "$label `(` operands `)` attr-dict `:` functional-type(operands, results)";
  let extraClassDeclaration = "static Opcode opcode() { constexpr Opcode kOpcode = opcode_named(\"" # mnemonic #
                              "\").value(); return kOpcode; }";
}

// Each value of the result depends only on the operands' values at the same place. Such an op needs no C++ here.
class Fabric_ElementwiseOp<string mnemonic, dag own, Type type>
    : Fabric_InstructionOp<mnemonic, own, [PredOpTrait<"its operands are as wide as its result", CPred<"has_one_width(&$_op)">>],
                           ["shardGranule", "shardResult"]> {
  let results = (outs type:$result);
  let extraClassDefinition = [{
    Timing $cppClass::time(const StageContext& stage) { return stage.vector_pass(*this, stage.head_dim); }
    std::optional<int> $cppClass::shardGranule(const Sharder& sharder) { return sharder.operand_granule(*this); }
    void $cppClass::shardResult(const Sharder& sharder, int share) { sharder.shard_with_operands(*this, share); }
  }];
}

class Fabric_LinkOp<string mnemonic, dag own, Type type = Wide>
    : Fabric_InstructionOp<mnemonic, own, [AllTypesMatch<["input", "result"]>]> {
  let results = (outs type:$result);
  let extraClassDefinition = "Timing $cppClass::time(const StageContext& stage) { return stage.port_pass(*this); }";
}

def Fabric_EmbedOp : Fabric_InstructionOp<"embed", (ins FlatSymbolRefAttr:$constant), [UsesSymbols], ["shardWork"]> {
  let summary = "Read the token's row from the embedding ROM";
  let description = [{
    Decodes the current token's row of the matrix `constant`, which must have as many columns as the result is wide. In a
    group, each die holds some of the columns, and a `fabric.all_gather` follows.

    ```mlir
    %x = fabric.embed "embed"() {constant = @embed} : () -> !fabric.wide<64>
    ```
  }];
  let results = (outs Wide:$result);
}

def Fabric_NormOp : Fabric_InstructionOp<"norm", (ins Wide:$input, FlatSymbolRefAttr:$constant),
                                         [UsesSymbols, SameWidth<["input", "result"]>], ["shardGranule", "shardResult"]> {
  let summary = "Apply RMS norm and a gain to a whole vector";
  let description = [{
    Makes two passes over the input: one sums the squares, and one scales each value by the gain `constant`, which is as
    wide as the input. The result is blocks if only matrices read it, and wide otherwise. Every die of a group needs the
    whole input, since each value depends on all the others, but may keep only a share of a wide result.

    ```mlir
    %n = fabric.norm "layers.0.norm"(%x) {constant = @layers.0.norm, layer = 0 : i32} : (!fabric.wide<64>) -> !fabric.blocks<64>
    ```
  }];
  let results = (outs WideOrBlocks:$result);
}

def Fabric_HeadNormOp : Fabric_InstructionOp<"head_norm", (ins Wide:$input, FlatSymbolRefAttr:$constant),
                                             [UsesSymbols, SameWidth<["input", "result"]>], ["shardGranule", "shardResult"]> {
  let summary = "Apply RMS norm and a gain to each head";
  let description = [{
    A head is as wide as the gain `constant`, whose width must divide the input's. Qwen3 uses this on queries and keys.

    ```mlir
    %n = fabric.head_norm "layers.1.q_norm"(%q) {constant = @layers.1.q_norm, layer = 1 : i32} : (!fabric.wide<128>) -> !fabric.wide<128>
    ```
  }];
  let results = (outs Wide:$result);
}

defvar OnTiles = (ins Blocks:$input, FlatSymbolRefAttr:$constant, OptionalAttr<Slices>:$slices);

def Fabric_LinearOp : Fabric_InstructionOp<"linear", OnTiles, [UsesSymbols], ["shardGranule", "shardResult", "shardWork"]> {
  let summary = "Multiply by a matrix on the stage's tiles";
  let description = [{
    Multiplies by the matrix `constant` and adds its bias; the sizes must fit as in `llm.linear`. In a group, a matrix
    whose input the dies can make in shares is split by input columns and followed by a `fabric.all_reduce`, and the
    matrices that make that input are split by output rows.

    ```mlir
    %k = fabric.linear "layers.0.k"(%n) {constant = @layers.0.k, layer = 0 : i32} : (!fabric.blocks<64>) -> !fabric.wide<16>
    ```
  }];
  let results = (outs Wide:$result);
}

def Fabric_HeadOp : Fabric_InstructionOp<"head", OnTiles, [UsesSymbols], ["shardWork"]> {
  let summary = "Multiply by the output head, and keep the best logits";
  let description = [{
    Runs like `fabric.linear`, but the outputs stream into the sampler's sorters and are never stored whole. In a group,
    each die holds some of the rows, and a `fabric.all_gather` merges the dies' candidates.

    ```mlir
    %c = fabric.head "head"(%n) {constant = @head} : (!fabric.blocks<64>) -> !fabric.candidates<48>
    ```
  }];
  let results = (outs Candidates:$result);
}

def Fabric_RopeOp : Fabric_InstructionOp<"rope", (ins Wide:$input, FlatSymbolRefAttr:$constant, HeadDim:$head_dim),
                                         [UsesSymbols, SameWidth<["input", "result"]>], ["shardGranule", "shardResult"]> {
  let summary = "Rotate each head by the token's position";
  let description = [{
    Applies rotary position embedding to heads of `head_dim` channels, with the frequencies of the table `constant`.

    ```mlir
    %r = fabric.rope "layers.0.rope"(%q) {constant = @rope, head_dim = 4 : i32, layer = 0 : i32} : (!fabric.wide<64>) -> !fabric.wide<64>
    ```
  }];
  let results = (outs Wide:$result);
}

defvar InState = (ins OptionalAttr<I32Attr>:$state, OptionalAttr<Memory>:$memory);

def Fabric_AttentionOp : Fabric_InstructionOp<"attention",
    !con((ins Wide:$query, Wide:$key, Wide:$value, HeadDim:$head_dim, OptionalAttr<I32Attr>:$window,
              OptionalAttr<FlatSymbolRefAttr>:$constant, OptionalAttr<F64Attr>:$limit, UnitAttr:$chunked,
              UnitAttr:$rotates, UnitAttr:$centers), InState),
    [Stateful, SameWidth<["query", "result"]>, SameWidth<["key", "value"]>], ["shardGranule", "shardResult"]> {
  let summary = "Cache a key and a value, and attend over the cache";
  let description = [{
    Writes the key and the value to the KV cache numbered `state`, which lies in SRAM unless `memory` says otherwise.
    Each query head then averages the cached values, weighted by 2^(q·k). A `window` limits this to the latest positions.
    If it `rotates`, queries and keys first pass a Hadamard transform. `constant` has the sinks or, if it `centers`, an
    offset to subtract from each channel of the rotated key. `limit` is the soft cap.
    In a group, each die takes whole query heads, and holds every KV head that those read.

    ```mlir
    %a = fabric.attention "layers.0.attention"(%q, %k, %v) {centers, constant = @layers.0.attention.key_offsets, head_dim = 4 : i32, layer = 0 : i32, rotates, window = 9 : i32} : (!fabric.wide<64>, !fabric.wide<16>, !fabric.wide<16>) -> !fabric.wide<64>
    ```
  }];
  let results = (outs Wide:$result);
  let hasVerifier = 1;
}

def Fabric_LatentAttentionOp : Fabric_InstructionOp<"latent_attention",
    !con((ins Wide:$query, Wide:$rotated_query, Wide:$latent, Wide:$rotated_key, Optional<Wide>:$selection,
              OptionalAttr<I32Attr>:$top_positions), InState),
    [Stateful, SameWidth<["query", "result"]>], ["shardGranule", "shardResult"]> {
  let summary = "Cache one latent for all heads, and attend over the cache";
  let description = [{
    DeepSeek's multi-head latent attention. It caches the latent and the rotated key, then averages the cached latents for
    each head. In a group, each die takes whole heads and holds the whole cache.

    ```mlir
    %a = fabric.latent_attention "layers.0.latent_attention"(%q, %qr, %latent, %kr) {layer = 0 : i32} : (!fabric.wide<128>, !fabric.wide<16>, !fabric.wide<32>, !fabric.wide<4>) -> !fabric.wide<128>
    ```
  }];
  let results = (outs Wide:$result);
}

def Fabric_SelectPositionsOp : Fabric_InstructionOp<"select_positions",
    !con((ins Wide:$query, Wide:$key, Wide:$weights), InState), [Stateful]> {
  let summary = "Cache an indexer's key, and mark the best positions";
  let description = [{
    Makes one pass over the cached keys to score them, and one to mark those above the threshold. Every die of a group runs
    all of it, since each needs the same marks. This op is only timed.

    ```mlir
    %s = fabric.select_positions "layers.1.select_positions"(%q, %k, %w) {layer = 1 : i32} : (!fabric.wide<64>, !fabric.wide<16>, !fabric.wide<4>) -> !fabric.wide<1>
    ```
  }];
  let results = (outs Wide:$result);
}

def Fabric_ConvolveOp : Fabric_InstructionOp<"convolve",
    !con((ins Wide:$input, FlatSymbolRefAttr:$constant, ConfinedAttr<I32Attr, [IntMinValue<2>]>:$taps), InState),
    [Stateful, SameWidth<["input", "result"]>], ["shardGranule", "shardResult"]> {
  let summary = "Convolve each channel with its latest values, and apply SiLU";
  let description = [{
    Runs in the KV banks, where each request slot keeps its last `taps - 1` inputs.

    ```mlir
    %c = fabric.convolve "layers.0.taps"(%v) {constant = @layers.0.taps, layer = 0 : i32, taps = 4 : i32} : (!fabric.wide<64>) -> !fabric.wide<64>
    ```
  }];
  let results = (outs Wide:$result);
}

class Fabric_RecurrenceOp<string mnemonic, dag more> : Fabric_InstructionOp<mnemonic,
    !con((ins Wide:$query, Wide:$key, Wide:$value, Wide:$step), more, (ins FlatSymbolRefAttr:$constant, HeadDim:$head_dim),
         InState),
    [Stateful, SameWidth<["query", "key"]>, SameWidth<["value", "result"]>], ["shardGranule", "shardResult"]> {
  let results = (outs Wide:$result);
  let extraClassDefinition = [{
    State $cppClass::wholeState() { return recurrent_state(*this); }
    AttentionShape $cppClass::heldShape(int banks) { return recurrent_shape(*this, banks); }
    Timing $cppClass::time(const StageContext& stage) { return stage.state_pass(*this); }
    std::optional<int> $cppClass::shardGranule(const Sharder& sharder) { return sharder.recurrence_granule(*this); }
    void $cppClass::shardResult(const Sharder& sharder, int share) { sharder.shard_recurrence(*this, share); }
  }];
}

def Fabric_GatedDeltaOp : Fabric_RecurrenceOp<"gated_delta", (ins Wide:$strength)> {
  let summary = "Update and read each head's matrix, by the gated delta rule";
  let description = [{
    Each request slot keeps the matrices in the KV banks, a row to a bank. In a group, each die takes whole value heads,
    and the key heads that those read.

    ```mlir
    %d = fabric.gated_delta "layers.0.rates"(%q, %k, %v, %a, %b) {constant = @layers.0.rates, head_dim = 8 : i32, layer = 0 : i32} : (!fabric.wide<16>, !fabric.wide<16>, !fabric.wide<64>, !fabric.wide<4>, !fabric.wide<4>) -> !fabric.wide<64>
    ```
  }];
}

def Fabric_StateSpaceOp : Fabric_RecurrenceOp<"state_space", (ins)> {
  let summary = "Update and read each head's matrix, as Mamba-2 does";
  let description = [{
    Lies on the banks and dies as `fabric.gated_delta` does, and makes one pass over the matrices in place of two. This op
    is only timed.

    ```mlir
    %m = fabric.state_space "layers.0.rates"(%c, %b, %x, %dt) {constant = @layers.0.rates, head_dim = 8 : i32, layer = 0 : i32} : (!fabric.wide<16>, !fabric.wide<16>, !fabric.wide<64>, !fabric.wide<4>) -> !fabric.wide<64>
    ```
  }];
}

def Fabric_RouteOp : Fabric_InstructionOp<"route",
    !con((ins Blocks:$input, Wide:$logits, OptionalAttr<FlatSymbolRefAttr>:$constant), RouterAttrs),
    [SameWidth<["input", "result"]>]> {
  let summary = "Choose the token's experts";
  let description = [{
    Picks the `active` experts as `llm.route` does, and passes the input on to them. Every instruction from here to the
    `fabric.combine` has the same `experts` attribute.

    ```mlir
    %r = fabric.route "layers.0.route"(%n, %logits) {experts = #fabric.experts<count = 8, active = 2>, layer = 0 : i32} : (!fabric.blocks<64>, !fabric.wide<8>) -> !fabric.blocks<64>
    ```
  }];
  let results = (outs Blocks:$result);
}

def Fabric_CombineOp : Fabric_InstructionOp<"combine",
    !con((ins Wide:$outputs, Wide:$logits, Optional<Wide>:$shared), RouterAttrs), [], ["shardWork"]> {
  let summary = "Sum the experts' outputs, weighted by the router";
  let description = [{
    Adds the active experts' outputs, and the shared experts' if there is a third operand. In a group, `die.experts`
    decides between splitting every expert by rows (then a `fabric.all_gather` follows) and giving each die whole experts
    (then a `fabric.all_to_all` and a `fabric.all_gather` follow). [Several dies](dies.md#experts) gives the reasons.

    ```mlir
    %y = fabric.combine "layers.0.combine"(%outputs, %logits) {experts = #fabric.experts<count = 8, active = 2>, layer = 0 : i32} : (!fabric.wide<128>, !fabric.wide<8>) -> !fabric.wide<64>
    ```
  }];
  let results = (outs Wide:$result);
}

def Fabric_QuantizeOp : Fabric_ElementwiseOp<"quantize", (ins Wide:$input), Blocks> {
  let summary = "Round a wide vector to 8-bit blocks";
  let description = [{
    Tiles multiply only blocks, so this op stands before a matrix whose input is wide, such as attention's result.

    ```mlir
    %b = fabric.quantize "layers.0.quantize"(%a) {layer = 0 : i32} : (!fabric.wide<64>) -> !fabric.blocks<64>
    ```
  }];
}

def Fabric_SwigluOp : Fabric_ElementwiseOp<"swiglu", (ins Wide:$gate, Wide:$up), WideOrBlocks> {
  let summary = "Multiply SiLU of the gate by the other operand";
  let description = [{
    The result is blocks if only matrices read it, and wide otherwise.

    ```mlir
    %h = fabric.swiglu "layers.1.swiglu"(%gate, %up) {layer = 1 : i32} : (!fabric.wide<40>, !fabric.wide<40>) -> !fabric.blocks<40>
    ```
  }];
}

def Fabric_GegluOp : Fabric_ElementwiseOp<"geglu", (ins Wide:$gate, Wide:$up), WideOrBlocks> {
  let summary = "Multiply GELU of the gate by the other operand";
  let description = [{
    Runs as `fabric.swiglu` does, with another table.

    ```mlir
    %h = fabric.geglu "layers.0.geglu"(%gate, %up) {layer = 0 : i32} : (!fabric.wide<64>, !fabric.wide<64>) -> !fabric.blocks<64>
    ```
  }];
}

def Fabric_ClampedSwigluOp : Fabric_ElementwiseOp<"clamped_swiglu", (ins Wide:$gate, Wide:$up, F64Attr:$limit), WideOrBlocks> {
  let summary = "Apply the SwiGLU of gpt-oss";
  let description = [{
    Runs as `fabric.swiglu` does, with another table, after it has clamped both operands to `limit`.

    ```mlir
    %h = fabric.clamped_swiglu "layers.1.clamped_swiglu"(%gate, %up) {layer = 1 : i32, limit = 7.000000e+00 : f64} : (!fabric.wide<64>, !fabric.wide<64>) -> !fabric.blocks<64>
    ```
  }];
}

def Fabric_GluOp : Fabric_InstructionOp<"glu", (ins Wide:$gate, Wide:$up), [SameWidth<["up", "result"]>],
                                        ["shardGranule", "shardResult"]> {
  let summary = "Multiply by the sigmoid of a gate";
  let description = [{
    Runs as `fabric.swiglu` does. A gate of a single value stays whole on each die of a group.

    ```mlir
    %h = fabric.glu "layers.0.glu"(%gate, %up) {layer = 0 : i32} : (!fabric.wide<64>, !fabric.wide<64>) -> !fabric.blocks<64>
    ```
  }];
  let results = (outs WideOrBlocks:$result);
}

def Fabric_SquaredReluOp : Fabric_ElementwiseOp<"squared_relu", (ins Wide:$input), WideOrBlocks> {
  let summary = "Square the positive values";
  let description = [{
    Takes as long as `fabric.swiglu`, whose multiplier it would use. This op is only timed.

    ```mlir
    %h = fabric.squared_relu "layers.0.squared_relu"(%up) {layer = 0 : i32} : (!fabric.wide<64>) -> !fabric.blocks<64>
    ```
  }];
}

def Fabric_AddOp : Fabric_ElementwiseOp<"add", (ins Wide:$residual, Wide:$update), Wide> {
  let summary = "Add two vectors";
  let description = [{
    The sum saturates. A network uses this op to add a sublayer's output to the residual stream.

    ```mlir
    %y = fabric.add "layers.0.add"(%x, %update) {layer = 0 : i32} : (!fabric.wide<64>, !fabric.wide<64>) -> !fabric.wide<64>
    ```
  }];
}

def Fabric_SampleOp : Fabric_InstructionOp<"sample", (ins Candidates:$candidates, OptionalAttr<F64Attr>:$limit)> {
  let summary = "Draw the next token";
  let description = [{
    Applies any soft cap, `limit`, and the request's temperature, top-k and top-p to the candidates. It is the program's
    last instruction.

    ```mlir
    fabric.sample "sample"(%c) : (!fabric.candidates<48>) -> ()
    ```
  }];
}

def Fabric_AllReduceOp : Fabric_LinkOp<"all_reduce", (ins Wide:$input)> {
  let summary = "Add the partial sums of a group's dies";
  let description = [{
    Follows a matrix that is split by input columns. The sums cross the links unrounded, and the total is rounded once,
    so the result is that of a single die.

    ```mlir
    %y = fabric.all_reduce "layers.0.o.all_reduce"(%sums) {layer = 0 : i32, link_bytes = ... : i32} : (!fabric.wide<64>) -> !fabric.wide<64>
    ```
  }];
}

def Fabric_AllToAllOp : Fabric_LinkOp<"all_to_all", (ins Wide:$input)> {
  let summary = "Give each die the sum of its own share";
  let description = [{
    Follows experts that lie whole on different dies. Each die sends every other die that die's share of its partial
    sum, and adds what it receives.

    ```mlir
    %y = fabric.all_to_all "layers.0.combine.all_to_all"(%sums) {layer = 0 : i32, link_bytes = ... : i32} : (!fabric.wide<64>) -> !fabric.wide<64>
    ```
  }];
}

def Fabric_AllGatherOp : Fabric_LinkOp<"all_gather", (ins AnyBuffer:$input), AnyBuffer> {
  let summary = "Give each die the other dies' shares";
  let description = [{
    Follows an instruction whose result the dies made in shares. Wide values and blocks are joined, and candidates are merged.

    ```mlir
    %x = fabric.all_gather "embed.all_gather"(%share) {link_bytes = 288 : i32} : (!fabric.wide<64>) -> !fabric.wide<64>
    ```
  }];
}

def Fabric_ExchangeOp : Fabric_LinkOp<"exchange", (ins Wide:$input, Variadic<Wide>:$others)> {
  let summary = "Move vectors to or from the die that holds the KV cache";
  let description = [{
    With `kv.separate_dies`, one exchange sends all of attention's operands, and another brings its result back. The
    result stands for the first operand on the other side.

    ```mlir
    %y = fabric.exchange "layers.0.attention.exchange"(%a) {layer = 0 : i32, link_bytes = 144 : i32, share = ...} : (!fabric.wide<64>) -> !fabric.wide<64>
    ```
  }];
}
