// The network: what the model computes for one token, in real numbers.
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "memory.td"

def Llm_Dialect : Dialect {
  let name = "llm";
  let cppNamespace = "::hardwire::llm";
  let summary = "A decoder-only transformer, for one token. Weights stay in the checkpoint, named by symbol.";
}

class Llm_Op<string mnemonic, list<Trait> traits = []> : Op<Llm_Dialect, mnemonic, traits>;
class Llm_Step<string mnemonic, list<Trait> traits = []> : Llm_Op<mnemonic, !listconcat(traits, [HasParent<"NetworkOp">])>;

defvar Llm_Vector = StaticShapeTensorOf<[F32]>;
defvar Llm_Count = ConfinedAttr<I32Attr, [IntPositive]>;
defvar Llm_Offset = DefaultValuedOptionalAttr<ConfinedAttr<I32Attr, [IntNonNegative]>, "0">;
defvar Llm_Layer = OptionalAttr<ConfinedAttr<I32Attr, [IntNonNegative]>>;
defvar Llm_UsesSymbols = DeclareOpInterfaceMethods<SymbolUserOpInterface>;

def Llm_ModelOp : Llm_Op<"model", [HasParent<"::mlir::ModuleOp">]> {
  let summary = "Facts about the whole model.";
  let arguments = (ins StrAttr:$title, I64Attr:$parameters, I64Attr:$macs_per_token, Llm_Count:$vocabulary,
                       I32Attr:$max_positions, DenseI32ArrayAttr:$stop_ids);
  let assemblyFormat = "$title attr-dict";
}

def Llm_MatrixOp : Llm_Op<"matrix", [Symbol]> {
  let summary = "Weights with a row for each output, and how they come from the checkpoint's tensors.";
  let description = "Experts, or a matrix for each head, are `copies` of this size, of which a token uses `active`.";
  let arguments = (ins SymbolNameAttr:$sym_name, Llm_Count:$rows, Llm_Count:$columns, StrAttr:$tensor,
                       OptionalAttr<StrAttr>:$bias, DefaultValuedOptionalAttr<F64Attr, "1.0">:$scale,
                       OptionalAttr<StrAttr>:$input_gain, UnitAttr:$rotate_inputs, UnitAttr:$rotate_outputs,
                       OptionalAttr<DenseI32ArrayAttr>:$planes, DefaultValuedOptionalAttr<Llm_Count, "1">:$copies,
                       DefaultValuedOptionalAttr<Llm_Count, "1">:$active, Llm_Offset:$first_row,
                       Llm_Offset:$first_column, OptionalAttr<Memory>:$memory);
  let assemblyFormat = "$sym_name $rows `by` $columns `from` $tensor (`planes` $planes^)? attr-dict";
  let hasVerifier = 1;
}

def Llm_GainOp : Llm_Op<"gain", [Symbol]> {
  let summary = "A norm's gain for each channel, and its epsilon. Without a tensor it is all ones.";
  let arguments = (ins SymbolNameAttr:$sym_name, Llm_Count:$width, F64Attr:$epsilon, OptionalAttr<StrAttr>:$tensor,
                       DefaultValuedOptionalAttr<F64Attr, "1.0">:$scale, Llm_Offset:$first_column,
                       OptionalAttr<Memory>:$memory);
  let assemblyFormat = "$sym_name $width (`from` $tensor^)? `epsilon` $epsilon attr-dict";
}

def Llm_RopeTableOp : Llm_Op<"rope_table", [Symbol]> {
  let summary = "Radians per position, for each pair of a head's channels.";
  let arguments = (ins SymbolNameAttr:$sym_name, DenseF64ArrayAttr:$frequencies);
  let assemblyFormat = "$sym_name $frequencies attr-dict";
}

def Llm_NetworkOp : Llm_Op<"network", [HasParent<"::mlir::ModuleOp">, SingleBlock, NoRegionArguments]> {
  let summary = "The steps from one token to the next. A step's `layer` is absent before and after the layers.";
  let regions = (region SizedRegion<1>:$steps);
  let assemblyFormat = "attr-dict-with-keyword $steps";
}

def Llm_EmbedOp : Llm_Step<"embed", [Llm_UsesSymbols]> {
  let summary = "The current token's row of a matrix.";
  let arguments = (ins FlatSymbolRefAttr:$matrix);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$matrix attr-dict `:` type($result)";
}

