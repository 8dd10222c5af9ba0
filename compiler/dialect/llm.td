// The network: what the model computes for one token, in real numbers.
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "attributes.td"

def Llm_Dialect : Dialect {
  let name = "llm";
  let cppNamespace = "::hardwire::llm";
  let summary = "The network: what a decoder-only transformer computes for one token";
  let description = [{
    A family's file in `compiler/import/families` builds this dialect from a model's config, and everything else about the
    network is read from it: the checkpoint's list of tensors, the parameter and MAC counts, the float reference,
    calibration, and the chip's program.

    A module holds constants (matrices, gains and RoPE tables) and one `llm.network` of steps, which name the constants by
    symbol. Several steps may share a constant. The IR holds no weights: a constant names its tensor in the checkpoint,
    and says how its values derive from that tensor. Values are vectors of real numbers for the current token, so the
    dialect has no batch or sequence dimension. An imported op's location is its name, such as `layers.3.add`, and errors
    begin with that name.
  }];
}

class Llm_Op<string mnemonic, list<Trait> traits = []> : Op<Llm_Dialect, mnemonic, traits>;
class Llm_Step<string mnemonic, list<Trait> traits = []> : Llm_Op<mnemonic, !listconcat(traits, [HasParent<"NetworkOp">])>;

defvar Llm_Vector = StaticShapeTensorOf<[F32]>;
defvar Llm_Count = ConfinedAttr<I32Attr, [IntPositive]>;
defvar Llm_Offset = DefaultValuedOptionalAttr<ConfinedAttr<I32Attr, [IntNonNegative]>, "0">;
defvar Llm_Layer = OptionalAttr<ConfinedAttr<I32Attr, [IntNonNegative]>>;
defvar Llm_Limit = OptionalAttr<F64Attr>;
defvar Llm_Selection = (ins OptionalAttr<DenseI32ArrayAttr>:$offsets, OptionalAttr<Llm_Count>:$period,
                            OptionalAttr<DenseF64ArrayAttr>:$offset_scales, OptionalAttr<Transform>:$transform,
                            OptionalAttr<DenseI64ArrayAttr>:$extents);
defvar Llm_UsesSymbols = DeclareOpInterfaceMethods<SymbolUserOpInterface>;

def Llm_ModelOp : Llm_Op<"model", [HasParent<"::mlir::ModuleOp">]> {
  let summary = "Record the facts about a model that a chip image keeps";
  let description = [{
    A module has one `llm.model`. `parameters` counts a tied or shared tensor once, and `macs_per_token` counts only the
    active experts. Ids from `vocabulary` on are padding, which the chip never samples. `max_positions` is the context
    that the model was trained for, and generation ends on any of `stop_ids`.

    ```mlir
    llm.model "two" {macs_per_token = ..., stop_ids = array<i32>, vocabulary = 48 : i32}
    ```
  }];
  let arguments = (ins StrAttr:$title, I64Attr:$parameters, I64Attr:$macs_per_token, Llm_Count:$vocabulary,
                       I32Attr:$max_positions, DenseI32ArrayAttr:$stop_ids);
  let assemblyFormat = "$title attr-dict";
}

