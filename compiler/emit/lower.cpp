// Runs the passes.
#include <fmt/core.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Pass/PassManager.h>

#include "compiler/emit/compile.h"
#include "compiler/emit/emit.h"
#include "compiler/emit/fit.h"
#include "compiler/import/import.h"
#include "compiler/passes/passes.h"
#include "models/image/design_check.h"
#include "models/physical/power_cap.h"
#include "models/support/hash.h"

namespace hardwire {
namespace {

class Compilation {
 public:
  Compilation(const Model& model, const Architecture& arch, const Recipe& recipe, int known_tokens, Dialect last)
      : module_(model, arch, known_tokens) {
    mlir::MLIRContext* context = (*module_).getContext();
    std::exception_ptr failure;
    context->printOpOnDiagnostic(false);
    const mlir::ScopedDiagnosticHandler handler(context, [&](mlir::Diagnostic& diagnostic) {
      // A pass attaches a hint to what the user can mend. A verifier's complaint about imported IR is our fault.
      const auto named = mlir::dyn_cast<mlir::NameLoc>(diagnostic.getLocation());
      const std::string where = named ? named.getName().str() + ": " : "";
      const auto notes = diagnostic.getNotes();
      failure = notes.empty() ? std::make_exception_ptr(std::logic_error(where + diagnostic.str()))
                              : std::make_exception_ptr(InputError(diagnostic.str(), notes.begin()->str()));
    });
    mlir::PassManager manager(context);
    manager.enableVerifier(false);  // Once at the end is enough, and three times as quick.
    passes::add_llm_pipeline(manager, recipe);
    if (last == Dialect::kFabric) passes::add_fabric_pipeline(manager);
    if (mlir::failed(manager.run(*module_)) || mlir::failed(mlir::verify(*module_))) std::rethrow_exception(failure);
  }

  mlir::ModuleOp module() const { return *module_; }

 private:
  ImportedModule module_;
};

}  // namespace

Design lower(const Model& model, const Architecture& arch, const Recipe& recipe, int known_tokens) {
  Design design = emit_design(Compilation(model, arch, recipe, known_tokens, Dialect::kFabric).module());
  design.arch.evidence = arch.evidence;  // No pass reads it, so the IR does not carry it.
  check_fit(design);
  check_design(design);
  check_power_cap(design);
  // Sealing an image replaces this with a digest of all its files.
  design.identity = std::stoull(
      hash_text(fmt::format("{} {} {}", model.name, design.model.parameters, design.largest_die().area_mm2())), nullptr,
      16);
  return design;
}

std::string lower_to_text(const Model& model, const Architecture& arch, Dialect dialect, const Recipe& recipe,
                          int known_tokens) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  Compilation(model, arch, recipe, known_tokens, dialect).module().print(stream);
  return text + "\n";
}

}  // namespace hardwire
