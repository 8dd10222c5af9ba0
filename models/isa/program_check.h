// The rules that a program's sizes and operands keep, wherever and whenever it runs.
#pragma once

#include "models/isa/program.h"

namespace hardwire {

// Throws an InputError that names the first rule broken. check_design includes it.
void check_program(const Program& program);

}  // namespace hardwire
