// Runs the passes.
#include <fmt/core.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Pass/PassManager.h>

#include <algorithm>

#include "compiler/emit/compile.h"
#include "compiler/emit/emit.h"
#include "compiler/floorplan/base.h"
#include "compiler/floorplan/gpu_memory.h"
#include "compiler/import/import.h"
#include "compiler/passes/passes.h"
#include "models/image/design_check.h"
#include "models/image/host_transfers.h"
#include "models/physical/cost.h"
#include "models/physical/fit.h"
#include "models/physical/package.h"
#include "models/support/hash.h"
#include "models/support/text.h"
#include "models/timing/pipeline.h"
#include "models/timing/traffic.h"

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
    if (last == Dialect::kFabric) passes::add_fabric_pipeline(manager, recipe);
    if (mlir::failed(manager.run(*module_)) || mlir::failed(mlir::verify(*module_))) std::rethrow_exception(failure);
  }

  mlir::ModuleOp module() const { return *module_; }

 private:
  ImportedModule module_;
};

void check_cycles(const Instruction& instruction) {
  if (std::max(instruction.timing.work, instruction.timing.per_kv_row) < pipeline::kMaxCycles) return;
  throw InputError(fmt::format("{} would take {} cycles or more, the limit for one instruction", instruction.name,
                               with_commas(pipeline::kMaxCycles)),
                   "more fabric.lanes, or fewer fabric.stages");
}

Design run_passes(const Model& model, const Architecture& arch, const Recipe& recipe, int known_tokens) {
  Design design = emit_design(Compilation(model, arch, recipe, known_tokens, Dialect::kFabric).module());
  if (recipe.base) design.layouts = recipe.base->layouts;  // With their capacities.
  return design;
}

// The base for all of a design's dies, or null if they keep their own.
std::shared_ptr<const Design> base_to_share(const Design& design) {
  const Architecture& arch = design.arch;
  if (arch.is_gpu() || arch.die.base == DieBase::kSeparate || pipeline_groups(design) == 1) return nullptr;
  auto base = std::make_shared<const Design>(shared_base(design));
  const bool pays =
      arch.die.base == DieBase::kShared || (silicon_usd(*base) < silicon_usd(design) && misfits(*base).empty());
  return pays ? base : nullptr;
}

}  // namespace

Architecture draft_model_architecture(const Design& target) {
  Architecture arch = target.arch;
  arch.die.count = arch.die.group = arch.fabric.stages = 1;
  arch.die.separate_prefill = arch.kv.separate_dies = arch.kv.window_rings = false;
  arch.kv.banks = target.kv.banks;
  arch.package.kind = PackageKind::kBoard;
  arch.kv.host_gbytes = arch.lora.rank = 0;
  if (arch.weights.budget_bits == kAuto) arch.weights.budget_bits = kNoBudget;  // A draft's use is its speed.
  arch.speculation.method = Speculation::kNone;
  for (const char* key : {"die.count", "die.group", "fabric.stages", "kv.banks"}) arch.evidence.erase(key);
  return arch;
}

Design draft_design(const Model& model, const Architecture& arch, const Recipe& recipe, int known_tokens) {
  const auto compile_with = [&](const Architecture& with) { return run_passes(model, with, recipe, known_tokens); };
  Design design = arch.is_gpu() ? design_for_gpus(arch, compile_with) : compile_with(arch);
  if (Recipe shared = recipe; !recipe.base) {
    shared.base = base_to_share(design);
    if (shared.base) design = run_passes(model, design.arch, shared, known_tokens);
    if (arch.die.base == DieBase::kCheapest) design.arch.die.base = shared.base ? DieBase::kShared : DieBase::kSeparate;
  }
  design.arch.evidence = arch.evidence;  // No pass reads it, so the IR does not carry it.
  if (arch.speculation.method == Speculation::kDraft) {
    if (!model.draft) throw InputError("speculation.method is draft, and no draft model is given", "--draft MODEL");
    design.draft = std::make_shared<const Design>(draft_design(*model.draft, draft_model_architecture(design)));
  }
  design.arch.package.kind = cheapest_package(design);
  // Sealing an image replaces this with a digest of all its files.
  design.identity = std::stoull(
      hash_text(fmt::format("{} {} {}", model.name, design.model.parameters, design.largest_die().area_mm2())), nullptr,
      16);
  return design;
}

Design lower(const Model& model, const Architecture& arch, const Recipe& recipe, int known_tokens) {
  if (recipe.base) check_settings(arch, *recipe.base);
  Design design = draft_design(model, arch, recipe, known_tokens);
  if (recipe.base) check_capacity(design);
  if (arch.kv.host_gbytes > 0 && !caches_prefixes(design)) {
    throw InputError(std::string("kv.host_gbytes is room for the prefix cache, and ") + why_no_prefix_cache(design),
                     "--set kv.host_gbytes=0");
  }
  check_fit(design);
  std::ranges::for_each(design.program.instructions, check_cycles);
  check_design(design);
  return design;
}

std::string lower_to_text(const Model& model, const Architecture& arch, Dialect dialect, const Recipe& recipe,
                          int known_tokens) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  Architecture chosen = arch;
  Recipe with_base = recipe;
  if (dialect == Dialect::kFabric) {  // The number of GPUs, and a shared base, follow from a first design.
    const Design design = draft_design(model, arch, recipe, known_tokens);
    if (has_room_to_spare(design)) with_base.base = std::make_shared<const Design>(design);
    if (arch.is_gpu() || with_base.base) chosen = design.arch;
  }
  Compilation(model, chosen, with_base, known_tokens, dialect).module().print(stream);
  return text + "\n";
}

}  // namespace hardwire
