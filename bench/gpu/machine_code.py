"""Reads the sweeps' sm_90 machine code, and holds it to budgets.

    python -m bench.gpu.machine_code LIBRARY

LIBRARY is a libbulkmetrics.a that was built for that architecture. It needs cuobjdump and nvdisasm.
"""

import re
import subprocess
import sys
from dataclasses import dataclass

from bench.speed.measures import print_counts

LANES = 8  # Resamples of a thread.
ROWS_IN_WORD = 32


@dataclass(frozen=True)
class Instruction:
    text: str
    target: int | None  # Of a branch.
    falls_through: bool


def dump(library: str, *flags: str) -> str:
    command = ["cuobjdump", "-arch", "sm_90", *flags, library]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def instructions_of(listing: str) -> list[Instruction]:
    code = []
    for text in re.findall(r"^\s+/\*[0-9a-f]{4,}\*/\s+(.*?)\s*;", listing, re.MULTILINE):
        branch = re.search(r"\bBRA\b.*0x([0-9a-f]+)$", text)
        target = int(branch[1], 16) // 16 if branch else None
        code.append(Instruction(text, target, not re.fullmatch(r"BRA 0x\w+|EXIT", text)))
    return code


def longest_paths(code: list[Instruction], loop: range) -> list[int]:
    """The instructions in one turn of a loop, for each number of wide products, rising."""
    to_end = {loop[-1]: {0: 1}}
    for place in reversed(loop[:-1]):
        own = to_end.setdefault(place, {})
        for following in (code[place].target, place + 1 if code[place].falls_through else None):
            for products, length in to_end.get(following or -1, {}).items():
                products += "IMAD.WIDE" in code[place].text
                own[products] = max(own.get(products, 0), length + 1)
    return [length for _, length in sorted(to_end[loop.start].items())]


def costs_of_a_row(code: list[Instruction]) -> tuple[float, float]:
    """At most, for one that ends no tie and for one that does, which has the most products.

    The sweep's last loop that draws is over a word's rows, inside one over the words.
    """
    loops = [
        range(each.target, place + 1)
        for place, each in enumerate(code)
        if each.target is not None and each.target < place
    ]
    *_, rows, words = (loop for loop in loops if any("LDS" in code[at].text for at in loop))
    if not words.start < rows.start:
        raise AssertionError("the sweep's loops are not where they were expected")
    *others, tie = longest_paths(code, rows)
    around = (longest_paths(code, words)[-1] - tie) / ROWS_IN_WORD
    return (max(others) + around) / LANES, (tie + around) / LANES


def main() -> int:
    (library,) = sys.argv[1:]
    usage = re.findall(r"Function (\S+):\s+REG:(\d+) STACK:(\d+)", dump(library, "-res-usage"))
    sweeps = [(name, int(used), int(stack)) for name, used, stack in usage if "resample_" in name]
    ((name, registers, _),) = (
        each for each in sweeps if re.search("SingleDraws.*TallyTilesIj", each[0])
    )
    usual, tie = costs_of_a_row(instructions_of(dump(library, "-sass", "-fun", name)))
    job = "per-row AUC sweep: machine instructions a row and resample"
    return print_counts(
        [
            (f"{job}, without ties", usual, 18),
            (f"{job}, at worst, when all rows tie in pairs", (usual + tie) / 2, 20),
            ("its registers", registers, 128),
            (
                "stack bytes, spills included, in the resampled sweeps of all metrics",
                sum(stack for name, _, stack in sweeps if "BandTiles" not in name),
                0,
            ),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
