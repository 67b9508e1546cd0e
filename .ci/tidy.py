"""Runs clang-tidy on the C++ that a build compiled. It sees the stages through the CPU back end.

Nearly all of its time goes to the headers, so it checks the units that the compiler saw. Each file
is also parsed alone, which finds a missing include, and runs the checks that skip included files.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOR_UNITS = "--checks=-bugprone-suspicious-include"
FOR_FILES = (
    "--checks=-*,bugprone-suspicious-include,misc-unused-using-decls,"
    "readability-redundant-preprocessor"
)


def commands(database: Path) -> list[list[str]]:
    units, files = [], []
    for entry in json.loads(database.read_text()):
        path = Path(entry["file"])
        if path.suffix == ".cu" or "site-packages" in path.parts:  # It cannot parse CUDA 13.
            continue
        words = shlex.split(entry["command"])
        flags = ["--", *words[1 : words.index("-o")]]
        units.append([str(path), FOR_UNITS, *flags])
        for name in re.findall(r'^#include "(.+\.cpp)"', path.read_text(), re.MULTILINE):
            files.append([name, FOR_FILES, *flags])
    return units + files


def passes(arguments: list[str]) -> bool:
    command = ["clang-tidy", "--quiet", "--config-file=.clang-tidy", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout, done.stderr, flush=True)
    return done.returncode == 0


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(passes, commands(Path(sys.argv[1]))))
    print(f"clang-tidy passed {sum(results)} of {len(results)} units and files")
    sys.exit(not all(results))
