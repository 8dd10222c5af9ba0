// Divides a chip's instructions among the dies of a group, and adds the instructions that cross links.
#pragma once

#include "compiler/dialect/convert.h"

namespace hardwire::passes {

// The chip must still have one stage.
void add_collectives(fabric::ChipOp chip, const Architecture& arch, const mlir::SymbolTable& symbols);

}  // namespace hardwire::passes
