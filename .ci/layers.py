"""Fails if a C++ file includes one from a higher layer, or if includes form a cycle."""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# From the bottom up. A file may include its own layer and those before it.
LAYERS = [
    "host/include",
    "kernels",
    "host/src/core",
    "host/src/stats",
    "host/src/formulas",
    "host/src/prepare",
    "host/src/aggregate",
    "host/src/metrics",
    "host/src/evaluate",
    "host/src/tasks",
    "host/src/gates",
    "host/src/report",
    "host/src/analyses",
    "host/src/storage",
    "host/src/out_of_core",
    "host/src/runtime",
    "host/src/accumulator",
    "host/python/binding",
]
INCLUDE_ROOTS = [".", "host/include", "host/src", "host/python"]
SUFFIXES = {".cpp", ".hpp", ".cu", ".cuh"}


def layer_of(path: Path) -> int:
    for number, folder in enumerate(LAYERS):
        if path.is_relative_to(folder):
            return number
    sys.exit(f"{path} is in no layer")


def includes_of(path: Path) -> list[Path]:
    names = re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE)
    places = (Path(root, name) for name in names for root in INCLUDE_ROOTS)
    return [place for place in places if place.exists()]


def main() -> None:
    # A source file and its header are one module, so that a cycle through either one shows.
    modules: dict[Path, set[Path]] = {}
    for folder in ("kernels", "host/include", "host/src", "host/python"):
        for path in (each for each in Path(folder).rglob("*") if each.suffix in SUFFIXES):
            for header in includes_of(path):
                if layer_of(header) > layer_of(path):
                    sys.exit(f"{path} includes {header}, which is in a higher layer")
                module, needed = path.with_suffix(""), header.with_suffix("")
                modules.setdefault(module, set()).update({needed} - {module})
    try:
        TopologicalSorter(modules).prepare()
    except CycleError as error:
        sys.exit("these include each other: " + ", ".join(map(str, error.args[1])))


if __name__ == "__main__":
    main()
