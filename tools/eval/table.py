#!/usr/bin/env python3
"""Prints the table of bits against accuracy in docs/accuracy.md, for one model.

Each chip is compiled and measured by `hardwire`. llama.cpp quantises the same checkpoint, with an importance matrix
from the text that the chips were calibrated on, and runs the same windows. With --keep, a second run resumes.
"""

import argparse
import hashlib
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tools" / "dev" / "bench"))

from llama_build import PROGRAMS, SOURCE, native_llama_cpp  # noqa: E402
from measure import HERE, python_with  # noqa: E402

CONTEXT = 512
# A chip is scalar:BITS on HC1's lanes, trellis:BITS on 4-bit lanes, or METHOD:BITS/HIGH_BITS. BITS are stored bits for
# each parameter. Any other row is one of llama.cpp's types, with the type of its embedding and head after a colon if
# wanted.
CHIPS = ("scalar", "trellis", "nearest", "calibrated")
ROWS = ["scalar:3.5", "trellis:3.5", "scalar:4.5", "trellis:4.5", "IQ3_XXS", "IQ3_S", "IQ3_M", "IQ4_XS", "Q4_K_S"]


@dataclass
class Row:
    name: str
    bits: float
    divergences: list[tuple[float, float]]  # For each text, the mean and its standard error.
    perplexities: list[float]  # Of the float model, by this side's own arithmetic.


def run(*command: str | Path, **options: Any) -> str:
    return str(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout)


class Table:
    def __init__(self, args: argparse.Namespace, folder: Path) -> None:
        self.args, self.folder = args, folder
        self.threads = ["--threads", str(args.threads)]
        shape = self.hardwire("compile", args.model, "--emit", "llm", "--set", "weights.budget_bits=4")
        self.parameters = shape["model"]["parameters"]
        self.stored_weights = shape["chip"]["rom_bits"] / shape["chip"]["bits_per_weight"]
        self.padding_bits = shape["chip"]["bits_per_weight"] - 4
        job = [
            args.model,
            args.windows,
            args.compile_options,
            hashlib.sha256(Path(args.hardwire).read_bytes()).hexdigest(),
        ]
        if self.kept("job", lambda: job) != job:
            sys.exit(f"error: {folder} holds results of another model, program, --windows or --compile-options")

    def hardwire(self, *words: str | Path) -> Any:
        return json.loads(run(self.args.hardwire, *words, "--json"))

    def kept(self, name: str, measure: Any) -> Any:
        file = self.folder / f"{name}.json"
        if not file.exists():
            file.write_text(json.dumps(measure(), indent=2))
        return json.loads(file.read_text())

    def compile(self, row: str, chip: Path) -> Any:
        kind, widths = row.split(":")
        options = ["--calibration-cache", str(self.folder / "calibration"), *self.args.compile_options.split()]
        if "/" in widths:
            settings = [f"{key}={bits}" for key, bits in zip(("bits", "high_bits"), widths.split("/"), strict=True)]
            options = ["--method", kind] if kind == "nearest" else options
        else:  # A chip stores a tied embedding twice, so it has more weights than the model has parameters.
            budget = float(widths) * self.parameters / self.stored_weights - max(self.padding_bits, 0)
            settings = [f"budget_bits={budget:.3f}", *(["trellis=true", "code_bits=4"] if kind == "trellis" else [])]
        sets = [word for setting in settings for word in ("--set", f"weights.{setting}")]
        return self.hardwire("compile", self.args.model, "-o", chip, *sets, *options, *self.threads)

    def measure_chip(self, row: str) -> Row:
        name = row.replace(":", "-").replace("/", "-")
        chip = self.folder / f"{name}.chip"
        bits = self.kept(name, lambda: self.compile(row, chip))["chip"]["rom_bits"] / self.parameters
        windows = ["--context", str(CONTEXT), "--max-windows", str(self.args.windows), "--no-breakdown", *self.threads]
        command: list[str | Path] = ["eval", chip, "--reference", self.args.model, *windows, "--text"]
        results = [
            self.kept(
                f"{name}-{hashlib.sha256(text.read_bytes()).hexdigest()[:8]}",
                lambda text=text: self.hardwire(*command, text),
            )["accuracy"]
            for text in self.args.texts
        ]
        divergences = [(result["kl_divergence"], result["standard_errors"]["kl_divergence"]) for result in results]
        return Row(f"Chip, {row}", bits, divergences, [result["reference_perplexity"] for result in results])

    def windows(self, text: Path) -> list[list[int]]:
        """As `eval` cuts them. A command line has no room for a whole text."""

        def ids(words: str, *options: str) -> list[int]:
            return list(self.hardwire("tokenize", self.args.model, "--text", words, *options)["token_ids"])

        start = ids("a")[: -len(ids("a", "--no-special"))]
        tokens = ids(text.read_text(encoding="utf-8-sig")[: 8 * CONTEXT * self.args.windows], "--no-special")
        piece = CONTEXT - len(start)
        if len(tokens) <= self.args.windows * piece:
            sys.exit(f"error: {text} has fewer than {self.args.windows} whole windows")
        return [start + tokens[first : first + piece] for first in range(0, self.args.windows * piece, piece)]

    def make(self, name: str, command: Any, **options: Any) -> Path:
        """`command` takes the path to write."""
        file, draft = self.folder / name, self.folder / f"unfinished-{name}"
        if not file.exists():
            run(*command(draft), stderr=subprocess.STDOUT, **options)
            draft.rename(file)
        return file

    def float_file(self, bench_python: list[str]) -> Path:
        """The converter needs the tests' packages, and one of the benchmarks'."""
        more = run(*bench_python, "-c", "import site; print(site.getsitepackages()[0])").strip()
        python = run(ROOT / "tools" / "venv", ROOT / "tests" / "requirements.txt").strip() + "/bin/python"
        download = (
            "import sys, huggingface_hub as h; print(h.snapshot_download(sys.argv[1], allow_patterns=sys.argv[2:]))"
        )
        model = self.args.model
        folder = (
            model if Path(model).is_dir() else run(python, "-c", download, model, "*.json", "*.safetensors").strip()
        )
        convert = [python, SOURCE / "convert_hf_to_gguf.py", folder, "--outtype", "f32", "--outfile"]
        return self.make("f32.gguf", lambda file: [*convert, file], env={**os.environ, "PYTHONPATH": more})

    def quantized_file(self, row: str, exact: Path) -> Path:
        texts = list(self.folder.glob("calibration/*/text.txt"))
        if len(texts) != 1:
            sys.exit("error: llama.cpp needs the text of one calibrated chip; give such a row first")
        count = [PROGRAMS / "llama-imatrix", "-m", exact, "-f", texts[0], "-c", "256", "--parse-special", "--no-ppl"]
        importance = self.make("imatrix.gguf", lambda file: [*count, "--process-output", *self.threads, "-o", file])
        kind, _, ends = row.upper().partition(":")
        options = ["--token-embedding-type", ends, "--output-tensor-type", ends] if ends else []
        quantize = [PROGRAMS / "llama-quantize", "--imatrix", importance, *options, exact]
        return self.make(f"{kind}-{ends}.gguf", lambda file: [*quantize, file, kind, str(self.args.threads)])

    def measure_llama(self, rows: list[str]) -> list[Row]:
        python = python_with("requirements.txt")
        environment = native_llama_cpp(python)
        exact = self.float_file(python)
        files = [self.quantized_file(row, exact) for row in rows]
        windows = [window for text in self.args.texts for window in self.windows(text)]
        job = {"float": str(exact), "files": list(map(str, files)), "windows": windows, "threads": self.args.threads}
        result = json.loads(run(*python, HERE / "llama_accuracy.py", input=json.dumps(job), env=environment))

        def by_text(values: list[float]) -> list[list[float]]:
            return [values[first : first + self.args.windows] for first in range(0, len(values), self.args.windows)]

        # The tensors alone count, without the file's vocabulary.
        size = "import sys, gguf; print(sum(int(t.n_bytes) for t in gguf.GGUFReader(sys.argv[1]).tensors))"
        return [
            Row(
                f"llama.cpp, {row}",
                8 * int(run(*python, "-c", size, file)) / self.parameters,
                [(statistics.mean(v), statistics.stdev(v) / math.sqrt(len(v))) for v in by_text(result[str(file)])],
                [math.exp(statistics.mean(values)) for values in by_text(result["surprise"])],
            )
            for row, file in zip(rows, files, strict=True)
        ]


