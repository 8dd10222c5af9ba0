// A pass's error names its op, and points to the op's location.

// RUN: sed 's/llm.add %%y, %%c {layer = 0 : i32} : tensor<64xf32>/llm.add %%y, %%r {layer = 0 : i32} : tensor<64xf32> loc("layers.0.add")/' \
// RUN:   %S/inputs/experts.mlir | not hardwire-opt --hardwire-compile 2>&1 | FileCheck %s --check-prefix=BLOCKS
// BLOCKS: layers.0.add: operand 1 comes from llm.route, whose result is quantised to 8-bit blocks; llm.add needs a wide vector

// RUN: sed 's/kv.banks = 2/kv.banks = 2, die.count = 2, die.group = 2, weights.memory = "hbm"/' %S/inputs/experts.mlir \
// RUN:   | sed 's/llm.combine(%%d,/llm.combine(%%h,/' \
// RUN:   | not hardwire-opt --hardwire-compile 2>&1 | FileCheck %s --check-prefix=EXPERTS
// EXPERTS: <stdin>:{{[0-9]+}}:{{[0-9]+}}: error: layers.0.combine: operand 0 comes from layers.0.swiglu, but a group of dies needs a matrix

// RUN: sed 's/kv.banks = 2/kv.banks = 2.5/' %S/inputs/experts.mlir | not hardwire-opt --hardwire-compile 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SETTING
// SETTING: hardwire.arch: kv.banks is 2.5, and must be a whole number from 1 to 4,096
