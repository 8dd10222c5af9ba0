# 788b86f95af5a860
# Point 0 of sweep.yaml. Edit a copy: a rerun replaces this file. Its row is what this gives:
#   hardwire sim smollm2-135m --arch out/pareto/point-0.yaml --input-tokens 24 --output-tokens 24 --users 4 --fidelity estimate
technology.node: "n6"
link.kind: "cxl"
kv.tokens: 48
