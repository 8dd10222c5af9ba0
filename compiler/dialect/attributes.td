// Attributes that both dialects have.

// One of the names in a C++ array.
class NamedIn<string names, string meaning> : StringBasedAttr<
    CPred<"::llvm::isa<::mlir::StringAttr>($_self) && "
          "::llvm::is_contained(::hardwire::" # names # ", ::llvm::cast<::mlir::StringAttr>($_self).getValue())">,
    meaning>;

def Memory : NamedIn<"kMemoryNames", "a memory: rom, sram or off_die">;
def Transform : NamedIn<"kTransformNames", "a transform: none, plus_one, exp or centered">;

// The fields of models/isa/router.h.
defvar RouterAttrs = (ins UnitAttr:$sigmoid, UnitAttr:$normalize, OptionalAttr<I32Attr>:$groups,
                          OptionalAttr<I32Attr>:$kept_groups);
