#!/usr/bin/env python3
"""Prints the table of bits against accuracy in docs/accuracy.md.

Each chip is compiled and measured by `hardwire`. The baselines round the same weights with llama.cpp's `gguf` package,
and run them in float with `transformers` on the same windows. That also checks the reference's perplexity.
"""

import argparse
import copy
import json
import math
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# METHOD:BITS/HIGH_BITS for a chip; q4_0:TYPE for a baseline whose embedding and head are of that type.
ROWS = ["nearest:8/8", "calibrated:4/4", "nearest:3/6", "calibrated:3/6", "q4_0:Q4_0", "q4_0:Q8_0"]
CONTEXT = 512
FIGURES = {"reference_perplexity": 2, "perplexity_ratio": 3, "kl_divergence": 4, "top1_agreement": 3}  # Decimals.


def hardwire(args: argparse.Namespace, *words: str) -> Any:
    return json.loads(subprocess.run([args.hardwire, *words, "--json"], check=True, stdout=subprocess.PIPE).stdout)


def measure_chip(args: argparse.Namespace, method: str, widths: str) -> tuple[float, Any]:
    bits, high_bits = widths.split("/")
    settings = ["--set", f"weights.bits={bits}", "--set", f"weights.high_bits={high_bits}"]
    text = ["--text", args.text, "--context", str(CONTEXT), "--max-windows", str(args.windows)]
    with tempfile.TemporaryDirectory() as folder:
        chip = f"{args.keep or folder}/{method}-{bits}-{high_bits}"
        hardwire(args, "compile", args.model, "-o", chip, "--method", method, *settings)
        result = hardwire(args, "eval", chip, "--reference", args.model, *text)
        Path(f"{chip}.json").write_text(json.dumps(result, indent=2))
    return result["chip"]["bits_per_weight"], result["accuracy"]


def summarize(windows: list[dict[str, float]]) -> Any:
    """Means and standard errors from each window's means. Those of perplexities are of their logarithms."""
    accuracy: Any = {"standard_errors": {}}
    for key in FIGURES:
        values = [window[key] for window in windows]
        mean, error = statistics.mean(values), statistics.stdev(values) / math.sqrt(len(values))
        if "perplexity" in key:
            mean, error = math.exp(mean), math.exp(mean) * error
        accuracy[key], accuracy["standard_errors"][key] = mean, error
    return accuracy


def measure_baseline(args: argparse.Namespace, table_type: str) -> tuple[float, Any]:
    import gguf
    import torch
    import transformers

    torch.set_grad_enabled(False)
    exact: Any = transformers.AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32)
    rounded = copy.deepcopy(exact)
    bits = weights = 0
    # As on a chip, a tied matrix counts twice.
    for name, weight in exact.named_parameters(remove_duplicate=False):
        if weight.ndim == 2:
            kind = gguf.GGMLQuantizationType["Q4_0" if ".layers." in name else table_type]
            packed = gguf.quantize(weight.numpy(), kind)
            rounded.get_parameter(name).copy_(torch.from_numpy(gguf.dequantize(packed, kind)))
            bits, weights = bits + 8 * packed.size, weights + weight.numel()

    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(args.model)
    start = tokenizer.encode("")[:1]
    text = tokenizer.encode(Path(args.text).read_bytes().decode("utf-8-sig"), add_special_tokens=False, verbose=False)
    piece = CONTEXT - len(start)
    if len(text) < args.windows * piece:
        sys.exit(f"{args.text} has fewer than {args.windows} whole windows")
    windows = []
    for first in range(0, args.windows * piece, piece):
        ids = torch.tensor(start + text[first : first + piece])
        truth, guess = (model(ids[None, :-1]).logits[0].log_softmax(-1) for model in (exact, rounded))
        surprise, guess_surprise = (-logs.gather(1, ids[1:, None]).mean().item() for logs in (truth, guess))
        windows.append(
            {
                "reference_perplexity": surprise,
                "perplexity_ratio": guess_surprise - surprise,
                "kl_divergence": (truth.exp() * (truth - guess)).sum(-1).mean().item(),
                "top1_agreement": (truth.argmax(-1) == guess.argmax(-1)).float().mean().item(),
            }
        )
    return bits / weights, summarize(windows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a checkpoint folder or a hub id")
    parser.add_argument("text", help="such as wiki.test.raw")
    parser.add_argument("--hardwire", default="build/bin/hardwire")
    parser.add_argument("--windows", type=int, default=8, help=f"of {CONTEXT} tokens; at least 2")
    parser.add_argument("--rows", nargs="+", default=ROWS)
    parser.add_argument("--keep", metavar="FOLDER", help="where to leave the chips and their whole results")
    args = parser.parse_args()
    if args.windows < 2:
        parser.error("a standard error needs at least 2 windows")

    print("| Weights | Bits a weight | Float perplexity | Perplexity ratio | KL | Top-1 |\n" + "|---" * 6 + "|")
    for row in args.rows:
        method, widths = row.split(":")
        bits, accuracy = measure_baseline(args, widths) if method == "q4_0" else measure_chip(args, method, widths)
        cells = [f"{accuracy[key]:.{n}f} ± {accuracy['standard_errors'][key]:.{n}f}" for key, n in FIGURES.items()]
        print(f"| {row} | {bits:.2f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
