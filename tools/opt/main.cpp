// hardwire-opt: runs any of the compiler's passes on IR text.
#include <mlir/IR/DialectRegistry.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

#include "compiler/passes/passes.h"

int main(int argc, char** argv) {
  mlir::DialectRegistry registry;
  registry.insert<hardwire::llm::LlmDialect, hardwire::fabric::FabricDialect>();
  hardwire::passes::register_passes();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "Hardwire's pass driver\n", registry));
}