def Llm_MatrixOp : Llm_Op<"matrix", [Symbol]> {
  let summary = "Declare a weight matrix, with a row for each output";
  let description = [{
    The values are the checkpoint's `tensor` times `scale`. For a slice of a tensor, such as `v` in a fused `kv`, they
    start at `first_row` and `first_column`. `bias` names a tensor that is sliced with the rows and scaled alike.

    Experts, or a matrix for each head, are `copies` of this size, of which a token uses `active`; `active` may not exceed
    `copies`. In a tensor's name, `{}` stands for the copy's number. Without it, each copy has an equal run of the
    tensor's rows, and `extents` gives the tensor's dimensions if it has more than two.

    Rows that are not consecutive in the tensor follow a pattern: `offsets` from `first_row`, which repeat every `period`
    rows, each times its entry of `offset_scales`. With `transposed`, the tensor has a column for each row of the
    matrix. With `own_bias`, the bias is not sliced.

    Passes add the other attributes. `llm-fold` sets `input_gain`, a tensor that multiplies the columns after
    its `transform`, and
    `rotate_inputs` and `rotate_outputs`, for a matrix that reads or writes a rotated residual stream. `llm-quantize` sets
    `planes`, which must total 2 to 16 bits, each of 1 to 8, and `trellis` if the ROM leaves one of those bits out.
    Without a `memory`, the matrix is in ROM.

    ```mlir
    llm.matrix @layers.0.v 16 by 64 from "kv0" {first_row = 16 : i32}
    llm.matrix @layers.0.expert_up 64 by 64 from "up" {active = 2 : i32, copies = 8 : i32}
    ```
  }];
  let arguments = !con((ins SymbolNameAttr:$sym_name, Llm_Count:$rows, Llm_Count:$columns, StrAttr:$tensor,
                       OptionalAttr<StrAttr>:$bias, DefaultValuedOptionalAttr<F64Attr, "1.0">:$scale,
                       OptionalAttr<StrAttr>:$input_gain, UnitAttr:$rotate_inputs, UnitAttr:$rotate_outputs,
                       OptionalAttr<DenseI32ArrayAttr>:$planes, DefaultValuedOptionalAttr<Llm_Count, "1">:$copies,
                       DefaultValuedOptionalAttr<Llm_Count, "1">:$active, Llm_Offset:$first_row,
                       Llm_Offset:$first_column, OptionalAttr<Memory>:$memory, UnitAttr:$transposed,
                       UnitAttr:$own_bias, UnitAttr:$trellis), Llm_Selection);
  let assemblyFormat = "$sym_name $rows `by` $columns `from` $tensor (`planes` $planes^)? attr-dict";
  let hasVerifier = 1;
}

def Llm_GainOp : Llm_Op<"gain", [Symbol]> {
  let summary = "Declare a factor for each channel, such as a norm's gain";
  let description = [{
    The gain is `width` values of the checkpoint's `tensor`, from `first_column` on, times `scale`. They may follow a
    pattern, as a matrix's rows do. A `transform` comes first: `plus_one`, `exp`, or `centered`, which subtracts their
    mean. Without a tensor every channel's gain is `scale`, as it is after `llm-fold` has moved the gain into the next
    matrices.

    A norm's gain has an `epsilon`. The factors of any other step have none, such as attention's sinks.

    ```mlir
    llm.gain @layers.0.norm 64 from "gain0" epsilon 1.000000e-05
    llm.gain @layers.0.rates 4 from "rates" {transform = "exp"}
    ```
  }];
  let arguments = !con((ins SymbolNameAttr:$sym_name, Llm_Count:$width, OptionalAttr<F64Attr>:$epsilon,
                            OptionalAttr<StrAttr>:$tensor, DefaultValuedOptionalAttr<F64Attr, "1.0">:$scale,
                            Llm_Offset:$first_column, OptionalAttr<Memory>:$memory), Llm_Selection);
  let assemblyFormat = "$sym_name $width (`from` $tensor^)? (`epsilon` $epsilon^)? attr-dict";
}