def Llm_NormOp : Llm_Step<"norm", [Llm_UsesSymbols, AllTypesMatch<["input", "result"]>]> {
  let summary = "Divides by the root mean square of the whole vector, or of each head, and multiplies by a gain.";
  let arguments = (ins Llm_Vector:$input, FlatSymbolRefAttr:$gain, UnitAttr:$per_head, Llm_Layer:$layer);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$input `by` $gain attr-dict `:` type($result)";
}

def Llm_LinearOp : Llm_Step<"linear", [Llm_UsesSymbols]> {
  let summary = "Multiplies by a matrix, and adds its bias. Active copies share the input, or take a part of it each.";
  let arguments = (ins Llm_Vector:$input, FlatSymbolRefAttr:$matrix, Llm_Layer:$layer);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$input `by` $matrix attr-dict `:` type($input) `->` type($result)";
}

def Llm_RopeOp : Llm_Step<"rope", [Llm_UsesSymbols, AllTypesMatch<["input", "result"]>]> {
  let summary = "Rotates each head's pairs of channels by the token's position.";
  let arguments = (ins Llm_Vector:$input, FlatSymbolRefAttr:$table, Llm_Count:$head_dim, Llm_Layer:$layer);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$input `by` $table attr-dict `:` type($result)";
}

def Llm_AttentionOp : Llm_Step<"attention", [AllTypesMatch<["query", "result"]>, AllTypesMatch<["key", "value"]>]> {
  let summary = "Caches the key and value, then averages cached values by e^(scale q.k), or without a scale by 2^(q.k).";
  let arguments = (ins Llm_Vector:$query, Llm_Vector:$key, Llm_Vector:$value, Llm_Count:$head_dim,
                       OptionalAttr<F64Attr>:$scale, OptionalAttr<Llm_Count>:$window, Llm_Layer:$layer);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$query `,` $key `,` $value attr-dict `:` type($query) `,` type($key)";
  let hasVerifier = 1;
}

def Llm_LatentAttentionOp : Llm_Step<"latent_attention", [AllTypesMatch<["query", "result"]>]> {
  let summary = "Caches a latent and a rotated key that all heads share, then averages the cached latents for each head.";
  let arguments = (ins Llm_Vector:$query, Llm_Vector:$rotated_query, Llm_Vector:$latent, Llm_Vector:$rotated_key,
                       Llm_Layer:$layer);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "`(` operands `)` attr-dict `:` functional-type(operands, results)";
}

def Llm_RouteOp : Llm_Step<"route", [AllTypesMatch<["input", "result"]>]> {
  let summary = "Hands the input to the `active` experts with the best logits.";
  let arguments = (ins Llm_Vector:$input, Llm_Vector:$logits, Llm_Count:$active, Llm_Layer:$layer);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$input `to` $active `of` $logits attr-dict `:` type($input) `,` type($logits)";
}

def Llm_CombineOp : Llm_Step<"combine"> {
  let summary = "Sums the active experts' outputs, weighed by their logits, and the shared experts' if there are any.";
  let arguments = (ins Llm_Vector:$outputs, Llm_Vector:$logits, Optional<Llm_Vector>:$shared, Llm_Layer:$layer);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "`(` operands `)` attr-dict `:` functional-type(operands, results)";
}

def Llm_SwigluOp : Llm_Step<"swiglu", [AllTypesMatch<["gate", "up", "result"]>]> {
  let summary = "SiLU of the gate, times the other operand.";
  let arguments = (ins Llm_Vector:$gate, Llm_Vector:$up, Llm_Layer:$layer);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$gate `,` $up attr-dict `:` type($result)";
}

def Llm_AddOp : Llm_Step<"add", [AllTypesMatch<["residual", "update", "result"]>]> {
  let summary = "Adds to the residual stream.";
  let arguments = (ins Llm_Vector:$residual, Llm_Vector:$update, Llm_Layer:$layer);
  let results = (outs Llm_Vector:$result);
  let assemblyFormat = "$residual `,` $update attr-dict `:` type($result)";
}

def Llm_SampleOp : Llm_Step<"sample", [Terminator]> {
  let summary = "Draws the next token from logits.";
  let arguments = (ins Llm_Vector:$logits);
  let assemblyFormat = "$logits attr-dict `:` type($logits)";
  let hasVerifier = 1;
}
