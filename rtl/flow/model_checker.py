"""Turns SystemVerilog into an and-inverter graph with Yosys, and decides its properties with ABC."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from programs import CannotRun, find, run
from sources import without_comments

NEEDS_YOSYS = "the proofs need Yosys with read_slang and yosys-abc, such as conda-forge's 0.69"
ASSERTED = re.compile(r"Output (?P<output>\d+) of miter .* was asserted in frame (?P<cycle>\d+)")
PROPERTY = re.compile(
    r"""(?:(?P<label>\w+):\s*)? (?P<kind>assert|assume|cover)\ property\ \(@\(posedge\ clk_i\)
        (?:(?P<condition>[^;]*?)\|->)? (?P<claim>[^;]*?) \) (?:\s*else\ \$error\("(?P<message>[^"]*)"\))?;""",
    re.VERBOSE,
)
# One step is one cycle. A register with no initial value starts at any value, and an X or an undriven net is free.
TO_GATES = [
    "async2sync",
    "chformal -lower",
    "memory_map -formal",
    "formalff -setundef -clk2ff -ff2anyinit",
    "setundef -undriven -anyseq",
    "opt_expr -keepdc",
    "wreduce -keepdc",
    "opt_clean",
    "rename -witness",
    "write_rtlil words.il",
    "techmap",
    "setundef -anyseq",
    "dffunmap",
    "aigmap",
]


@dataclass(frozen=True)
class Counterexample:
    label: str
    cycle: int


@cache
def find_abc() -> Path:
    """The ABC that came with Yosys. Fails unless that Yosys is new enough."""
    try:
        yosys = find("yosys")
    except CannotRun as failure:
        raise CannotRun(f"{NEEDS_YOSYS}: {failure}") from failure
    if "--top" not in subprocess.run([yosys, "-h", "read_slang"], capture_output=True, text=True).stdout:
        raise CannotRun(f"{NEEDS_YOSYS}: {yosys} has no read_slang")
    abc = shutil.which("yosys-abc", path=os.pathsep.join([str(yosys.resolve().parent), *os.get_exec_path()]))
    if abc is None:
        raise CannotRun(f"{NEEDS_YOSYS}: yosys-abc is neither beside {yosys} nor on PATH")
    return Path(abc).absolute()


def labels(text: str, kind: str) -> list[str]:
    return [label_of(found) for found in PROPERTY.finditer(without_comments(text)) if found["kind"] == kind]


def label_of(found: re.Match[str]) -> str:
    """A property with no label is named by its message."""
    return found["label"] or re.sub(r"\W+", "_", f"never {found['message'] or found.start()}")


def lower(text: str) -> str:
    """Makes each property an immediate one, since Yosys has no `|->`. A cover asserts that it is never reached."""

    def immediate(found: re.Match[str]) -> str:
        condition, claim = found["condition"] or "1'b1", found["claim"]
        statement = f"{found['kind']} (!({condition}) || ({claim}))"
        if found["kind"] == "cover":
            statement = f"assert (!(({condition}) && ({claim})))"
        return f"always_comb {label_of(found)}: {statement};" + "\n" * (found[0].count("\n") - statement.count("\n"))

    return PROPERTY.sub(immediate, without_comments(text))


def no_answer(log: str) -> CannotRun:
    return CannotRun("\n".join(["ABC had no answer:", *log.splitlines()[-5:]]))