def Llm_RopeTableOp : Llm_Op<"rope_table", [Symbol]> {
  let summary = "Declare the frequencies of a rotary position embedding (RoPE)";
  let description = [{
    There is one frequency, in radians per position, for each pair of a head's channels. Scaling such as Llama 3's or
    YaRN's is already applied. A network may have several tables, for example one for its sliding-window layers and one
    for its full-attention layers.

    ```mlir
    llm.rope_table @local [1.000000e+00, 1.000000e-01]
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, DenseF64ArrayAttr:$frequencies);
  let assemblyFormat = "$sym_name $frequencies attr-dict";
}

def Llm_NetworkOp : Llm_Op<"network", [HasParent<"::mlir::ModuleOp">, SingleBlock, NoRegionArguments]> {
  let summary = "Hold the steps that lead from one token to the next";
  let description = [{
    The body is a straight list of steps that ends in `llm.sample`. A step within the layers has a `layer` attribute, and
    the steps before and after the layers have none. Only the residual stream may pass from one layer to the next, because
    pipeline stages and calibration both cut the network there.

    ```mlir
    llm.network {
      %x = llm.embed @embed : tensor<64xf32>
    ```
  }];
  let regions = (region SizedRegion<1>:$steps);
  let assemblyFormat = "attr-dict-with-keyword $steps";
}

def Llm_EmbedOp : Llm_Step<"embed", [Llm_UsesSymbols]> {
  let summary = "Look up the current token's embedding";
  let description = [{
    The result is the token's row of `matrix`, which must have as many columns as the result is wide.

    ```mlir
    %x = llm.embed @embed : tensor<64xf32>
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$matrix);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$matrix attr-dict `:` type($result)";
}

def Llm_NormOp : Llm_Step<"norm", [Llm_UsesSymbols, AllTypesMatch<["input", "result"]>]> {
  let summary = "Apply RMS norm and a gain";
  let description = [{
    Computes `x / sqrt(mean(x * x) + epsilon) * gain`. The gain must be as wide as the input. With `per_head`, the gain's
    width is the head size instead and must divide the input's width, and each head is normalised on its own, as Qwen3
    does to queries and keys.

    ```mlir
    %n = llm.norm %x by @layers.0.norm {layer = 0 : i32} : tensor<64xf32>
    %h = llm.norm %q by @layers.1.q_norm {layer = 1 : i32, per_head} : tensor<128xf32>
    ```
  }];
  let arguments = (ins Llm_Vector:$input, FlatSymbolRefAttr:$gain, UnitAttr:$per_head, Llm_Layer:$layer);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$input `by` $gain attr-dict `:` type($result)";
}

def Llm_LinearOp : Llm_Step<"linear", [Llm_UsesSymbols]> {
  let summary = "Multiply by a matrix, and add its bias";
  let description = [{
    The result must be as wide as the matrix has rows, and the input as wide as it has columns. With several active
    copies, the result is their outputs side by side. The copies then either share the input, as the experts' `up`
    matrices do, or take a part of the input each, as their `down` matrices do.

    ```mlir
    %k = llm.linear %n by @layers.0.k {layer = 0 : i32} : tensor<64xf32> -> tensor<16xf32>
    ```
  }];
  let arguments = (ins Llm_Vector:$input, FlatSymbolRefAttr:$matrix, Llm_Layer:$layer);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$input `by` $matrix attr-dict `:` type($input) `->` type($result)";
}

def Llm_RopeOp : Llm_Step<"rope", [Llm_UsesSymbols, AllTypesMatch<["input", "result"]>]> {
  let summary = "Rotate each head by the token's position";
  let description = [{
    Channels `i` and `i + head_dim / 2` of each head form a pair, which turns by the position times frequency `i` of
    `table`. The table must have `head_dim / 2` frequencies, and the input must be a whole number of heads.

    ```mlir
    %r = llm.rope %q by @local {head_dim = 4 : i32, layer = 0 : i32} : tensor<64xf32>
    ```
  }];
  let arguments = (ins Llm_Vector:$input, FlatSymbolRefAttr:$table, Llm_Count:$head_dim, Llm_Layer:$layer);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$input `by` $table attr-dict `:` type($result)";
}

def Llm_AttentionOp : Llm_Step<"attention", [Llm_UsesSymbols, AllTypesMatch<["query", "result"]>, AllTypesMatch<["key", "value"]>]> {
  let summary = "Cache the key and value, and attend to the cached positions";
  let description = [{
    Appends the key and value to this op's KV cache. Each query head then averages the cached values of its KV head, with
    softmax weights in proportion to `e^(scale * q . k)`. Without a `scale` the weights are `2^(q . k)`, the form that the
    chip computes and that `llm-fold` leaves. With a `window`, only so many of the latest positions count, the token's own
    included. A `chunked` window starts anew at each multiple of its length, and can only be timed. A `limit` caps each
    score softly, to `limit * tanh(score / limit)`. `sinks` names a gain with one more score for each head's softmax.

    The key must be a whole number of heads of `head_dim`, and the query a whole multiple of the key's width
    (grouped-query attention).

    ```mlir
    %a = llm.attention %q, %k, %v {head_dim = 4 : i32, layer = 0 : i32, scale = 5.000000e-01 : f64, window = 9 : i32} : tensor<64xf32>, tensor<16xf32>
    ```
  }];
  let arguments = (ins Llm_Vector:$query, Llm_Vector:$key, Llm_Vector:$value, Llm_Count:$head_dim,
                       OptionalAttr<F64Attr>:$scale, OptionalAttr<Llm_Count>:$window,
                       OptionalAttr<FlatSymbolRefAttr>:$sinks, Llm_Limit:$limit, UnitAttr:$chunked, Llm_Layer:$layer);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$query `,` $key `,` $value attr-dict `:` type($query) `,` type($key)";
  let hasVerifier = 1;
}

def Llm_LatentAttentionOp : Llm_Step<"latent_attention", [AllTypesMatch<["query", "result"]>]> {
  let summary = "Attend to one cached latent that all heads share";
  let description = [{
    DeepSeek's multi-head latent attention, with the key and value expansions absorbed into the matrices before and after.
    The op caches the latent and the rotated key. A head's score is its query times the latent plus its rotated query
    times the rotated key, and its result is the weighted mean of the cached latents, so the result is as wide as the
    query. `scale` is as in `llm.attention`. Sparse attention has `top_positions`, and the result of an
    `llm.select_positions` as a fifth operand; it can only be timed.

    ```mlir
    %a = llm.latent_attention(%q, %qr, %latent, %kr) {layer = 0 : i32} : (tensor<128xf32>, tensor<16xf32>, tensor<32xf32>, tensor<4xf32>) -> tensor<128xf32>
    ```
  }];
  let arguments = (ins Llm_Vector:$query, Llm_Vector:$rotated_query, Llm_Vector:$latent, Llm_Vector:$rotated_key,
                       Optional<Llm_Vector>:$selection, OptionalAttr<F64Attr>:$scale,
                       OptionalAttr<Llm_Count>:$top_positions, Llm_Layer:$layer);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "`(` operands `)` attr-dict `:` functional-type(operands, results)";
}

class Llm_Call<string mnemonic, dag own, list<Trait> traits = []> : Llm_Step<mnemonic, traits> {
  let arguments = !con(own, (ins Llm_Layer:$layer));
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "`(` operands `)` attr-dict `:` functional-type(operands, results)";
}

def Llm_SelectPositionsOp : Llm_Call<"select_positions", (ins Llm_Vector:$query, Llm_Vector:$key, Llm_Vector:$weights)> {
  let summary = "Mark the positions that sparse attention will read";
  let description = [{
    DeepSeek's lightning indexer. It caches the key, which is one head wide, and scores every cached position by a weighted
    sum over the query's heads. The marks stay beside the cache, so the result is a single value, which only orders the
    steps. The op can only be timed.

    ```mlir
    %s = llm.select_positions(%q, %k, %w) {layer = 1 : i32} : (tensor<64xf32>, tensor<16xf32>, tensor<4xf32>) -> tensor<1xf32>
    ```
  }];
}

def Llm_ConvolveOp : Llm_Call<"convolve", (ins Llm_Vector:$input, FlatSymbolRefAttr:$gain, Llm_Count:$taps),
                              [Llm_UsesSymbols, AllTypesMatch<["input", "result"]>]> {
  let summary = "Convolve each channel with its own latest values, and apply SiLU";
  let description = [{
    A causal depthwise convolution. `gain` has `taps` factors for each channel in turn, of which the last meets the
    current token. Values before position 0 are zero.

    ```mlir
    %c = llm.convolve(%v) {gain = @layers.0.taps, layer = 0 : i32, taps = 4 : i32} : (tensor<64xf32>) -> tensor<64xf32>
    ```
  }];
}

defvar Llm_Recurrence = (ins Llm_Vector:$query, Llm_Vector:$key, Llm_Vector:$value, Llm_Vector:$step);
defvar Llm_Decaying = (ins FlatSymbolRefAttr:$gain, Llm_Count:$head_dim);
defvar Llm_RecurrenceTraits = [Llm_UsesSymbols, AllTypesMatch<["query", "key"]>, AllTypesMatch<["value", "result"]>];

def Llm_GatedDeltaOp : Llm_Call<"gated_delta", !con(Llm_Recurrence, (ins Llm_Vector:$strength), Llm_Decaying),
                                Llm_RecurrenceTraits> {
  let summary = "Update and read a matrix for each head, by the gated delta rule";
  let description = [{
    The operands are the query and the key, in heads of `head_dim`; the value; and a step size and a write strength for
    each head of the value. Consecutive value heads share a key head. A head's matrix `S` starts at zero, and for each
    token:

    - `S` is multiplied by `e^(-rate * softplus(step))`, where `gain` has the heads' rates;
    - `S += key * (value - key . S) * sigmoid(strength)`, an outer product;
    - the result is `query . S`.

    ```mlir
    %d = llm.gated_delta(%q, %k, %v, %a, %b) {gain = @layers.0.rates, head_dim = 8 : i32, layer = 0 : i32} : (tensor<16xf32>, tensor<16xf32>, tensor<64xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<64xf32>
    ```
  }];
}

def Llm_StateSpaceOp : Llm_Call<"state_space", !con(Llm_Recurrence, Llm_Decaying), Llm_RecurrenceTraits> {
  let summary = "Update and read a matrix for each head, as Mamba-2 does";
  let description = [{
    Like `llm.gated_delta`, with Mamba-2's C, B and x as the query, key and value. The matrix decays in the same way, and
    then gains `key * value * softplus(step)`. The op can only be timed.

    ```mlir
    %m = llm.state_space(%c, %b, %x, %dt) {gain = @layers.0.rates, head_dim = 8 : i32, layer = 0 : i32} : (tensor<16xf32>, tensor<16xf32>, tensor<64xf32>, tensor<4xf32>) -> tensor<64xf32>
    ```
  }];
}

def Llm_RouteOp : Llm_Step<"route", [Llm_UsesSymbols, AllTypesMatch<["input", "result"]>]> {
  let summary = "Choose the token's experts";
  let description = [{
    Chooses the `active` experts with the highest keys, and passes the input on unchanged. The matrices between this op
    and `llm.combine` use the chosen experts' copies, best first. An expert's key is its logit, or with `sigmoid` the
    sigmoid of that, plus its factor of any `gain`. With `groups`, only the experts of the best `kept_groups` groups take
    part. A group counts by its best key, or with `sigmoid` by the sum of its best two.

    ```mlir
    %r = llm.route %m to 2 of %scores {layer = 0 : i32} : tensor<64xf32>, tensor<8xf32>
    ```
  }];
  let arguments = !con((ins Llm_Vector:$input, Llm_Vector:$logits, Llm_Count:$active,
                            OptionalAttr<FlatSymbolRefAttr>:$gain), RouterAttrs, (ins Llm_Layer:$layer));
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$input `to` $active `of` $logits attr-dict `:` type($input) `,` type($logits)";
}

def Llm_CombineOp : Llm_Step<"combine"> {
  let summary = "Sum the chosen experts' outputs";
  let description = [{
    The first operand holds the active experts' outputs side by side. Each is weighted by the softmax of the router's
    logits, which are the second operand, or with `sigmoid` by the sigmoid of its own logit. With `normalize`, the chosen
    experts' weights are scaled to a sum of 1. An optional third operand, the shared experts' output, is added unweighted.

    ```mlir
    %c = llm.combine(%d, %scores) {layer = 0 : i32} : (tensor<128xf32>, tensor<8xf32>) -> tensor<64xf32>
    ```
  }];
  let arguments = !con((ins Llm_Vector:$outputs, Llm_Vector:$logits, Optional<Llm_Vector>:$shared), RouterAttrs,
                       (ins Llm_Layer:$layer));
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "`(` operands `)` attr-dict `:` functional-type(operands, results)";
}

class Llm_Gate<string mnemonic, dag own = (ins)> : Llm_Step<mnemonic, [AllTypesMatch<["gate", "up", "result"]>]> {
  let arguments = !con((ins Llm_Vector:$gate, Llm_Vector:$up), own, (ins Llm_Layer:$layer));
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$gate `,` $up attr-dict `:` type($result)";
}

def Llm_SwigluOp : Llm_Gate<"swiglu"> {
  let summary = "Apply the SwiGLU activation";
  let description = [{
    Computes `gate / (1 + e^-gate) * up` for each channel. Both operands and the result have one width.

    ```mlir
    %s = llm.swiglu %g, %u {layer = 1 : i32} : tensor<40xf32>
    ```
  }];
}

def Llm_GegluOp : Llm_Gate<"geglu"> {
  let summary = "Apply the GeGLU activation";
  let description = [{
    Computes `gelu(gate) * up` for each channel, with the approximation of GELU by tanh that Gemma uses.

    ```mlir
    %s = llm.geglu %g, %u {layer = 0 : i32} : tensor<64xf32>
    ```
  }];
}

def Llm_ClampedSwigluOp : Llm_Gate<"clamped_swiglu", (ins F64Attr:$limit)> {
  let summary = "Apply the SwiGLU activation of gpt-oss";
  let description = [{
    Lowers the gate to at most `limit`, and clamps `up` to plus or minus `limit`. Then computes
    `gate / (1 + e^(-1.702 * gate)) * (up + 1)`.

    ```mlir
    %s = llm.clamped_swiglu %g, %u {layer = 1 : i32, limit = 7.000000e+00 : f64} : tensor<64xf32>
    ```
  }];
}

def Llm_GluOp : Llm_Call<"glu", (ins Llm_Vector:$gate, Llm_Vector:$up), [AllTypesMatch<["up", "result"]>]> {
  let summary = "Multiply by the sigmoid of a gate";
  let description = [{
    Computes `up / (1 + e^-gate)`. The gate is as wide as `up`, or a single value that serves every channel.

    ```mlir
    %s = llm.glu(%g, %u) {layer = 0 : i32} : (tensor<64xf32>, tensor<64xf32>) -> tensor<64xf32>
    ```
  }];
  let hasVerifier = 1;
}

def Llm_SquaredReluOp : Llm_Call<"squared_relu", (ins Llm_Vector:$input), [AllTypesMatch<["input", "result"]>]> {
  let summary = "Square the positive values";
  let description = [{
    Computes `max(x, 0)^2`, the activation of Nemotron. The op can only be timed.

    ```mlir
    %s = llm.squared_relu(%u) {layer = 0 : i32} : (tensor<64xf32>) -> tensor<64xf32>
    ```
  }];
}

def Llm_AddOp : Llm_Step<"add", [AllTypesMatch<["residual", "update", "result"]>]> {
  let summary = "Add an update to the residual stream";
  let description = [{
    Adds two vectors of one width. The update usually comes from a matrix, but may come from any step, such as the norm
    that some families apply before the add.

    ```mlir
    %y = llm.add %x, %o {layer = 0 : i32} : tensor<64xf32>
    ```
  }];
  let arguments = (ins Llm_Vector:$residual, Llm_Vector:$update, Llm_Layer:$layer);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$residual `,` $update attr-dict `:` type($result)";
}

def Llm_SampleOp : Llm_Step<"sample", [Terminator]> {
  let summary = "Draw the next token from logits";
  let description = [{
    Ends the network. The logits must come from an `llm.linear` that nothing else reads, because on the chip that
    matrix's outputs stream into the sampler and are never stored whole. Each request brings its own sampling settings.
    A `limit` first caps the logits softly, as it does attention's scores.

    ```mlir
    llm.sample %logits : tensor<48xf32>
    ```
  }];
  let arguments = (ins Llm_Vector:$logits, Llm_Limit:$limit);
  let assemblyFormat = "$logits attr-dict `:` type($logits)";
  let hasVerifier = 1;
}
