// Megatron-style tensor parallelism over a group of dies: the steps from which each op builds its ShardedOp methods.
#pragma once

#include <optional>

#include "compiler/dialect/fabric.h"
#include "models/settings/architecture.h"

namespace hardwire::fabric {

struct Sharder {
  const Architecture& arch;
  const mlir::SymbolTable& symbols;

  // The largest share of `whole`, in multiples of `granule`. The last dies may get less, or nothing.
  int share_of(int whole, int granule) const;

  // Asks the value's writer. A value that several instructions read stays whole, so it has no granule.
  std::optional<int> granule_of(mlir::Value value) const;
  void shard(mlir::Value value, int share) const;

  // For an op that needs the same part of every operand as it makes of the result, in multiples of `own` values.
  std::optional<int> operand_granule(InstructionOp instruction, int own = 1) const;
  void shard_with_operands(InstructionOp instruction, int share) const;

  // For an op with a query, a key, a value, and numbers for each head of the value. Dies take whole value heads.
  std::optional<int> recurrence_granule(InstructionOp instruction) const;
  void shard_recurrence(InstructionOp instruction, int share) const;
};

// What so many finished values take on a link.
int value_bytes(const Architecture& arch, int values);

// Adds a link instruction after `position` that moves `inputs`. Later instructions read the first input from its
// result.
mlir::Value insert_link_after(InstructionOp position, Opcode opcode, mlir::ValueRange inputs, int bytes);

}  // namespace hardwire::fabric