class Model:
    """A design with its properties, in a folder of its own. `texts` holds the sources by name, the top level last."""

    def __init__(self, texts: dict[str, str], parameters: dict[str, int], folder: Path, timeout_s: float) -> None:
        self.folder = folder
        self.timeout_s = timeout_s
        for name, text in texts.items():
            (folder / f"{name}.sv").write_text(lower(text))
        options = ["--top", list(texts)[-1], *(f"-G{name}={value}" for name, value in parameters.items())]
        read = " ".join(["read_slang", *options, *(f"{name}.sv" for name in texts)])
        run("yosys", ["-s"], [read, *TO_GATES, "write_aiger -zinit -ywmap model.json model.aig"], folder)
        self.signals = json.loads((folder / "model.json").read_text())
        # One for each of the graph's outputs. Instances of one module share their labels.
        self.labels = [re.split(r"[.\\]", path[-1])[-1] for path in self.signals["asserts"]]

    def outputs(self, wanted: Collection[str]) -> list[int]:
        """Those of the properties with these labels, in every instance."""
        if missing := set(wanted) - set(self.labels):
            raise CannotRun(f"the model has no property {', '.join(sorted(missing))}")
        return [output for output, label in enumerate(self.labels) if label in wanted]

    def prove(self, wanted: Collection[int]) -> Counterexample | None:
        """None if the wanted outputs' assertions hold for ever, or else the shortest counterexample."""
        reduced = self.folder / "reduced.aig"
        reduced.write_bytes(b"")  # An earlier result must not stand for this one.
        # `scorr` merges the signals that induction over two cycles shows to be equal, and `pdr` decides the rest.
        log = self.abc(wanted, ["orpos", "scorr -F 2 -C 1000000", f"write_aiger {reduced.name}", "pdr"])
        # `pdr` gives no verdict on an output that is already the constant 0.
        if "Property proved." in log or re.match(rb"aig \d+ \d+ 0 1 0\n0\n", reduced.read_bytes()):
            return None
        found = ASSERTED.search(log)
        if found and (counterexample := self.search(wanted, int(found["cycle"]) + 1)):
            return counterexample
        raise no_answer(log)

    def refute(self, wanted: Collection[int]) -> Counterexample | None:
        """As `prove`, but quicker where an assertion is expected to fail."""
        return self.search(wanted, 32) or self.prove(wanted)

    def search(self, wanted: Collection[int], cycles: int) -> Counterexample | None:
        """The shortest counterexample, or None if there is none within the cycles."""
        # `bmc3` refuses a graph with no flip-flop.
        log = self.abc(wanted, ["addflop", f"bmc3 -F {cycles}", "write_cex -a trace.aiw"])
        if found := ASSERTED.search(log):
            return Counterexample(self.labels[int(found["output"])], int(found["cycle"]))
        if re.search("No output asserted in|Explored all reachable states", log):
            return None
        raise no_answer(log)

    def abc(self, wanted: Collection[int], commands: list[str]) -> str:
        """Runs the commands on a graph whose outputs rise if the assumptions have held and a wanted assertion fails."""
        ignored = [f"zeropo -N {output}" for output in range(len(self.labels)) if output not in wanted]
        script = ["read model.aig", "fold", "strash", *ignored, "scleanup", *commands]
        (self.folder / "abc.script").write_text("\n".join(script) + "\n")
        command = [str(find_abc()), "-s", "-f", "abc.script"]
        try:
            result = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=self.timeout_s)
        except subprocess.TimeoutExpired:
            raise CannotRun(f"ABC had no answer after {self.timeout_s:g} s") from None
        return result.stdout + result.stderr

    def write_waves(self, file: Path) -> None:
        """Simulates the last counterexample, and writes every signal as VCD."""
        cycles = (self.folder / "trace.aiw").read_text().partition("#")[0].splitlines()[1:]  # After the initial state.
        free = [(kind, bit) for kind in ("inputs", "seqs", "inits") for bit in self.signals[kind]]
        witness = {
            "format": "Yosys Witness Trace",
            "clocks": self.signals["clocks"],
            "signals": [{**bit, "width": 1, "init_only": kind == "inits"} for kind, bit in free],
            "steps": [{"bits": "".join(bits[bit["input"]] for _, bit in reversed(free))} for bits in cycles],
        }
        (self.folder / "trace.yw").write_text(json.dumps(witness))
        run("yosys", ["-s"], ["read_rtlil words.il", "sim -hdlname -r trace.yw -vcd trace.vcd"], self.folder)
        file.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self.folder / "trace.vcd", file)
