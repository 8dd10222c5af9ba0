// What passes may ask of an instruction, so that none of them needs to know which op it is.
include "mlir/IR/OpBase.td"

class Fabric_Interface<string name> : OpInterface<name> {
  let cppNamespace = "::hardwire::fabric";
}

def Fabric_Instruction : Fabric_Interface<"InstructionOp"> {
  let description = "An op that becomes one instruction of the program.";
  let methods = [
    InterfaceMethod<"Its row of the op table.", "::hardwire::Opcode", "opcode">,
    InterfaceMethod<"", "::llvm::StringRef", "getLabel">,
    InterfaceMethod<"", "::std::optional<uint32_t>", "getLayer">,
    InterfaceMethod<"", "::std::optional<uint32_t>", "getBuffer">,
    InterfaceMethod<"", "void", "setBuffer", (ins "::std::optional<uint32_t>":$buffer)>,
    InterfaceMethod<"", "bool", "getOverlaps">,
    InterfaceMethod<"", "void", "setOverlaps", (ins "bool":$overlaps)>,
    InterfaceMethod<"", "::hardwire::fabric::TimingAttr", "getTimingAttr">,
    InterfaceMethod<"", "void", "setTimingAttr", (ins "TimingAttr":$timing)>,
    InterfaceMethod<"", "::hardwire::fabric::ExpertsAttr", "getExpertsAttr">,
    InterfaceMethod<"", "::hardwire::fabric::ShareAttr", "getShareAttr">,
    InterfaceMethod<"", "void", "setShareAttr", (ins "ShareAttr":$share)>,
    InterfaceMethod<"", "::std::optional<uint32_t>", "getLinkBytes">,
    InterfaceMethod<"", "void", "setLinkBytes", (ins "::std::optional<uint32_t>":$bytes)>,
  ];
}

def Fabric_Timed : Fabric_Interface<"TimedOp"> {
  let description = "An instruction that knows its cycles. It has no default, so an op without a timing fails to link.";
  let methods = [
    InterfaceMethod<"The cycles of one token on one die. A routed instruction gives those of one expert.",
                    "::hardwire::Timing", "time", (ins "const ::hardwire::fabric::StageContext&":$stage)>,
  ];
}

def Fabric_Sharded : Fabric_Interface<"ShardedOp"> {
  let description = "How the dies of a group divide an instruction. By default each die runs all of it, which is always right.";
  let methods = [
    InterfaceMethod<"If each die can make a part of the result from parts of the operands: what a part's size must be a multiple of.",
                    "::std::optional<int>", "shardGranule", (ins "const ::hardwire::fabric::Sharder&":$sharder),
                    "", "(void)sharder; return std::nullopt;">,
    InterfaceMethod<"Has each die make `share` values of the result. Only for an op that has a granule.",
                    "void", "shardResult", (ins "const ::hardwire::fabric::Sharder&":$sharder, "int":$share),
                    "", "(void)sharder; (void)share;">,
    InterfaceMethod<"Divides the work although every die needs the whole result, and adds the collectives that this takes.",
                    "void", "shardWork", (ins "const ::hardwire::fabric::Sharder&":$sharder), "", "(void)sharder;">,
  ];
}

def Fabric_Stateful : Fabric_Interface<"StatefulOp"> {
  let description = "An instruction that keeps a state of each request from token to token.";
  let methods = [
    InterfaceMethod<"The whole state, as the image lists it.", "::hardwire::State", "wholeState">,
    InterfaceMethod<"What one die of the group holds of it.", "::hardwire::AttentionShape", "heldShape", (ins "int":$banks)>,
  ];
}
