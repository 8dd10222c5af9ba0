// RUN: hardwire-opt %S/inputs/two_layers.mlir --llm-fold --llm-to-fabric --fabric-partition | FileCheck %s

// CHECK: %[[STREAM:.*]] = fabric.stage -> !fabric.wide<64> {
// CHECK-NEXT: fabric.embed
// CHECK: %[[SUM:.*]] = fabric.add "layers.0.add"
// CHECK-NEXT: fabric.send %[[SUM]]
// CHECK: fabric.stage {
// CHECK-NEXT: fabric.norm "layers.1.norm"(%[[STREAM]])
// CHECK: fabric.add "layers.1.add"(%[[STREAM]],
// CHECK: fabric.sample
