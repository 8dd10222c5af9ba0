// RUN: hardwire-opt %S/inputs/two_layers.mlir --llm-quantize | FileCheck %s
// RUN: hardwire-opt %S/inputs/two_layers.mlir --llm-quantize="most-sensitive=layers.0.q,layers.1.up,layers.0.k" \
// RUN:   | FileCheck %s --check-prefix=MEASURED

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
