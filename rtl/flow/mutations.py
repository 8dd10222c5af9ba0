"""The small faults that can be put in a SystemVerilog file."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sources import FILES, RTL, without_comments

SWAPS = {"+": "-", "-": "+", "*": "+", "&": "|", "|": "&", "^": "|", "<<": ">>", ">>": "<<", ">>>": ">>", "<<<": ">>>"}
TESTS = {"&&": "||", "||": "&&", "==": "!=", "!=": "==", "<": "<=", ">": ">=", ">=": ">"}

# Kind, what to look for, and what to put there.
RULES: list[tuple[str, str, Callable[[re.Match[str]], str]]] = [
    ("operator", r"(?<= )(?:[-+*&|^]|<<<?|>>>?)(?=\s)", lambda found: SWAPS[found[0]]),
    ("condition", r"(?<= )(?:&&|\|\||[=!>]=|[<>])(?=\s)", lambda found: TESTS[found[0]]),
    ("condition", r"[!~](?=[\w(])(?!rst_ni)", lambda _: ""),
    ("condition", r"(?<=\bif \()[\w.]+(?=\))", lambda found: f"!{found[0]}"),
    ("constant", r"(?:(?<=1'b)|(?<='))[01]\b", lambda found: str(1 - int(found[0]))),
    ("constant", r"(?<![\w'.])\d+(?![\w'.])", lambda found: str(int(found[0]) + 1)),
    ("register", r"(?<=\.Cycles\()", lambda _: "1 + "),
    ("register", r"always_ff @\(posedge clk_i\) (\w+) <=", lambda found: f"assign {found[1]} ="),
]

# Left alone: declarations and widths, parameters' defaults, the example design, loop headers, assertions, strings, and
# the sinks that only tell the linter of unused signals.
NOT_LOGIC = re.compile(
    r"""^[ \t]*parameter\b.*'\{[^}]*
      | ^[ \t]*(?:parameter|input|output|import|typedef|function)\b.*
      | ^[ \t]*localparam\ int\ unsigned\ \w*Bits\b[^;]*?[,;\n]
      | ^[ \t]*(?:logic|[\w:]+_[te])\ [^=;]*
      | \bassign\ unused_[^;]*;
      | \.\w*Bits\((?:[^()]|\([^()]*\))*\)
      | \bfor\ \([^;]*;[^;]*;[^)]*\)
      | /\*\ example\ \*/[^;]*;
      | \bassert\b[^;]*;
      | "[^"]*"
    """,
    re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True)
class Mutation:
    module: str
    kind: str
    start: int
    end: int
    replacement: str

    def apply(self, text: str) -> str:
        return text[: self.start] + self.replacement + text[self.end :]

    def describe(self, text: str) -> tuple[str, str]:
        """Where it is, and its line with the change marked."""
        before, after = text[: self.start].split("\n"), text[self.end :].split("\n")
        change = f"{before[-1]}«{text[self.start : self.end]} → {self.replacement}»{after[0]}"
        return f"{FILES[self.module].relative_to(RTL)}:{len(before)}", change.strip()


def mutations_of(module: str, text: str) -> Iterator[Mutation]:
    logic = NOT_LOGIC.sub(lambda found: " " * len(found[0]), without_comments(text))
    for kind, pattern, replace in RULES:
        for found in re.finditer(pattern, logic):
            yield Mutation(module, kind, found.start(), found.end(), replace(found))
