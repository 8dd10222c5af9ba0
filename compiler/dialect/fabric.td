// The chip's types, attributes and structure. Its instructions are in fabric_instructions.td.
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "fabric_interfaces.td"
include "attributes.td"

def Fabric_Dialect : Dialect {
  let name = "fabric";
  let cppNamespace = "::hardwire::fabric";
  let summary = "The chip: instructions on pipeline stages, and the silicon that runs them";
  let description = [{
    `llm-to-fabric` makes a chip of one stage from the network. Each later pass adds attributes to the same ops, until
    they say all that the image stores. Instructions name the `llm` dialect's constants by symbol.

    Every instruction has a label, a `layer` if it lies within the layers, and a `buffer` for its result. One with
    `overlaps` need not wait for earlier instructions to finish. One without a `share` runs whole on each die of its
    group, and one with `link_bytes` puts so many bytes on links for each token.
  }];
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
}

class Fabric_Vector<string name, string keyword, string meaning> : TypeDef<Fabric_Dialect, name> {
  let mnemonic = keyword;
  let summary = meaning;
  let parameters = (ins "int":$width);
  let assemblyFormat = "`<` $width `>`";
}
def Wide : Fabric_Vector<"Wide", "wide", "fixed-point values">;
def Blocks : Fabric_Vector<"Blocks", "blocks", "8-bit activations with an exponent for each block">;
def Candidates : Fabric_Vector<"Candidates", "candidates", "the best of so many logits">;

class Fabric_Record<string name, string keyword, string meaning, dag fields> : AttrDef<Fabric_Dialect, name> {
  let mnemonic = keyword;
  let summary = meaning;
  let parameters = fields;
  let assemblyFormat = "`<` struct(params) `>`";
}
def Experts : Fabric_Record<"Experts", "experts", "the experts that an instruction serves, and how many a token uses",
                            (ins "int":$count, "int":$active)>;
def Share : Fabric_Record<"Share", "share", "what one die of a group takes: so many outputs, inputs or copies",
                          (ins StringRefParameter<>:$of, "int":$size)>;
def Grid : Fabric_Record<"Grid", "grid", "a stage's grid of tiles", (ins "int":$rows, "int":$columns)>;
def Slices : Fabric_Record<"Slices", "slices", "a matrix's passes over the tiles, and the cycles of each pass",
                           (ins "int":$passes, "int":$steps)>;
def Kv : Fabric_Record<"Kv", "kv", "the KV banks of each stage, and the pages that requests get",
                       (ins "int":$banks, "int":$page_tokens, "int":$pages)>;
def Timing : Fabric_Record<"Timing", "timing", "an instruction's cycles, as the image stores them",
                           (ins "int":$work, "int":$per_kv_row, "int":$pipeline, "int":$wires, "int":$busy)>;

class Fabric_Op<string mnemonic, list<Trait> traits = []> : Op<Fabric_Dialect, mnemonic, traits>;

def Fabric_ChipOp : Fabric_Op<"chip", [HasParent<"::mlir::ModuleOp">, SingleBlock, NoRegionArguments, NoTerminator]> {
  let summary = "Hold the whole design: its stages in order, then its dies";
  let description = [{
    A chip has at least one stage, and only the next stage may read a stage's result.

    ```mlir
    fabric.chip attributes {kv = #fabric.kv<banks = 3, page_tokens = 18, pages = 6>} {
    ```
  }];
  let arguments = (ins OptionalAttr<Kv>:$kv);
  let regions = (region SizedRegion<1>:$contents);
  let assemblyFormat = "attr-dict-with-keyword $contents";
  let hasVerifier = 1;
}

def Fabric_StageOp : Fabric_Op<"stage", [HasParent<"ChipOp">, SingleBlock, NoRegionArguments]> {
  let summary = "Hold the instructions of one pipeline stage";
  let description = [{
    A stage's instructions share a grid of tiles, an attention unit and a vector unit, and end in a `fabric.send`. The
    result, if there is one, is the wide vector that streams to the next stage. `die` is the first die of the stage's group.

    ```mlir
    %stream = fabric.stage -> !fabric.wide<64> attributes {grid = #fabric.grid<rows = 1, columns = 2>} {
    ```
  }];
  let arguments = (ins OptionalAttr<Grid>:$grid, DefaultValuedOptionalAttr<I32Attr, "0">:$die);
  let results = (outs Optional<Wide>:$stream);
  let regions = (region SizedRegion<1>:$instructions);
  let assemblyFormat = "(`->` qualified(type($stream))^)? attr-dict-with-keyword $instructions";
}

def Fabric_SendOp : Fabric_Op<"send", [HasParent<"StageOp">, Terminator]> {
  let summary = "Pass a finished wave on";
  let description = [{
    Sends the stage's result to the next stage. The last stage has no result, and returns the sampled tokens to the
    dispatcher.

    ```mlir
    fabric.send %y : !fabric.wide<64>
    ```
  }];
  let arguments = (ins Optional<Wide>:$stream, OptionalAttr<Timing>:$timing, OptionalAttr<I32Attr>:$link_bytes);
  let assemblyFormat = "($stream^ `:` qualified(type($stream)))? attr-dict";
  let hasVerifier = 1;
}

def Fabric_DieOp : Fabric_Op<"die", [HasParent<"ChipOp">, SingleBlock, NoRegionArguments, NoTerminator]> {
  let summary = "Hold the parts of one floorplan";
  let description = [{
    `count` dies are built to the floorplan, and `rom_patterns` of them differ in their ROM. `size_mm` is the width and
    the height.

    ```mlir
    fabric.die attributes {count = 1 : i32, rom_patterns = 1 : i32} {
    ```
  }];
  let arguments = (ins I32Attr:$count, I32Attr:$rom_patterns,
                       OptionalAttr<ConfinedAttr<DenseF64ArrayAttr, [DenseArrayCount<2>]>>:$size_mm);
  let regions = (region SizedRegion<1>:$parts);
  let assemblyFormat = "attr-dict-with-keyword $parts";
}

def Fabric_PartOp : Fabric_Op<"part", [HasParent<"DieOp">]> {
  let summary = "Describe one rectangle of silicon";
  let description = [{
    The kind is `tile`, `kv_bank`, `vector`, `sampler`, `embedding`, `host` or `links`. `holds` gives ROM bits, SRAM bits,
    gates and bits off the die. `in` gives the areas of the first three in mm², and `at` gives x, y, width and height in mm.

    ```mlir
    fabric.part "tile"[0, 1] of stage 0 holds [...] in [...] at [...]
    ```
  }];
  let arguments = (ins StrAttr:$kind, I32Attr:$stage, I32Attr:$row, I32Attr:$column,
                       ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<4>]>:$holds,
                       ConfinedAttr<DenseF64ArrayAttr, [DenseArrayCount<3>]>:$areas_mm2,
                       OptionalAttr<ConfinedAttr<DenseF64ArrayAttr, [DenseArrayCount<4>]>>:$rect_mm);
  let assemblyFormat = [{
    $kind `[` $row `,` $column `]` `of` `stage` $stage `holds` $holds `in` $areas_mm2 (`at` $rect_mm^)? attr-dict
  }];
  let hasVerifier = 1;
}

include "fabric_instructions.td"
