# c3b79d0434f16007
# Point 1 of sweep.yaml. Edit a copy: a rerun replaces this file. Its row is what this gives:
#   hardwire sim smollm2-135m --arch out/pareto/point-1.yaml --input-tokens 4 --output-tokens 4 --users 1 --fidelity estimate
technology.node: "n6"
link.kind: "cxl"
fabric.lanes: 8192
kv.bits: 4
