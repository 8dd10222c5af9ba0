// Where a constant or a state is held, named as in models/isa/memory.h.
def Memory : StringBasedAttr<
    CPred<"::llvm::isa<::mlir::StringAttr>($_self) && "
          "::llvm::is_contained(::hardwire::kMemoryNames, ::llvm::cast<::mlir::StringAttr>($_self).getValue())">,
    "a memory: rom, sram or off_die">;