def best_at(rivals: list[Row], bits: float, text: int) -> float | None:
    """The rivals' lowest KL at so many bits: one's own, or between two on a log scale. None if all are larger."""
    points = [(row.bits, math.log(row.divergences[text][0])) for row in rivals]
    reached = [y for x, y in points if x <= bits]
    reached += [y + (v - y) * (bits - x) / (u - x) for x, y in points for u, v in points if x < bits < u]
    return math.exp(min(reached)) if reached else None


def print_table(chips: list[Row], rivals: list[Row], texts: list[Path]) -> None:
    headings = ["Weights", "Bits", *(f"{what} {text.name}" for text in texts for what in ("KL on", "÷ llama.cpp on"))]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for row in sorted(chips + rivals, key=lambda row: row.bits):
        cells = [row.name, f"{row.bits:.2f}"]
        for text, (mean, error) in enumerate(row.divergences):
            best = best_at(rivals, row.bits, text) if row in chips else None
            cells += [f"{mean:.4f} ± {error:.4f}", f"{mean / best:.2f}" if best else ""]
        print(f"| {' | '.join(cells)} |")
    for row in chips[:1] + rivals[:1]:
        print(f"Float perplexities beside {row.name}: {', '.join(f'{value:.3f}' for value in row.perplexities)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a checkpoint folder or a hub id")
    parser.add_argument("texts", nargs="+", type=Path, help="such as wiki.test.raw")
    parser.add_argument("--hardwire", default="build/bin/hardwire", help="the path of the program")
    parser.add_argument("--windows", type=int, default=8, help=f"of {CONTEXT} tokens; at least 2")
    parser.add_argument("--rows", nargs="+", default=ROWS)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--compile-options", default="", help="more options for every calibrated compile")
    parser.add_argument("--keep", metavar="FOLDER", type=Path, help="where to leave the chips, files and whole results")
    args = parser.parse_args()
    if args.windows < 2:
        parser.error("a standard error needs at least 2 windows")

    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        table = Table(args, folder)
        chips = [table.measure_chip(row) for row in args.rows if row.startswith(CHIPS)]
        types = [row for row in args.rows if not row.startswith(CHIPS)]
        print_table(chips, table.measure_llama(types) if types else [], args.texts)


if __name__ == "__main__":
    main()
