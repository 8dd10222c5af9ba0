// RUN: hardwire-opt %S/inputs/two_layers.mlir --llm-quantize | FileCheck %s
// RUN: hardwire-opt %S/inputs/two_layers.mlir --llm-quantize="most-sensitive=layers.0.q,layers.1.up,layers.0.k" \
// RUN:   | FileCheck %s --check-prefix=MEASURED
// RUN: sed 's/high_share = 0.0/high_share = 0.06/' %S/inputs/mixed_layers.mlir \
// RUN:   | hardwire-opt --llm-quantize="most-sensitive=layers.1.k,layers.0.k,layers.0.v" | FileCheck %s --check-prefix=SHARED
// RUN: not hardwire-opt %S/inputs/two_layers.mlir --llm-quantize="most-sensitive=final_norm" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ERROR

// A fifth of 17,920 weights is 3,584: v and k take 2,048, and nothing else fits the rest.
// CHECK: @embed {{.*}} planes [3, 3]
// CHECK: @layers.0.q {{.*}} planes [3]
// CHECK: @layers.0.k {{.*}} planes [3, 3]
// CHECK: @layers.0.v {{.*}} planes [3, 3]
// CHECK: @layers.1.down {{.*}} planes [3]
// CHECK: @head {{.*}} planes [3, 3]

// q is too large; up and k fill the share exactly.
// MEASURED: @layers.0.q {{.*}} planes [3]
// MEASURED: @layers.0.k {{.*}} planes [3, 3]
// MEASURED: @layers.0.v {{.*}} planes [3]
// MEASURED: @layers.1.up {{.*}} planes [3, 3]

// layers.2.up is used twice but counts once, so the share is 2,826 of 47,104 weights. Counted twice, it
// would leave room for layers.0.k.
// SHARED: @layers.0.k {{.*}} planes [3]
// SHARED: @layers.1.k {{.*}} planes [3, 3]

// ERROR: most-sensitive lists final_norm, which is not an llm.matrix
